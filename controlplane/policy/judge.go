package policy

import (
	"fmt"
	"slices"
	"strings"

	"github.com/agentgate-mcp/agentgate/controlplane/facts"
	pb "github.com/agentgate-mcp/agentgate/proto/agentgate/v1"
)

// Judge decides a request: by the lists, then the rules, then the guards.
func (b *Bound) Judge(r *Request) Verdict {
	j := judging{Bound: b, request: r, method: judgedMethod(r), risk: facts.RiskOf(r.Facts.GetRisk()), fallback: b.fallback}
	if len(r.URIs) > 0 {
		j.Normalized = parseURI(r.URIs[0]).String()
	}
	if r.Hook {
		j.fallback = nil
	} else if refused := j.screen(); refused != nil {
		refused.Normalized, refused.Unknown = j.Normalized, j.Unknown
		return *refused
	}
	if j.method != "" {
		j.walkAll()
	}
	if j.winner == nil {
		j.Decision, j.Reason = pb.DecisionAllow, "No rule applies."
	}
	j.Unguarded = j.Decision
	if j.method != "" && j.Decision != pb.DecisionDeny && len(r.Facts.GetLabels()) > 0 {
		j.guard()
	}
	j.conclude()
	return j.Verdict
}

// judgedMethod returns the method as rules know it, or "" if they do not judge it.
func judgedMethod(r *Request) string {
	switch r.Method {
	case methodCallTool, methodRead, methodSubscribe, methodGetPrompt:
		if !r.FromServer {
			return r.Method
		}
	case "subscriptions/listen":
		if len(r.URIs) > 0 {
			return methodSubscribe
		}
	}
	return ""
}

// judging is the state of one Judge.
type judging struct {
	*Bound
	Verdict
	request  *Request
	method   string
	risk     facts.Risk
	fallback *rule // decides a target that no rule matches; nil for no opinion
	winner   *rule
	about    *pb.Target // what the winner matched
	applied  []*rule
	surely   bool // a denial does not rest on masked text
}

// A candidate is a rule whose conditions on the call as a whole hold.
type candidate struct {
	*rule
	failure string // only when explaining: the condition that does not hold
	unsure  bool   // it rests on text that was masked
	// What the targets of each kind make of it, without operands and with them.
	others [2][len(targetKinds)]coverage
}

var targetKinds = [...]string{pb.TargetPath, pb.TargetCommand, pb.TargetHost}

type coverage struct {
	known, any, all, unsure bool
	target                  *pb.Target
	pattern                 string
}

func (j *judging) walkAll() {
	live := make([]candidate, 0, 8)
	consider := func(r *rule) {
		failure, unsure := j.callFailure(r)
		if failure == "" || j.request.Explain {
			live = append(live, candidate{rule: r, failure: failure, unsure: unsure})
		}
	}
	if j.index == nil || j.request.Explain {
		for _, r := range j.rules {
			consider(r)
		}
	} else {
		for position := range j.index.candidates(j.request).All() {
			consider(j.rules[position])
		}
	}
	targets := j.request.Facts.GetTargets()
	if !slices.ContainsFunc(targets, func(t *pb.Target) bool { return !t.Operand }) {
		j.walk(live, nil)
	}
	for _, target := range targets {
		j.walk(live, target)
	}
}

// walk finds the rule for one target, or for the call if it has none.
func (j *judging) walk(live []candidate, target *pb.Target) {
	unsure := false
	for i := range live {
		c := &live[i]
		m := j.try(c, target)
		unsure = unsure || m.unsure
		j.Unknown = j.Unknown || unsure
		if m.failure != "" {
			if j.request.Explain && m.failure != notAboutOperand {
				j.Trace = append(j.Trace, &pb.TraceStep{Rule: c.id, Target: target.GetValue(), Detail: m.failure})
			}
			continue
		}
		if !target.GetOperand() || c.tightens() {
			j.apply(c.rule, m.target, m.pattern)
			j.surely = j.surely || !unsure && c.decision == pb.DecisionDeny
		}
		// A rule that holds for only some targets of another kind does not hide the
		// rules after it, or adding a target could loosen the verdict.
		if !m.partly {
			return
		}
	}
	if j.fallback != nil && !target.GetOperand() {
		j.apply(j.fallback, target, "")
		j.surely = j.surely || !unsure && j.fallback.decision == pb.DecisionDeny
	}
}

// apply lets a rule that matched have its say.
func (j *judging) apply(r *rule, target *pb.Target, pattern string) {
	fresh := !slices.Contains(j.applied, r)
	if fresh || j.request.Explain {
		j.Trace = append(j.Trace, &pb.TraceStep{Rule: r.id, Target: target.GetValue(), Matched: true, Decision: r.decision, Detail: pattern})
	}
	if !fresh {
		return
	}
	j.applied = append(j.applied, r)
	j.Transformations = append(j.Transformations, r.transformations...)
	if r.limit != nil {
		j.Limits = append(j.Limits, *r.limit)
	}
	if r.decision == pb.DecisionApproval && r.ttl > 0 && (j.TTL == 0 || r.ttl < j.TTL) {
		j.TTL = r.ttl
	}
	// Among equals, a rule says more than the defaults, and a guard more than a rule.
	stricter := strictness(r.decision) - strictness(j.Decision)
	if stricter > 0 || stricter == 0 && (j.winner == j.fallback || r.after != nil && j.winner.after == nil) {
		j.winner, j.about, j.Decision, j.Pattern = r, target, r.decision, pattern
	}
}

func (j *judging) guard() {
	labels := j.request.Facts.GetLabels()
	for _, g := range j.guards {
		if slices.ContainsFunc(g.after, func(label string) bool { return !slices.Contains(labels, label) }) {
			continue
		}
		failure, unsure := j.callFailure(g)
		m := j.try(&candidate{rule: g, failure: failure, unsure: unsure}, nil)
		j.Unknown = j.Unknown || m.unsure
		pending := facts.Destinations(j.request.Facts, j.request.Server)
		if m.failure == "" && g.oncePerDestination && len(pending) > 0 && j.request.Cleared != nil && g.decision != pb.DecisionDeny {
			if pending = slices.DeleteFunc(pending, j.request.Cleared); len(pending) == 0 {
				m.failure = "each destination is already approved"
			}
		}
		if m.failure != "" {
			if j.request.Explain {
				j.Trace = append(j.Trace, &pb.TraceStep{Rule: g.id, Detail: m.failure})
			}
			continue
		}
		j.apply(g, m.target, m.pattern)
		j.Guards, j.GuardLabels = append(j.Guards, g.id), union(j.GuardLabels, g.after)
		if g.oncePerDestination {
			j.Destinations = union(j.Destinations, pending)
		}
	}
}

func union(a, b []string) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(a, b))))
}

// conclude puts the verdict into words.
func (j *judging) conclude() {
	r := j.winner
	if r == nil {
		return
	}
	j.Unknown = j.Unknown && !j.surely
	j.Rule, j.Description, j.Target = r.id, r.description, j.about.GetValue()
	if r.id == RuleDefaults && r.decision != pb.DecisionAllow {
		j.Description = "No rule allows this call."
		if j.request.Name != "" {
			j.Description = fmt.Sprintf("No rule allows this call of `%s`.", shorten(j.request.Name))
		}
	}
	j.describe(j.about.GetKind())
	if j.Decision == pb.DecisionAllow {
		return
	}
	j.Reason += j.circumstances(r)
	if j.Decision == pb.DecisionDeny {
		j.Transformations, j.Limits, j.Advice = nil, nil, j.advice(r)
	}
}

// circumstances says what a person could not tell from the rule and the target.
func (j *judging) circumstances(r *rule) string {
	var notes strings.Builder
	switch t := j.about; {
	case t == nil:
	case t.Opaque && j.Pattern == "":
		notes.WriteString(" It cannot be read with certainty, so it satisfies no allow rule.")
	case t.Unlisted && j.Pattern == "":
		fmt.Fprintf(&notes, " The tool does not list the argument `%s`.", t.Argument)
	case len(t.Resolved) > 0 && t.Kind == pb.TargetPath:
		fmt.Fprintf(&notes, " It leads to `%s`.", shorten(strings.Join(t.Resolved, "` or `")))
	case t.Folder && j.Pattern != "":
		notes.WriteString(" The call reaches everything beneath it.")
	}
	if r.secrets.Is {
		fmt.Fprintf(&notes, " The call carries a secret (%s).", strings.Join(j.request.Facts.GetSecretKinds(), ", "))
	}
	if destinations := facts.Destinations(j.request.Facts, j.request.Server); r.after != nil && len(destinations) > 0 {
		fmt.Fprintf(&notes, " It goes to %s.", shorten(strings.Join(destinations, ", ")))
	}
	if j.about.GetKind() == pb.TargetPath && j.lacksRoot() {
		notes.WriteString(" ${PROJECT_ROOT} matches nothing, because the server was started outside any project; --project-root names one.")
	}
	return notes.String()
}

func (j *judging) lacksRoot() bool {
	return j.place.ProjectRoot == "" && slices.ContainsFunc(j.rules, func(r *rule) bool {
		set := j.paths[r.position]
		if set == nil || !set.lacksRoot || r.tightens() && r != j.winner || r.position > j.winner.position && j.winner != j.fallback {
			return false
		}
		failure, _ := j.callFailure(r)
		return failure == ""
	})
}

func (j *judging) advice(r *rule) string {
	switch {
	case r.secrets.Is:
		return "Leave the secret out. If it is only a test value, ask the user to exempt it in the policy: `secrets: {exempt: [{values: [THE_VALUE]}]}`."
	case r.after != nil:
		return "If the call is needed, ask the user to review the session with `agentctl sessions list`."
	case r == j.fallback:
		return "If the call is needed, ask the user to add a rule that allows it to the policy."
	}
	return "Do not try another way round. If the call is needed, ask the user to change this rule in the policy."
}
