package policy

import (
	"slices"
	"strings"

	"github.com/agentgate-mcp/agentgate/controlplane/facts"
	pb "github.com/agentgate-mcp/agentgate/proto/agentgate/v1"
)

// ShowsTool reports whether some call of a tool could be allowed.
func (b *Bound) ShowsTool(who Who, tool *facts.Tool) bool {
	risk := facts.RiskOf(tool.Risk(b.Hints(who.Server, tool.Name)))
	return b.hidesNamed(who, &b.tools, methodCallTool, tool.Name, risk) == nil
}

// Shows reports whether an entry of a list could ever be allowed. For a resource
// it looks at the disk. An embedded resource is left out only if a list or a
// rule refuses it, since the call that returned it was allowed.
func (b *Bound) Shows(who Who, kind pb.ListKind, name string) bool {
	if kind == pb.ListKind_LIST_KIND_TOOLS {
		return b.ShowsTool(who, facts.ParseTool(name, nil))
	}
	return b.hides(who, kind, name) == nil
}

// hides says why a prompt, a template or a resource could never be allowed, or returns nil.
func (b *Bound) hides(who Who, kind pb.ListKind, name string) *Verdict {
	switch kind {
	case pb.ListKind_LIST_KIND_PROMPTS:
		return b.hidesNamed(who, &b.prompts, methodGetPrompt, name, facts.Read)
	case pb.ListKind_LIST_KIND_RESOURCE_TEMPLATES:
		return b.hidesTemplate(who, name)
	}
	found, err := b.place.Find(facts.Input{Method: methodRead, URIs: []string{name}})
	if err != nil {
		return b.resources.refuse("deny", "The %s cannot be checked.", name, "")
	}
	request := &Request{Who: who, Method: methodRead, URIs: []string{name}, Facts: found.Facts}
	if request.Hook = kind == pb.ListKind_LIST_KIND_EMBEDDED; request.Hook {
		if refused := b.resources.screen(name); refused != nil {
			return refused
		}
	}
	v := b.Judge(request)
	if v.Decision != pb.DecisionDeny {
		return nil
	}
	if !request.Hook && slices.ContainsFunc(b.rules, func(r *rule) bool { return r.session != nil && r.tools == nil }) && b.resources.screen(name) == nil {
		return b.hidesTemplate(who, name) // the session's labels may change the answer
	}
	return &v
}

func (b *Bound) hidesTemplate(who Who, template string) *Verdict {
	if refused := b.screenMethod(methodRead); refused != nil {
		return refused
	}
	if refused := b.resources.screenTemplate(template); refused != nil {
		return refused
	}
	return b.neverAllows(who, methodRead, template, facts.Read, b.resources.allow != nil || b.resources.allowSchemes != nil)
}

func (b *Bound) hidesNamed(who Who, l *list, method, name string, risk facts.Risk) *Verdict {
	if refused := b.screenMethod(method); refused != nil {
		return refused
	}
	if refused := l.screen(name); refused != nil {
		return refused
	}
	return b.neverAllows(who, method, name, risk, l.allow != nil)
}

// neverAllows walks the rules knowing only names, and the least risk of any call.
func (b *Bound) neverAllows(who Who, method, name string, risk facts.Risk, listed bool) *Verdict {
	deny := func(r *rule, description string) *Verdict {
		return refusal(r.id, description, strings.TrimSuffix(method[:strings.IndexByte(method, '/')], "s"), name, "",
			"If it is needed, ask the user to allow it in the policy.")
	}
	for _, r := range b.rules {
		switch {
		case r.namesFailure(who, method, name) != "":
		case r.decision == pb.DecisionDeny:
			if r.onlyNamesAndRisk() && r.riskFailure(risk) == "" {
				return deny(r, r.description)
			}
		case r.tightens() || r.riskFailure(risk) == "":
			return nil
		}
	}
	if listed || b.fallback.decision != pb.DecisionDeny {
		return nil
	}
	return deny(b.fallback, "No rule allows it.")
}

func (r *rule) onlyNamesAndRisk() bool {
	return r.paths == nil && r.commands == nil && r.hosts == nil && r.arguments == nil && r.session == nil && !r.secrets.Given() && !r.outward.Given()
}
