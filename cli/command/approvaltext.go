package command

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/agentgate-mcp/agentgate/controlplane/policy"
	"github.com/agentgate-mcp/agentgate/internal/termtext"
	pb "github.com/agentgate-mcp/agentgate/proto/agentgate/v1"
)

// printApproval shows all that a person needs in order to answer. What runs long
// comes first, so that the summary is still on screen at the prompt.
func printApproval(w io.Writer, a *pb.Approval) error {
	fmt.Fprintf(w, "Approval %s\n", termtext.Line(a.GetId()))
	printQuoted(w, "Arguments", a.GetArguments())
	printQuoted(w, "Change to the file", a.GetDiff())
	printQuoted(w, "Changed tool definitions, which approving trusts", a.GetToolDiff())
	t := newTable(w)
	printSection(t, "Earlier in this session", a.GetStory(), func(l *pb.SessionLabel) []string {
		return []string{l.GetLabel(), localTime(l.GetTime(), time.TimeOnly), joinPresent(" ", l.GetServer(), l.GetTool(), l.GetTarget()), fmt.Sprintf("event %d", l.GetEventId())}
	})
	targets := slices.DeleteFunc(slices.Clone(a.GetFacts().GetTargets()), (*pb.Target).GetOperand)
	printSection(t, "Targets", targets, func(target *pb.Target) []string {
		resolved := when(len(target.GetResolved()) > 0, "leads to "+strings.Join(target.GetResolved(), ", "))
		return []string{target.GetKind(), joinPresent("  ", target.GetValue(), resolved, when(target.GetOpaque(), "(cannot be read in full before it runs)"))}
	})
	fmt.Fprintln(t)
	t.fields([][2]string{
		{"Call", joinPresent(" ", actionOf(a), a.GetUri()) + " on " + a.GetServer()},
		{"From", joinPresent(", ", a.GetAgent(), when(a.GetClient() != "", "calls itself "+a.GetClient()+" (unverified)"))},
		{"Risk", strings.Join(a.GetFacts().GetRisk(), ", ")},
		{"Held by", a.GetRule() + ": " + policy.WhyHeld(a.GetRule(), a.GetReason())},
		{"Expires", "in " + timeLeft(a).String()},
	})
	if err := t.Flush(); err != nil {
		return err
	}
	for _, scope := range []string{pb.ScopeSession, pb.ScopeAlways} {
		if effect := scopeEffect(a, scope); effect != "" {
			fmt.Fprintf(w, "\n%s\n", termtext.Block(effect))
		}
	}
	return nil
}

// printQuoted marks each line, so that an agent's text cannot pass for ours.
func printQuoted(w io.Writer, title, text string) {
	if text != "" {
		fmt.Fprintf(w, "\n%s\n%s\n", title, termtext.Block(quoted(text)))
	}
}

func quoted(text string) string {
	return "  | " + strings.ReplaceAll(strings.TrimSuffix(text, "\n"), "\n", "\n  | ")
}

// scopeEffect is empty for a scope that is not on offer.
func scopeEffect(a *pb.Approval, scope string) string {
	if scope == pb.ScopeSession {
		return when(a.GetSessionScope() != "", "Scope session allows "+termtext.Line(a.GetSessionScope())+".")
	}
	return when(a.GetAlwaysRule() != "", "Scope always adds this rule to "+termtext.Line(a.GetPolicyFile())+":\n"+quoted(a.GetAlwaysRule()))
}

func actionOf(a *pb.Approval) string { return cmp.Or(a.GetTool(), a.GetMethod()) }

func timeLeft(a *pb.Approval) time.Duration {
	expires, _ := time.Parse(time.RFC3339, a.GetExpires()) // the daemon wrote it
	return max(time.Until(expires), 0).Round(time.Second)
}
