package command

import (
	"cmp"
	"encoding/json/jsontext"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/agentgate-mcp/agentgate/internal/termtext"
	pb "github.com/agentgate-mcp/agentgate/proto/agentgate/v1"
)

// recordLine is a record at a glance. Its columns have fixed widths, as lines may come one at a time.
func recordLine(r *pb.Record) string {
	result := cmp.Or(r.GetStatus(), r.GetDecision())
	if r.GetObserved() {
		result = "(" + result + ")"
	}
	var detail []string
	if r.GetKind() == pb.KindCall {
		detail = append(detail, targetSummary(r.GetFacts()))
	} else {
		if r.GetCallId() != 0 {
			detail = append(detail, fmt.Sprintf("call %d", r.GetCallId()))
		}
		for _, finding := range r.GetFindings()[:min(len(r.GetFindings()), 3)] {
			detail = append(detail, joinPresent(" ", finding.GetKind(), finding.GetRule()))
		}
		detail = append(detail, recordDuration(r), r.GetReason(), strings.Join(r.GetContainment().GetLayers(), ", "))
		if missing := r.GetContainment().GetMissing(); len(missing) > 0 {
			detail = append(detail, "not applied: "+strings.Join(missing, ", "))
		}
	}
	if r.GetRule() != "" {
		detail = append(detail, "["+r.GetRule()+"]")
	}
	subject := joinPresent(" ", joinPresent("/", r.GetAgent(), r.GetServer()), cmp.Or(r.GetTool(), r.GetUri(), r.GetMethod()))
	return termtext.Line(strings.TrimRight(fmt.Sprintf("%7d  %s  %-8s  %-16s  %.400s",
		r.GetId(), localTime(r.GetTime(), time.DateTime), r.GetKind(), result, joinPresent("  ", append([]string{subject}, detail...)...)), " "))
}

func targetSummary(facts *pb.Facts) string {
	targets := slices.DeleteFunc(slices.Clone(facts.GetTargets()), (*pb.Target).GetOperand)
	if len(targets) == 0 {
		return ""
	}
	return fmt.Sprintf("%.120s", targets[0].GetValue()) + when(len(targets) > 1, fmt.Sprintf(" and %d more", len(targets)-1))
}

func joinPresent(separator string, parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), separator)
}

func localTime(stamp, layout string) string {
	at, err := time.Parse(time.RFC3339, stamp)
	if err != nil {
		return stamp
	}
	return at.Local().Format(layout)
}

func recordDuration(r *pb.Record) string {
	if r.GetDurationUs() == 0 {
		return ""
	}
	return (time.Duration(r.GetDurationUs()) * time.Microsecond).String()
}

// when returns text if a condition holds.
func when(condition bool, text string) string {
	if condition {
		return text
	}
	return ""
}

// printRecord shows all of one record, and the others of its call.
func printRecord(w io.Writer, shown *pb.GetRecordResponse) error {
	r := shown.GetRecord()
	t := newTable(w)
	t.fields([][2]string{
		{"Record", fmt.Sprintf("%d (%s)", r.GetId(), r.GetKind())},
		{"Time", localTime(r.GetTime(), "2006-01-02 15:04:05.000 MST")},
		{"Agent", r.GetAgent()},
		{"Client", when(r.GetClient() != "", r.GetClient()+" (unverified)")},
		{"Session", r.GetSession()},
		{"Server", r.GetServer()},
		{"Method", r.GetMethod() + when(r.GetFromServer(), " (from the server)")},
		{"Tool", r.GetTool()},
		{"URI", r.GetUri()},
		{"Decision", r.GetDecision() + when(r.GetObserved(), " (observed, not applied)")},
		{"Rule", r.GetRule()},
		{"Status", r.GetStatus()},
		{"Reason", r.GetReason()},
		{"Risk", strings.Join(r.GetFacts().GetRisk(), ", ")},
		{"Secrets", strings.Join(r.GetFacts().GetSecretKinds(), ", ")},
		{"Labels", strings.Join(r.GetFacts().GetLabels(), ", ")},
		{"Changes", strings.Join(r.GetChanges(), "; ")},
		{"Duration", recordDuration(r)},
		{"Result", when(r.GetResultBytes() > 0, fmt.Sprintf("%d bytes", r.GetResultBytes()))},
		{"Sandbox", strings.Join(r.GetContainment().GetLayers(), ", ")},
		{"Not applied", strings.Join(r.GetContainment().GetMissing(), ", ")},
		{"Approval", joinPresent(", scope ", r.GetApprovalId(), r.GetScope())},
		{"By", joinPresent(" via ", r.GetActor(), r.GetVia())},
		{"Project", r.GetProjectRoot()},
		{"Policy", joinPresent(" ", r.GetPolicyFile(), r.GetPolicyDigest())},
		{"Hash", r.GetHash() + when(!shown.GetSealed(), " (not sealed yet)")},
		{"Previous", r.GetPreviousHash()},
	})
	printSection(t, "Targets", r.GetFacts().GetTargets(), func(target *pb.Target) []string {
		return []string{target.GetKind(), target.GetArgument(), target.GetValue()}
	})
	printSection(t, "Trace", r.GetTrace(), func(step *pb.TraceStep) []string {
		return []string{step.GetRule(), cmp.Or(step.GetDecision(), when(step.GetMatched(), "matched"), "no match"), joinPresent(": ", step.GetTarget(), step.GetDetail())}
	})
	printSection(t, "Findings", r.GetFindings(), func(f *pb.Finding) []string {
		score := when(f.GetScore() != 0, fmt.Sprintf("score %d", f.GetScore()))
		return []string{f.GetKind(), f.GetAction(), f.GetLocation(), joinPresent("  ", f.GetRule(), score, strings.Join(f.GetFlags(), ","), f.GetExcerpt())}
	})
	printSection(t, "Arguments", argumentLines(r), func(line string) []string { return []string{line} })
	printSection(t, "Same call", shown.GetRelated(), func(other *pb.Record) []string { return []string{recordLine(other)} })
	return t.Flush()
}

func printSection[T any](t table, title string, items []T, cells func(T) []string) {
	if len(items) > 0 {
		fmt.Fprintf(t, "\n%s\n", title)
	}
	for _, item := range items {
		row := cells(item)
		row[0] = "  " + row[0]
		t.row(row...)
	}
}

func argumentLines(r *pb.Record) []string {
	arguments := jsontext.Value(r.GetArguments())
	if r.GetArgumentsCut() > 0 {
		return []string{r.GetArguments(), fmt.Sprintf("... %d more bytes were not kept", r.GetArgumentsCut())}
	}
	if len(arguments) == 0 {
		return nil
	}
	if arguments.Indent(jsontext.WithIndent("  ")) != nil {
		return []string{r.GetArguments()}
	}
	return strings.Split(string(arguments), "\n")
}
