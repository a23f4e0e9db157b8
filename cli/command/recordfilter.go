package command

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	pb "github.com/agentgate-mcp/agentgate/proto/agentgate/v1"
)

const momentForms = "an age such as 15m, 2h or 30d, a local date or time such as 2027-01-31 or '2027-01-31 09:00', or RFC 3339"

var (
	recordDecisions = []string{pb.DecisionAllow, pb.DecisionTransform, pb.DecisionApproval, pb.DecisionDeny}
	recordKinds     = []string{
		pb.KindCall, pb.KindOutcome, pb.KindFinding, pb.KindRestore, pb.KindApproval, pb.KindPolicy,
		pb.KindMode, pb.KindTrust, pb.KindSession, pb.KindSandbox, pb.KindControl, pb.KindLog,
	}
)

// recordFilterFlags gives a command the flags that select records, and returns what reads them.
func recordFilterFlags(cmd *cobra.Command) func() (*pb.RecordFilter, error) {
	filter, flags := new(pb.RecordFilter), cmd.Flags()
	flags.Var((*moment)(&filter.Since), "since", "only records from this time on: "+momentForms)
	flags.Var((*moment)(&filter.Until), "until", "only records before this time")
	flags.StringSliceVar(&filter.Kinds, "kind", nil, "only these kinds: "+strings.Join(recordKinds, ", "))
	flags.StringVar(&filter.Agent, "agent", "", "only this agent label")
	flags.StringVar(&filter.Server, "server", "", "only this server")
	flags.StringVar(&filter.Tool, "tool", "", "only this tool or prompt")
	flags.StringVar(&filter.Method, "method", "", "only this MCP method")
	flags.StringVar(&filter.Decision, "decision", "", "only this decision: "+strings.Join(recordDecisions, ", "))
	flags.StringVar(&filter.Rule, "rule", "", "only this rule")
	flags.StringVar(&filter.Session, "session", "", "only this session")
	flags.StringVar(&filter.Text, "text", "", "only records that hold this text, in any case")
	_ = cmd.RegisterFlagCompletionFunc("kind", cobra.FixedCompletions(recordKinds, cobra.ShellCompDirectiveNoFileComp))
	_ = cmd.RegisterFlagCompletionFunc("decision", cobra.FixedCompletions(recordDecisions, cobra.ShellCompDirectiveNoFileComp))
	return func() (*pb.RecordFilter, error) {
		for _, kind := range filter.GetKinds() {
			if !slices.Contains(recordKinds, kind) {
				return nil, usagef("%q is not a kind of record; use %s", kind, strings.Join(recordKinds, ", "))
			}
		}
		if decision := filter.GetDecision(); decision != "" && !slices.Contains(recordDecisions, decision) {
			return nil, usagef("%q is not a decision; use %s", decision, strings.Join(recordDecisions, ", "))
		}
		return filter, nil
	}
}

// moment is a flag that takes a time as people write it, and holds it as messages carry it.
type moment string

func (m *moment) String() string { return string(*m) }

func (m *moment) Type() string { return "time" }

func (m *moment) Set(text string) error {
	at, ok := parseMoment(text, time.Now())
	if !ok {
		return usagef("give %s", momentForms)
	}
	*m = moment(pb.FormatTime(at))
	return nil
}

func parseMoment(text string, now time.Time) (time.Time, bool) {
	if age, err := time.ParseDuration(text); err == nil {
		return now.Add(-age), age >= 0 && text != "0"
	}
	if number, ok := strings.CutSuffix(text, "d"); ok {
		days, err := strconv.ParseUint(number, 10, 16)
		return now.AddDate(0, 0, -int(days)), err == nil
	}
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05", "2006-01-02T15:04", time.DateOnly} {
		if at, err := time.ParseInLocation(layout, strings.Replace(text, " ", "T", 1), now.Location()); err == nil {
			return at, true
		}
	}
	return time.Time{}, false
}
