package audit

import (
	"encoding/csv"
	"iter"
	"strconv"
	"strings"
	"unicode"

	"github.com/agentgate-mcp/agentgate/internal/termtext"
	pb "github.com/agentgate-mcp/agentgate/proto/agentgate/v1"
)

// MaxCellBytes is where a CSV cell is cut. Excel spills what is over 32,767
// characters into a new row, where it could start a formula.
const MaxCellBytes = 32_000

const csvHeadings = "id,time,kind,call_id,session,agent,server,method,tool,uri,decision,observed,rule,reason," +
	"status,duration_us,result_bytes,risk,targets,findings,actor,via,arguments,arguments_cut,hash"

func csvCells(r *pb.Record) []string {
	number := func(n uint64) string {
		if n == 0 {
			return ""
		}
		return strconv.FormatUint(n, 10)
	}
	var targets, findings []string
	for _, target := range r.GetFacts().GetTargets() {
		targets = append(targets, target.GetValue())
	}
	for _, finding := range r.GetFindings() {
		findings = append(findings, strings.TrimSuffix(finding.GetKind()+":"+finding.GetRule(), ":"))
	}
	return []string{
		number(r.GetId()), r.GetTime(), r.GetKind(), number(r.GetCallId()), r.GetSession(), r.GetAgent(), r.GetServer(),
		r.GetMethod(), r.GetTool(), r.GetUri(), r.GetDecision(), strconv.FormatBool(r.GetObserved()), r.GetRule(), r.GetReason(),
		r.GetStatus(), number(r.GetDurationUs()), number(r.GetResultBytes()), strings.Join(r.GetFacts().GetRisk(), " "),
		strings.Join(targets, " | "), strings.Join(findings, " "), r.GetActor(), r.GetVia(),
		r.GetArguments(), number(r.GetArgumentsCut()), r.GetHash(),
	}
}

func exportCSV(records iter.Seq2[*pb.Record, error], out *lineBuffer) error {
	out.WriteString(csvHeadings + "\n")
	w := csv.NewWriter(out)
	for record, err := range records {
		if err != nil {
			return err
		}
		cells := csvCells(record)
		for i, cell := range cells {
			cells[i] = inertCell(cell)
		}
		_ = w.Write(cells) // to memory
		w.Flush()
		if err := out.endLine(); err != nil {
			return err
		}
	}
	return nil
}

// inertCell puts an apostrophe before whatever a spreadsheet could take for a
// formula: at the start, and after a semicolon, where many locales split cells.
func inertCell(text string) string {
	var cell strings.Builder
	atStart := true
	for _, r := range termtext.Line(text) {
		if cell.Len() >= MaxCellBytes {
			return cell.String() + "…"
		}
		if atStart && strings.ContainsRune("=+-@＝＋－＠", r) {
			cell.WriteByte('\'')
		}
		cell.WriteRune(r)
		atStart = r == ';' || atStart && (r == '"' || unicode.IsSpace(r))
	}
	return cell.String()
}
