package audit

import (
	"encoding/csv"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/agentgate-mcp/agentgate/internal/home"
	pb "github.com/agentgate-mcp/agentgate/proto/agentgate/v1"
)

func export(t *testing.T, l *Log, request *pb.ExportRecordsRequest) string {
	t.Helper()
	var out strings.Builder
	check(t, l.Export(t.Context(), request, &out))
	return out.String()
}

func TestExportsVerifyOnTheirOwn(t *testing.T) {
	t.Parallel()
	l := open(t, home.Dir(t.TempDir()))
	verify := func(text string, kept *Checkpoint) *Report {
		return must(VerifyExport(t.Context(), strings.NewReader(text), l.dir, kept, nil))
	}
	if report := verify(export(t, l, nil), nil); !report.OK {
		t.Errorf("an empty log: %+v", report)
	}
	appendCalls(t, l, 2)
	must(l.Prune(t.Context(), time.Now().Add(time.Hour), Actor{}, nil))
	check(t, l.Append(Committed, call("é\u2028"), call("write"), call("read"), call("write")))
	whole, some := export(t, l, nil), export(t, l, &pb.ExportRecordsRequest{Filter: &pb.RecordFilter{Tool: "write"}})
	kept := must(LatestCheckpoint(l.dir, time.Minute))
	if report := verify(byteOrderMark+strings.ReplaceAll(whole, "\n", "\r\n"), kept); !report.OK || report.Records != 5 || report.Pruned != 2 || report.Filter != "" {
		t.Errorf("whole: %+v", report)
	}
	if report := verify(some, kept); !report.OK || report.Records != 2 || report.Filter != `{"tool":"write"}` {
		t.Errorf("filtered: %+v", report)
	}
	if report := verify(whole, must(LatestCheckpoint(closedLog(t, 1), 0))); report.OK {
		t.Error("another log's checkpoint vouched for the export")
	}

	lines := func(text string, numbers ...int) (picked string) {
		for _, number := range numbers {
			picked += strings.SplitAfter(text, "\n")[number]
		}
		return picked
	}
	resign := func() string {
		s := l.store.Load()
		defer func(key *signingKey) { s.key = key }(s.key)
		s.key = must(newSigningKey())
		return export(t, l, nil)
	}
	for name, c := range map[string]struct {
		text     string
		firstBad uint64
	}{
		"edit":              {strings.Replace(whole, `"write"`, `"read"`, 1), 5},
		"deletion":          {lines(whole, 0, 1, 3, 4, 5), 5},
		"cut head":          {lines(whole, 1, 2, 3, 4, 5), 3},
		"cut tail":          {lines(whole, 0, 1, 2, 3, 5), 7},
		"only the seal":     {lines(whole, 5), 3},
		"no seal":           {lines(whole, 0, 1, 2), 6},
		"half a line":       {whole[:len(lines(whole, 0))+50], 4},
		"reordering":        {lines(whole, 0, 2, 1, 3, 4, 5), 4},
		"after the seal":    {whole + lines(whole, 4), 0},
		"edited seal":       {strings.Replace(lines(whole, 0, 1, 2, 3, 5), "through 7", "through 6", 1), 0},
		"another key":       {resign(), 0},
		"dropped from some": {lines(some, 0, 2), 0},
		"added to some":     {lines(whole, 1) + some, 0},
		"endless line":      {strings.Repeat("x", MaxRecordBytes+2048), 1},
	} {
		if report := verify(c.text, nil); report.OK || report.FirstBadID != c.firstBad {
			t.Errorf("%s: %+v", name, report)
		}
	}
}

func TestForgedRecordsAreNeverSigned(t *testing.T) {
	t.Parallel()
	dir := closedLog(t, OpenCheckRecords+100)
	tamper(t, dir, "UPDATE records SET body = replace(body, 'allow', 'deny') WHERE id = 7")
	var out strings.Builder
	err := open(t, dir).Export(t.Context(), &pb.ExportRecordsRequest{Filter: &pb.RecordFilter{Tool: "none"}}, &out)
	if asDamage(err) == nil || strings.Contains(out.String(), "seal") {
		t.Errorf("Export = %v", err)
	}
}

func TestCSVHoldsNoFormula(t *testing.T) {
	t.Parallel()
	l := open(t, home.Dir(t.TempDir()))
	cells := [][2]string{
		{"=1+1", "'=1+1"},
		{" +1", " '+1"},
		{"-2", "'-2"},
		{"@SUM(A1)", "'@SUM(A1)"},
		{"＝1", "'＝1"},
		{"a;=1", "a;'=1"},
		{`a;"=1`, `a;"'=1`},
		{"\t=1", `\t=1`},
		{"a\r\n=1", `a\r\n=1`},
		{"\x1b[2J\u202e", `\x1b[2J\u202e`},
		{`a-b, "c"`, `a-b, "c"`},
		{strings.Repeat("x", MaxCellBytes) + "=1", strings.Repeat("x", MaxCellBytes) + "…"},
	}
	for _, cell := range cells {
		check(t, l.Append(Committed, call(cell[0])))
	}
	rows := must(csv.NewReader(strings.NewReader(export(t, l, &pb.ExportRecordsRequest{Format: FormatCSV}))).ReadAll())
	for i, cell := range cells {
		if got := rows[i+1][slices.Index(rows[0], "tool")]; got != cell[1] {
			t.Errorf("%.40q came out as %.40q", cell[0], got)
		}
	}
	if err := l.Export(t.Context(), &pb.ExportRecordsRequest{Format: "xml"}, io.Discard); !errors.Is(err, ErrInvalid) {
		t.Errorf("xml: %v", err)
	}
}
