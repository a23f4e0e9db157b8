package policy

import (
	"strings"

	"github.com/agentgate-mcp/agentgate/controlplane/facts"
	pb "github.com/agentgate-mcp/agentgate/proto/agentgate/v1"
)

// namesFailure tries the conditions that do not depend on a call's arguments.
func (r *rule) namesFailure(who Who, method, name string) string {
	switch {
	case r.tools != nil && method != methodCallTool:
		return "tools: this is not a tool call"
	case !r.tools.admits(name):
		return "tools: the tool does not match"
	case !r.methods.admits(method):
		return "methods: the method does not match"
	case !r.servers.admits(who.Server):
		return "servers: the server does not match"
	case r.agents.admits(who.Agent):
	case r.decision != pb.DecisionDeny || who.Client == "" || len(r.agents.some) == 0 || !r.agents.admits(who.Client):
		return "agents: the --agent label does not match"
	}
	return ""
}

func (r *rule) riskFailure(risk facts.Risk) string {
	switch {
	case r.risk == 0:
	case r.tightens() && r.risk&risk == 0:
		return "risk: the call has none of the rule's risks"
	case !r.tightens() && risk&^r.risk != 0:
		return "risk: the call has a risk that the rule does not cover"
	}
	return ""
}

// callFailure tries the conditions that are not about targets, and says which does not hold.
func (j *judging) callFailure(r *rule) (failure string, unsure bool) {
	request, found := j.request, j.request.Facts
	if r.tools != nil && j.method == methodCallTool && request.hides(request.Name) {
		return "", true
	}
	if failure = r.namesFailure(request.Who, j.method, request.Name); failure != "" {
		return failure, false
	}
	switch {
	case r.secrets.Is && len(found.GetSecretKinds()) == 0:
		return "contains_secrets: the call carries no secret", false
	case r.secrets.Given() && !r.secrets.Is && len(found.GetSecretKinds()) > 0:
		return "contains_secrets: the call carries a secret", false
	case r.outward.Is && !found.GetOutward():
		return "outward: the call stays on this machine", false
	case r.outward.Given() && !r.outward.Is && found.GetOutward():
		return "outward: the call may leave this machine", false
	case !r.session.admitsLabels(found.GetLabels()):
		return "session: the session's labels do not match", false
	}
	if failure = r.riskFailure(j.risk); failure != "" {
		return failure, false
	}
	for _, condition := range r.arguments {
		holds, masked := condition.holds(request, r.tightens())
		if !holds && !masked {
			return "arguments: " + condition.path + " is absent or does not match", false
		}
		unsure = unsure || masked
	}
	return "", unsure
}

// A match is what one rule makes of one target.
type match struct {
	failure string
	target  *pb.Target
	pattern string
	partly  bool // a condition of another kind holds for only some of its targets
	unsure  bool
}

const notAboutOperand = "it has no condition for an operand of this kind"

func (r *rule) has(kind string) bool {
	switch kind {
	case pb.TargetPath:
		return r.paths != nil
	case pb.TargetCommand:
		return r.commands != nil
	}
	return r.hosts != nil
}

// try tests a rule's conditions on targets. That of the target's own kind tests
// it alone; one of another kind tests all targets of that kind.
func (j *judging) try(c *candidate, target *pb.Target) match {
	m := match{target: target, unsure: c.unsure}
	switch {
	case target.GetOperand() && !c.has(target.Kind):
		return match{failure: notAboutOperand}
	case c.failure != "":
		return match{failure: c.failure}
	case target == nil:
	case !c.tightens() && target.Opaque && target.Kind == pb.TargetPath && !target.Redirect:
		return match{failure: "the path cannot be read with certainty"}
	case !c.tightens() && target.Redirect && c.commands != nil && c.paths == nil:
		return match{failure: "commands: a redirection needs a paths condition"}
	case c.has(target.Kind):
		var found bool
		if m.pattern, found = j.test(c.rule, target); !found && !target.Masked {
			return match{failure: j.targetFailure(c.rule, target)}
		}
		if m.unsure = m.unsure || target.Masked; !found {
			m.failure = j.targetFailure(c.rule, target)
		}
	}
	for k, kind := range targetKinds {
		if kind == target.GetKind() || !c.has(kind) {
			continue
		}
		others := j.cover(c, k, c.tightens() && (target.GetOperand() || c.after != nil))
		m.unsure, m.partly = m.unsure || others.unsure, m.partly || !others.all
		if !others.any || !others.all && c.decision == pb.DecisionAllow {
			if m.failure = otherFailures[k].none; others.any {
				m.failure = otherFailures[k].notAll
			}
			if !others.unsure {
				return match{failure: m.failure}
			}
		} else if m.pattern == "" {
			m.target, m.pattern = others.target, others.pattern
		}
	}
	return m
}

var otherFailures = [len(targetKinds)]struct{ none, notAll string }{
	{"paths: no path of the call matches", "paths: not all of the call's paths match"},
	{"commands: no command of the call matches", "commands: not all of the call's commands match"},
	{"hosts: no host of the call matches", "hosts: not all of the call's hosts match"},
}

func (j *judging) targetFailure(r *rule, target *pb.Target) string {
	switch {
	case !j.request.Explain:
		return "no match"
	case !r.tightens() && target.Opaque:
		return target.Kind + "s: it cannot be read with certainty"
	case !r.tightens() && target.Unlisted:
		return target.Kind + "s: the tool does not list the argument " + target.Argument
	case target.Kind == pb.TargetPath && j.paths[r.position].lacksRoot:
		return "paths: it does not match, and there is no ${PROJECT_ROOT}"
	case target.Kind == pb.TargetPath && len(target.Resolved) > 0:
		return "paths: it does not match; it leads to " + strings.Join(target.Resolved, " or ")
	}
	return target.Kind + "s: it does not match"
}

// test tries the condition of a target's own kind.
func (j *judging) test(r *rule, target *pb.Target) (pattern string, found bool) {
	tightens := r.tightens()
	switch {
	case target.Unlisted && !tightens:
		return "", false
	case target.Kind == pb.TargetCommand:
		return r.commands.matchCommand(target, tightens)
	case target.Kind == pb.TargetHost:
		return r.hosts.match(target, tightens)
	case tightens && !target.Writes && (target.Operand || target.Redirect) && r.risk != 0 && r.risk&j.risk&^(facts.Write|facts.Destructive) == 0:
		return "", false // the rule is about changes, and the command only reads this file
	}
	return j.paths[r.position].match(target, tightens)
}

// cover tests every target of one kind, once for each rule.
func (j *judging) cover(c *candidate, kind int, withOperands bool) *coverage {
	covered := &c.others[0][kind]
	if withOperands {
		covered = &c.others[1][kind]
	}
	if covered.known {
		return covered
	}
	covered.known, covered.all = true, true
	for _, target := range j.request.Facts.GetTargets() {
		if target.Kind != targetKinds[kind] || target.Operand && !withOperands {
			continue
		}
		pattern, found := j.test(c.rule, target)
		if found && !covered.any {
			covered.any, covered.target, covered.pattern = true, target, pattern
		}
		covered.all, covered.unsure = covered.all && (found || target.Operand), covered.unsure || target.Masked
	}
	return covered
}
