package audit

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/agentgate-mcp/agentgate/internal/home"
	pb "github.com/agentgate-mcp/agentgate/proto/agentgate/v1"
)

// history is a log of three and a half blocks, on a clock that sometimes steps back.
func history(t *testing.T) (*Log, []*pb.Record) {
	now := time.Now().Add(-3 * time.Hour)
	l := must(Open(home.Dir(t.TempDir()), Options{Clock: func() time.Time { return now }}))
	t.Cleanup(func() { _ = l.Close() })
	random := rand.New(rand.NewPCG(3, 4))
	pick := func(values ...string) string { return values[random.IntN(len(values))] }
	var records []*pb.Record
	for n := range blockRecords * 7 / 2 {
		records = append(records, &pb.Record{
			Kind: pick(pb.KindCall, pb.KindCall, pb.KindOutcome, pb.KindFinding), Connection: pick("c1", "c2"), Key: 9, Client: `x","tool":"y`,
			Agent: pick("", "cursor", `a"b\`), Server: pick("fs", "web"), Tool: pick("read", "write", "é\n"), Method: pick("tools/call", ""),
			Session: fmt.Sprint(n / 1000), Decision: pick(pb.DecisionAllow, pb.DecisionTransform, pb.DecisionDeny, pb.DecisionApproval),
			Rule: pick("r1", "r2", "r2", ""), Observed: n%2 == 0, FromServer: n%3 == 0, Uri: "file:///a",
		})
		if n%1500 == 7 {
			records[n].Tool, records[n].CallId = "rare", 3
		}
		if n%8 == 7 {
			now = now.Add(time.Duration(random.IntN(24)-4) * time.Second)
			check(t, l.Append(Committed, records[n-7:]...))
		}
	}
	check(t, l.Index(t.Context()))
	return l, records
}

func passes(f *pb.RecordFilter, r *pb.Record) bool {
	is := func(want, got string) bool { return want == "" || want == got }
	return r.GetTime() >= f.GetSince() && (f.GetUntil() == "" || r.GetTime() < f.GetUntil()) &&
		(f.GetKinds() == nil || slices.Contains(f.GetKinds(), r.GetKind())) &&
		is(f.GetAgent(), r.GetAgent()) && is(f.GetServer(), r.GetServer()) && is(f.GetTool(), r.GetTool()) && is(f.GetMethod(), r.GetMethod()) &&
		is(f.GetDecision(), r.GetDecision()) && is(f.GetRule(), r.GetRule()) && is(f.GetSession(), r.GetSession())
}

func TestFiltersFindTheSameWithAndWithoutTheIndex(t *testing.T) {
	t.Parallel()
	l, records := history(t)
	filters := []*pb.RecordFilter{
		{},
		{Tool: "rare"},
		{Tool: "y"},
		{Tool: "é\n", Agent: `a"b\`},
		{Kinds: []string{pb.KindOutcome, pb.KindFinding}, Session: "2"},
		{Decision: pb.DecisionDeny, Rule: "r1", Server: "fs", Method: "tools/call"},
		{Since: records[2000].GetTime(), Until: records[2500].GetTime()},
	}
	for _, change := range []string{"", "DELETE FROM blocks WHERE number = 1; UPDATE blocks SET entries = x'ff' WHERE number = 2"} {
		tamper(t, l.dir, change)
		for _, f := range filters {
			want := ids(slices.DeleteFunc(slices.Clone(records), func(r *pb.Record) bool { return !passes(f, r) }))
			var scanned, paged []uint64
			for record, err := range l.Scan(t.Context(), f) {
				check(t, err)
				scanned = append(scanned, record.GetId())
			}
			for request := (&pb.ListRecordsRequest{Filter: f, Limit: 5000, BeforeId: math.MaxUint64}); request.GetBeforeId() != 0; {
				page := must(l.List(t.Context(), request))
				if len(page.GetRecords()) > MaxPageRecords {
					t.Fatalf("a page of %d", len(page.GetRecords()))
				}
				paged, request.BeforeId = append(paged, ids(page.GetRecords())...), page.GetNextBeforeId()
			}
			if slices.Reverse(paged); !slices.Equal(scanned, want) || !slices.Equal(paged, want) {
				t.Errorf("%v: scanned %d and paged %d records, want %d", f, len(scanned), len(paged), len(want))
			}
		}
		if related := ids(must(l.Get(t.Context(), 1508)).GetRelated()); !slices.Equal(related, []uint64{3, 8, 3008, 4508, 6008}) {
			t.Errorf("related = %v", related)
		}
	}
	if page := must(l.List(t.Context(), nil)); len(page.GetRecords()) != DefaultPageRecords {
		t.Errorf("a default page of %d", len(page.GetRecords()))
	}
	if _, err := l.List(t.Context(), &pb.ListRecordsRequest{Filter: &pb.RecordFilter{Since: "noon"}}); !errors.Is(err, ErrInvalid) {
		t.Errorf("a bad time: %v", err)
	}
	for _, id := range []uint64{0, 1 << 20, math.MaxUint64} {
		if _, err := l.Get(t.Context(), id); !errors.Is(err, ErrNotFound) {
			t.Errorf("Get(%d): %v", id, err)
		}
	}
}

func TestAHeadingHoldsEveryFieldUpToTheRule(t *testing.T) {
	for field := range reflect.TypeFor[pb.Record]().Fields() {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		if field.IsExported() && headingField([]byte(name)) == afterHeading {
			t.Fatalf("%s is declared among the fields that filters test, and would hide those after it", name)
		}
		if name == "rule" {
			return
		}
	}
}

func FuzzStoredBytes(f *testing.F) {
	f.Add([]byte(`{"id":1,"time":"2027-01-01T00:00:00.000000Z","kind":"call","call_id":4,"tool":"a\"b","observed":true}`))
	f.Add([]byte("\x02\x01a\x09\x00\x00\x00\x00\x00\x00\x00\x00\x00\x03\x00\x02\x02"))
	f.Fuzz(func(t *testing.T, data []byte) {
		var b block
		if b.unpack(1, data) {
			everything().candidates(nil, &b, allIDs)
		}
		if p := newPacker(); p.add(row{position{id: 1}, data}) == nil && (!b.unpack(1, p.packed()) || len(everything().candidates(nil, &b, allIDs)) != 1) {
			t.Error("a heading that was read cannot be found")
		}
		if report, err := VerifyExport(t.Context(), bytes.NewReader(data), "", nil, nil); err != nil || report.OK {
			t.Errorf("%+v, %v", report, err)
		}
	})
}

func TestTextIsFoundInValuesInAnyCase(t *testing.T) {
	t.Parallel()
	l := open(t, home.Dir(t.TempDir()))
	check(t, l.Append(Committed,
		&pb.Record{Kind: pb.KindCall, Arguments: `{"path":"C:\\Users\\Éva","say":"a \"b\" <c>"}`},
		&pb.Record{Kind: pb.KindOutcome, Reason: `C:\Users 100%`, DurationUs: 987654321}))
	for text, want := range map[string][]uint64{
		`c:\users`: {2, 1}, "éVA": {1}, `"b" <c>`: {1}, `"say":"a`: {1}, "100%": {2}, "987654321": {2}, "OUTCOME": {2}, "reason": nil, "_": nil,
	} {
		if got := ids(must(l.List(t.Context(), &pb.ListRecordsRequest{Filter: &pb.RecordFilter{Text: text}})).GetRecords()); !slices.Equal(got, want) {
			t.Errorf("%s: found %v, want %v", text, got, want)
		}
	}
}

func TestASearchGoesOnOverPagesWithNoGap(t *testing.T) {
	t.Parallel()
	l := open(t, home.Dir(t.TempDir()))
	records := make([]*pb.Record, MaxSearchedRecords+3)
	for i := range records {
		records[i] = &pb.Record{Kind: pb.KindCall}
	}
	records[2].Tool, records[3].Tool = "rare", "rare"
	check(t, l.Append(Committed, records...))
	request := &pb.ListRecordsRequest{Filter: &pb.RecordFilter{Text: "rare"}}
	for _, want := range []struct{ found, next uint64 }{{4, 4}, {3, 0}} {
		page := must(l.List(t.Context(), request))
		if request.BeforeId = page.GetNextBeforeId(); !slices.Equal(ids(page.GetRecords()), []uint64{want.found}) || request.GetBeforeId() != want.next {
			t.Errorf("found %v, then before %d; want %+v", ids(page.GetRecords()), request.GetBeforeId(), want)
		}
	}
}

func TestPagesOfLargeRecordsAreBounded(t *testing.T) {
	t.Parallel()
	l := open(t, home.Dir(t.TempDir()))
	for range blockRecords / 16 {
		large := call("write")
		large.Arguments = strings.Repeat("x", DefaultMaxArguments)
		check(t, l.Append(Committed, large))
		appendCalls(t, l, 15)
	}
	check(t, l.Index(t.Context()))
	page := must(l.List(t.Context(), &pb.ListRecordsRequest{Filter: &pb.RecordFilter{Tool: "write"}, Brief: true}))
	records := page.GetRecords()
	if len(records) != MaxPageBytes/DefaultMaxArguments || page.GetNextBeforeId() != uint64(blockRecords+1-16*len(records)) || records[0].GetArguments() != "" {
		t.Errorf("%d records, then before %d", len(records), page.GetNextBeforeId())
	}
	if before := must(l.Get(t.Context(), records[0].GetId()-1)).GetRecord(); records[0].GetPreviousHash() != before.GetHash() {
		t.Errorf("previous hash %s, want %s", records[0].GetPreviousHash(), before.GetHash())
	}
}

func TestRecentIsBounded(t *testing.T) {
	t.Parallel()
	l := open(t, home.Dir(t.TempDir()))
	check(t, l.Append(Committed, &pb.Record{Kind: pb.KindCall, Connection: "old"}, &pb.Record{Kind: pb.KindCall, Connection: "old"}))
	appendCalls(t, l, RecentWindow-1)
	if old := ids(must(l.Recent(t.Context(), "old"))); !slices.Equal(old, []uint64{2}) {
		t.Errorf("old = %v", old)
	}
	if busy := must(l.Recent(t.Context(), "c1")); len(busy) != MaxRecentRecords || busy[len(busy)-1].GetId() != RecentWindow+1 {
		t.Errorf("%d recent records", len(busy))
	}
}

func TestSummaryAgreesWithCounting(t *testing.T) {
	t.Parallel()
	l, records := history(t)
	// The period starts half a second from any record's time.
	cut := must(time.Parse(time.RFC3339, records[3000].GetTime())).Add(-time.Second / 2)
	for _, since := range []time.Time{{}, cut} {
		var want tally
		var risky []uint64
		rules := map[string]uint64{}
		for _, r := range records {
			if as := countsAs([]byte(r.GetKind()), []byte(r.GetDecision())); as != countsNot && r.GetTime() >= pb.FormatTime(since) {
				if want[as]++; as == countsDenied {
					rules[r.GetRule()]++
				}
				if as == countsDenied || as == countsFlagged {
					risky = append(risky, r.GetId())
				}
			}
		}
		slices.Reverse(risky)
		var period time.Duration
		if !since.IsZero() {
			period = l.options.Clock().Sub(since)
		}
		got := must(l.Summary(t.Context(), period))
		var added tally
		for _, interval := range got.GetActivity() {
			added = tally{added[0] + interval.GetAllowed(), added[1] + interval.GetDenied(), added[2] + interval.GetHeld(), added[3] + interval.GetFlagged()}
		}
		if !proto.Equal(got.GetTotal(), want.message("")) || added != want || len(got.GetActivity()) > SummaryIntervals+1 {
			t.Errorf("total %v, %d intervals add up to %v; want %v", got.GetTotal(), len(got.GetActivity()), added, want)
		}
		if ranked := got.GetBlockedRules(); len(ranked) != 2 || ranked[0].GetName() != "r2" || ranked[0].GetCount() != rules["r2"] {
			t.Errorf("ranked %v, want %v", ranked, rules)
		}
		if !slices.Equal(ids(got.GetHighRisk()), risky[:SummaryRows]) {
			t.Errorf("high risk = %v", ids(got.GetHighRisk()))
		}
	}
	if empty := must(open(t, home.Dir(t.TempDir())).Summary(t.Context(), 0)); len(empty.GetActivity()) == 0 {
		t.Error("an empty log has no intervals")
	}
}

func TestAStalledWatcherMissesNothingAndHoldsNothingUp(t *testing.T) {
	t.Parallel()
	l := open(t, home.Dir(t.TempDir()))
	appendCalls(t, l, 3)
	batches, ended := make(chan []uint64), make(chan error)
	go func() {
		ended <- l.Watch(t.Context(), &pb.WatchRecordsRequest{AfterId: 3}, func(r *pb.WatchRecordsResponse) error {
			batches <- ids(r.GetRecords())
			return nil
		})
	}()
	if first := <-batches; first != nil {
		t.Errorf("first batch = %v", first)
	}
	appendCalls(t, l, 5000)
	for next := uint64(4); next <= 5003; {
		for _, id := range <-batches {
			if next++; id != next-1 {
				t.Fatalf("got %d, want %d", id, next-1)
			}
		}
	}
	check(t, l.Close())
	if err := <-ended; !errors.Is(err, ErrClosed) {
		t.Errorf("Watch = %v", err)
	}
}

func TestAWatchOfAReplacedLogStartsOver(t *testing.T) {
	t.Parallel()
	l := open(t, closedLog(t, 5))
	request := &pb.WatchRecordsRequest{AfterId: 5, LogId: l.State().GetId()}
	err := l.Watch(t.Context(), request, func(*pb.WatchRecordsResponse) error {
		return l.replaceIfDamaged(l.store.Load(), errDeleted)
	})
	if !errors.Is(err, ErrReplaced) {
		t.Fatalf("Watch = %v", err)
	}
	_ = l.Watch(t.Context(), request, func(r *pb.WatchRecordsResponse) error {
		if !slices.Equal(ids(r.GetRecords()), []uint64{1}) || r.GetLogId() == request.GetLogId() {
			t.Errorf("first batch = %v", r)
		}
		return io.EOF
	})
}
