package suggest

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/agentgate-mcp/agentgate/controlplane/facts"
	"github.com/agentgate-mcp/agentgate/controlplane/facts/paths"
	"github.com/agentgate-mcp/agentgate/controlplane/policy"
	pb "github.com/agentgate-mcp/agentgate/proto/agentgate/v1"
)

const methodTool = "tools/call"

// Learner gathers recorded calls into rules.
type Learner struct {
	// Learned and LeftOut count the calls that the rules were, and were not, made from.
	Learned, LeftOut int

	place    *facts.Place
	roots    map[string]string // each project root, resolved
	released map[uint64]bool   // calls that a person let through
	groups   map[likeness]*group
}

// NewLearner returns a learner that writes userHome as ~.
func NewLearner(userHome string) *Learner {
	return &Learner{
		place: facts.NewPlace(&pb.Hello{UserHome: userHome}),
		roots: map[string]string{"": ""}, released: map[uint64]bool{}, groups: map[likeness]*group{},
	}
}

// Calls that are alike share a rule.
type likeness struct {
	server, method, risk string
	// kinds are those of the targets, and redacted the arguments that were replaced.
	kinds, redacted string
}

type set[T comparable] map[T]bool

func (s set[T]) list() []T { return slices.Collect(maps.Keys(s)) }

type group struct {
	likeness
	calls                          int
	agents, tools, commands, hosts set[string]
	paths                          set[reach]
}

// Add takes a record. The approval of a call must come before the call.
func (l *Learner) Add(record *pb.Record) {
	if record.GetKind() == pb.KindApproval && record.GetStatus() == "released" {
		l.released[record.GetCallId()] = true
	}
	judged := slices.Contains([]string{methodTool, "prompts/get", "resources/read", "resources/subscribe"}, record.GetMethod())
	if record.GetKind() != pb.KindCall || !judged || record.GetFromServer() {
		return
	}
	if !l.wasWanted(record) || !canBeAllowed(record) {
		l.LeftOut++
		return
	}
	l.Learned++
	targets := slices.DeleteFunc(slices.Clone(record.GetFacts().GetTargets()), (*pb.Target).GetOperand)
	g := l.groupOf(record, targets)
	g.calls++
	g.agents[policy.Literal(record.GetAgent())] = true
	if record.GetMethod() == methodTool {
		g.tools[patternOf(record.GetTool(), masked)] = true
	}
	for _, target := range targets {
		switch target.GetKind() {
		case pb.TargetPath:
			for _, form := range facts.Resolved(target) {
				g.paths[reachOf(form, target, l.place, l.root(record))] = true
			}
		case pb.TargetCommand:
			prefix := policy.Literal(facts.CommandPrefix(target))
			g.commands[prefix], g.commands[prefix+" *"] = true, true
		default:
			g.hosts[policy.Literal(target.GetValue())] = true
		}
	}
}

// wasWanted leaves out a call that a rule denied, even if it was only observed, and one that nobody approved.
func (l *Learner) wasWanted(record *pb.Record) bool {
	switch record.GetDecision() {
	case pb.DecisionDeny:
		return record.GetObserved() && record.GetRule() == policy.RuleDefaults
	case pb.DecisionApproval:
		return record.GetObserved() || l.released[record.GetId()]
	}
	return true
}

func canBeAllowed(record *pb.Record) bool {
	found := record.GetFacts()
	return len(found.GetSecretKinds()) == 0 && len(found.GetRisk()) > 0 && (record.GetTool() != "" || record.GetMethod() != methodTool) &&
		!slices.ContainsFunc(found.GetTargets(), func(t *pb.Target) bool {
			return !t.GetOperand() && (t.GetOpaque() || t.GetUnlisted() || t.GetMasked() || t.GetValue() == "")
		})
}

func (l *Learner) root(record *pb.Record) string {
	written := record.GetProjectRoot()
	if _, known := l.roots[written]; !known {
		l.roots[written] = paths.Resolve(written).Path
	}
	return l.roots[written]
}

func (l *Learner) groupOf(record *pb.Record, targets []*pb.Target) *group {
	var kinds, redacted []string
	for _, target := range targets {
		kinds = append(kinds, target.GetKind())
	}
	for _, change := range record.GetChanges() {
		if field, is := strings.CutPrefix(change, "redact:"); is {
			redacted = append(redacted, "{redact_field: "+strconv.Quote(field)+"}")
		}
	}
	joined := func(list []string) string {
		return strings.Join(slices.Compact(slices.Sorted(slices.Values(list))), ", ")
	}
	key := likeness{record.GetServer(), record.GetMethod(), strings.Join(record.GetFacts().GetRisk(), ", "), joined(kinds), joined(redacted)}
	if l.groups[key] == nil {
		l.groups[key] = &group{likeness: key, agents: set[string]{}, tools: set[string]{}, commands: set[string]{}, hosts: set[string]{}, paths: set[reach]{}}
	}
	return l.groups[key]
}

// Policy returns rules that allow calls like those that were learned, and ask about all others.
func (l *Learner) Policy() string {
	var text strings.Builder
	fmt.Fprintf(&text, "# Suggested from %s. Read it before you use it: it trusts what the agent has done so far.\n", countCalls(l.Learned))
	if l.LeftOut > 0 {
		fmt.Fprintf(&text, "# Left out: %s that a rule denied, nobody approved, held a secret or could not be read.\n", countCalls(l.LeftOut))
	}
	text.WriteString("version: 1\n\ndefaults:\n  decision: require_approval\n\nrules:\n" + policy.TemplatePart("secrets"))
	text.WriteString("\n  - id: ask-self-running-files\n" + policy.TemplatePart("self-running") + "    decision: require_approval\n")
	// The first match wins, so a rule that redacts goes first.
	groups := slices.SortedFunc(maps.Values(l.groups), func(a, b *group) int {
		return cmp.Or(cmp.Compare(a.server, b.server), cmp.Compare(len(b.redacted), len(a.redacted)), cmp.Compare(b.calls, a.calls),
			cmp.Compare(fmt.Sprint(a.likeness), fmt.Sprint(b.likeness)))
	})
	targeted := set[[2]string]{}
	for _, g := range groups {
		for tool := range g.tools {
			targeted[[2]string{g.server, tool}] = targeted[[2]string{g.server, tool}] || g.kinds != ""
		}
	}
	ids := map[string]int{}
	for _, g := range groups {
		if g.kinds == "" { // a rule with no targets would let such a tool reach anything
			maps.DeleteFunc(g.tools, func(tool string, _ bool) bool { return targeted[[2]string{g.server, tool}] })
		}
		if len(g.tools) > 0 || g.method != methodTool {
			g.write(&text, ids)
		}
	}
	return text.String() + "\n" + policy.TemplatePart("guards")
}

func countCalls(n int) string {
	if n == 1 {
		return "1 call"
	}
	return strconv.Itoa(n) + " calls"
}

func (g *group) caution() string {
	switch {
	case strings.Contains(g.risk, pb.RiskExecute):
		return " An allowed command can do whatever its program can."
	case strings.Contains(g.risk, pb.RiskDestructive):
		return " They can overwrite or delete."
	}
	return ""
}

var notInID = regexp.MustCompile(`[^a-z0-9]+`)

func (g *group) write(text *strings.Builder, ids map[string]int) {
	const indent = "    "
	decision := pb.DecisionAllow
	if g.redacted != "" {
		decision = pb.DecisionTransform
	}
	id := notInID.ReplaceAllString(strings.ToLower(fmt.Sprintf("allow %.40s %s", g.server, g.risk)), "-")
	if ids[id]++; ids[id] > 1 {
		id += "-" + strconv.Itoa(ids[id])
	}
	fmt.Fprintf(text, "\n  # From %s.%s\n  - id: %s\n", countCalls(g.calls), g.caution(), id)
	if !g.agents[""] {
		writeList(text, indent, "agents", g.agents.list())
	}
	writeList(text, indent, "servers", patternsOf([]string{g.server}, masked))
	if writeList(text, indent, "tools", g.tools.list()); g.method != methodTool {
		writeList(text, indent, "methods", []string{g.method})
	}
	writeList(text, indent, "paths", generalise(g.paths.list()))
	writeList(text, indent, "commands", g.commands.list())
	writeList(text, indent, "hosts", g.hosts.list())
	fmt.Fprintf(text, "%srisk: [%s]\n%[1]sdecision: %[3]s\n", indent, g.risk, decision)
	if g.redacted != "" {
		fmt.Fprintf(text, "%stransformations: [%s]\n", indent, g.redacted)
	}
}
