// Package policy reads a policy and judges calls by it. Judging is a pure
// function of a bound policy and a call's facts, so a recorded call can be
// judged again.
package policy

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/agentgate-mcp/agentgate/controlplane/facts"
	"github.com/agentgate-mcp/agentgate/internal/document"
	"github.com/agentgate-mcp/agentgate/internal/gateway"
	pb "github.com/agentgate-mcp/agentgate/proto/agentgate/v1"
)

// The names that verdicts carry where no rule of the policy decided.
const (
	RuleDefaults       = "defaults"
	RuleSelfProtection = "self-protection"
)

// Policy is a parsed policy. It never changes.
type Policy struct {
	file                    fileSpec
	methods, tools, prompts list
	resources               resourceList
	rules, guards           []*rule
	fallback                *rule // the defaults, as a rule with no conditions
	settings                settings
}

// A rule is a rule, a guard or the defaults. A nil condition always holds.
type rule struct {
	at                        document.At
	position                  int // among the rules and then the guards
	id, description, decision string
	ttl                       time.Duration
	transformations           []Transformation
	limit                     *RateLimit

	agents, servers, methods, tools, session, commands *names
	hosts                                              *hostSet
	paths                                              []pathPattern
	arguments                                          []argumentCondition
	secrets, outward                                   toggle
	risk                                               facts.Risk

	after              []string
	oncePerDestination bool

	spec *conditionsSpec
}

// tightens reports whether the rule denies or asks. Such a rule matches on any
// reading of a target, and one that allows needs them all.
func (r *rule) tightens() bool { return strictness(r.decision) >= strictness(pb.DecisionApproval) }

func strictness(decision string) int {
	switch decision {
	case pb.DecisionAllow:
		return 1
	case pb.DecisionTransform:
		return 2
	case pb.DecisionApproval:
		return 3
	case pb.DecisionDeny:
		return 4
	}
	return 0
}

// Parse reads a policy. The result is nil if any problem is an error.
func Parse(source []byte) (*Policy, []*pb.Problem) {
	p, _, problems := parse(source)
	return p, problems
}

func parse(source []byte) (*Policy, *document.Node, []*pb.Problem) {
	c := compiler{ids: map[string]document.At{}}
	p := new(Policy)
	root := document.Read(source, &c.Problems)
	switch {
	case root == nil:
	case root.Kind == document.Null || root.Kind == document.Map && len(root.Keys) == 0:
		c.Error(document.At{}, "the policy is empty", `Start from a template with "agentctl policy init".`)
	case gateway.Is(root):
		c.Error(root.At, "this is a gateway config, not a policy", `Run it with "agentgate start", or give the file that its policy key names.`)
	default:
		document.Decode(root, &p.file, &c.Problems)
	}
	if !c.Failed {
		c.compile(p)
	}
	if !c.Failed {
		c.lint(p)
	}
	if c.Failed {
		return nil, nil, byPosition(c.List)
	}
	return p, root, byPosition(c.List)
}

func byPosition(problems []*pb.Problem) []*pb.Problem {
	slices.SortStableFunc(problems, func(a, b *pb.Problem) int {
		return cmp.Or(cmp.Compare(a.Line, b.Line), cmp.Compare(a.Column, b.Column))
	})
	return problems
}

type compiler struct {
	document.Problems
	ids      map[string]document.At
	patterns int
}

func (c *compiler) compile(p *Policy) {
	file := &p.file
	p.methods, p.tools, p.prompts = c.list("methods", &file.Methods), c.list("tools", &file.Tools), c.list("prompts", &file.Prompts)
	p.resources = c.resources(&file.Resources)
	for i := range file.Rules {
		p.rules = append(p.rules, c.rule(&file.Rules[i], i))
	}
	for i := range file.Guards {
		p.guards = append(p.guards, c.guard(&file.Guards[i], len(p.rules)+i))
	}
	p.fallback = &rule{id: RuleDefaults, decision: file.Defaults.Decision.Is, ttl: seconds(file.Defaults.TTL)}
	switch {
	case p.fallback.decision == pb.DecisionTransform:
		p.fallback.transformations = []Transformation{redactSecrets}
	case p.fallback.decision != "":
	case file.listsOnly():
		p.fallback.decision = pb.DecisionAllow
	default:
		p.fallback.decision = pb.DecisionDeny
	}
	p.settings = c.settings(file)
}

func (f *fileSpec) listsOnly() bool {
	return !f.Version.Given() && f.Rules == nil && (f.Methods.Given() || f.Tools.Given() || f.Prompts.Given() || f.Resources.Given())
}

func seconds(n count) time.Duration { return time.Duration(n.Is) * time.Second }

func (c *compiler) rule(spec *ruleSpec, position int) *rule {
	r := &rule{at: spec.At, position: position, decision: spec.Decision.Is, ttl: seconds(spec.TTL)}
	c.identify(r, spec.ID, spec.Description)
	c.conditions(r, &spec.conditionsSpec)
	for _, transformation := range spec.Transformations {
		r.transformations = append(r.transformations, c.transformation(transformation))
	}
	switch {
	case r.decision == pb.DecisionTransform && len(r.transformations) == 0:
		r.transformations = []Transformation{redactSecrets}
	case r.decision == pb.DecisionAllow && len(r.transformations) > 0:
		c.Error(spec.Decision.At, "an allow rule does not transform", "Use allow_with_transform, or remove the transformations.")
	}
	if spec.RateLimit.Given() {
		r.limit = &RateLimit{Rule: r.id, Calls: spec.RateLimit.Calls.Is, Per: spec.RateLimit.Per.Is}
	}
	return r
}

func (c *compiler) guard(spec *guardSpec, position int) *rule {
	r := &rule{
		at: spec.At, position: position, decision: spec.Decision.Is, ttl: seconds(spec.TTL),
		after: document.Strings(spec.After), oncePerDestination: spec.OncePerDestination.Is,
	}
	c.identify(r, spec.ID, spec.Description)
	c.conditions(r, &spec.conditionsSpec)
	if len(r.after) == 0 {
		c.Error(spec.At, fmt.Sprintf("the guard %q waits for no label", r.id), "Name one in after, or make it a rule.")
	}
	return r
}

func (c *compiler) identify(r *rule, id, description text) {
	r.id, r.description = id.Is, strings.Join(strings.Fields(description.Is), " ")
	switch first, repeated := c.ids[id.Is]; {
	case strings.TrimSpace(id.Is) == "":
		c.Error(id.At, "the id is empty", "Give it a name, such as allow-project-reads.")
	case id.Is == RuleDefaults || id.Is == RuleSelfProtection:
		c.Error(id.At, fmt.Sprintf("the id %q is AgentGate's own", id.Is), "Choose another.")
	case repeated:
		c.Error(id.At, fmt.Sprintf("the id %q is already used on line %d", id.Is, first.Line), "Give each rule and guard an id of its own.")
	default:
		c.ids[id.Is] = id.At
	}
}

func (c *compiler) conditions(r *rule, spec *conditionsSpec) {
	r.spec = spec
	r.agents, r.servers, r.methods = c.names(spec.Agents), c.names(spec.Servers), c.names(spec.Methods)
	r.tools, r.session, r.commands = c.names(spec.Tools), c.names(spec.Session), c.names(spec.Commands)
	r.hosts, r.paths = c.hosts(spec.Hosts), c.paths(spec.Paths)
	r.secrets, r.outward, r.risk = spec.ContainsSecrets, spec.Outward, facts.RiskOf(document.Strings(spec.Risk))
	for _, entry := range spec.Arguments {
		r.arguments = append(r.arguments, argumentCondition{c.dotted(entry.Key), c.names(entry.Values)})
	}
}

func (c *compiler) dotted(path text) string {
	if slices.Contains(strings.Split(path.Is, "."), "") || strings.ContainsAny(path.Is, "[]") {
		c.Error(path.At, fmt.Sprintf("%q is not a dotted path", path.Is), "Write it like options.headers.0, with * for any one step.")
	}
	return path.Is
}

// Observes reports whether the policy only records what it would decide.
func (p *Policy) Observes() bool { return p.file.Mode.Is == pb.ModeObserve }

// ListsMethods reports whether any method can be refused by name.
func (p *Policy) ListsMethods() bool {
	return p.methods.allow != nil || p.methods.deny != nil || p.methods.strict
}

// Size returns how many rules and guards the policy has.
func (p *Policy) Size() (rules, guards int) { return len(p.rules), len(p.guards) }

// Default returns the decision for a call that nothing matches.
func (p *Policy) Default() string { return p.fallback.decision }

// Schema returns the JSON Schema of a policy, with a description of every field.
func Schema() []byte { return document.Schema[fileSpec]("AgentGate policy") }
