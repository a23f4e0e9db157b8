package policy

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/agentgate-mcp/agentgate/internal/jsontree"
	pb "github.com/agentgate-mcp/agentgate/proto/agentgate/v1"
)

// The methods that rules judge.
const (
	methodCallTool  = "tools/call"
	methodRead      = "resources/read"
	methodSubscribe = "resources/subscribe"
	methodGetPrompt = "prompts/get"
)

// Who names the two ends of a connection.
type Who struct {
	// Agent is the --agent label, and Client the name that the client declared.
	Agent, Client, Server string
}

// Request is a message to judge.
type Request struct {
	Who
	Method string
	// Name is that of the tool or prompt.
	Name       string
	URIs       []string
	FromServer bool
	Arguments  jsontree.Value
	// Facts may be nil for a method that rules do not judge.
	Facts *pb.Facts
	// Cleared reports whether a person has approved a destination in this session. It may be nil.
	Cleared func(destination string) bool
	// Hook leaves out the lists and the defaults.
	Hook bool
	// Explain asks for a trace of every rule that was tried.
	Explain bool
	// Recorded says that the request comes from the log, where text may be masked,
	// and Arguments are absent if they were cut.
	Recorded bool
	// Redacted holds the dotted paths of the recorded values that a transformation replaced.
	Redacted []string
}

const redactionMark = "[REDACTED"

// hides reports whether recorded text has lost a part.
func (r *Request) hides(text string) bool { return r.Recorded && strings.Contains(text, redactionMark) }

// Verdict is what a policy makes of a request. Nothing in it is masked.
type Verdict struct {
	Decision string
	// Rule is the id of a rule or guard, a list such as tools.deny, or RuleDefaults
	// or RuleSelfProtection. It is empty if nothing applied.
	Rule        string
	Description string
	// Target and Pattern are what matched.
	Target, Pattern string
	// Reason says why, for a person. Advice says what to do about a denial.
	Reason, Advice string
	// Normalized is the first URI in its normal form.
	Normalized string
	Trace      []*pb.TraceStep
	// TTL is zero if no rule sets one.
	TTL time.Duration
	// Transformations and Limits are those of every rule that matched.
	Transformations []Transformation
	Limits          []RateLimit
	// Unguarded is the decision before the guards.
	Unguarded string
	// Guards are those that fired, because of GuardLabels. Destinations are to be
	// cleared once the call is approved.
	Guards, GuardLabels, Destinations []string
	// Unknown is set when a recorded request lacks text that the decision needs.
	Unknown bool
}

// Stricter lays the verdict of Protected.Check, which may be nil, over that of the policy.
func Stricter(protection *Verdict, judged Verdict) Verdict {
	if protection == nil || strictness(judged.Decision) > strictness(protection.Decision) {
		return judged
	}
	judged.Decision, judged.Unguarded, judged.Rule, judged.Description = protection.Decision, protection.Decision, protection.Rule, protection.Description
	judged.Target, judged.Pattern, judged.Reason, judged.Advice = protection.Target, protection.Pattern, protection.Reason, protection.Advice
	judged.Trace = append(slices.Clip(protection.Trace), judged.Trace...)
	judged.Unknown = judged.Unknown && protection.Decision != pb.DecisionDeny
	return judged
}

// shorten keeps a sentence readable. It cuts only between words, so that a secret
// stays whole and can still be masked.
func shorten(text string) string {
	const room = 300
	if len(text) > room && !strings.Contains(text, "-----BEGIN") {
		if cut := strings.IndexAny(text[room:], " \n"); cut >= 0 {
			return text[:room+cut] + " …"
		}
	}
	return text
}

func sentence(text string) string {
	if text == "" || strings.ContainsAny(text[len(text)-1:], ".!?") {
		return text
	}
	return text + "."
}

const approvalOpening = "Approval is required by rule"

// WhyHeld is the reason for an approval, less the words that name its rule.
func WhyHeld(rule, reason string) string {
	return strings.TrimPrefix(reason, approvalOpening+` "`+rule+`": `)
}

// describe writes the reason from the rule, the description and what matched.
func (v *Verdict) describe(kind string) {
	opening := "Allowed by rule"
	switch v.Decision {
	case pb.DecisionDeny:
		opening = "Denied by rule"
	case pb.DecisionApproval:
		opening = approvalOpening
	case pb.DecisionTransform:
		opening = "Allowed with changes by rule"
	}
	if v.Decision == pb.DecisionAllow {
		v.Reason = opening + ` "` + v.Rule + `".`
		return
	}
	parts := []string{opening + ` "` + v.Rule + `":`}
	if v.Description != "" {
		parts = append(parts, sentence(v.Description))
	}
	switch target := shorten(v.Target); {
	case v.Pattern != "":
		parts = append(parts, fmt.Sprintf("The %s `%s` matches `%s`.", kind, target, v.Pattern))
	case target != "":
		parts = append(parts, fmt.Sprintf("The %s is `%s`.", kind, target))
	case v.Description == "":
		parts = append(parts, "The call matches the rule.")
	}
	v.Reason = strings.Join(parts, " ")
}

func (v *Verdict) step() *pb.TraceStep {
	return &pb.TraceStep{Rule: v.Rule, Target: v.Target, Matched: true, Decision: v.Decision, Detail: v.Pattern}
}

// refusal is a denial that no rule of the policy made.
func refusal(rule, description, kind, target, pattern, advice string) *Verdict {
	v := &Verdict{
		Decision: pb.DecisionDeny, Unguarded: pb.DecisionDeny, Rule: rule, Description: description,
		Target: target, Pattern: pattern, Advice: advice,
	}
	v.describe(kind)
	v.Trace = []*pb.TraceStep{v.step()}
	return v
}
