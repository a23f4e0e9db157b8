package policy

import (
	"fmt"
	"slices"
	"strings"

	"github.com/agentgate-mcp/agentgate/controlplane/policy/glob"
	"github.com/agentgate-mcp/agentgate/internal/document"
	"github.com/agentgate-mcp/agentgate/internal/injection"
	pb "github.com/agentgate-mcp/agentgate/proto/agentgate/v1"
)

// maxShadowing is how many of the first rules are checked for hiding later ones.
const maxShadowing = 250

// lint warns about what is valid and probably not meant.
func (c *compiler) lint(p *Policy) {
	file := &p.file
	labels := []string{pb.LabelUntrusted, pb.LabelPrivate, pb.LabelInjection}
	for _, hint := range file.Hints {
		labels = append(labels, document.Strings(hint.Labels)...)
	}
	for i, r := range p.rules {
		c.lintRule(r, &file.Rules[i], p)
		c.lintLabels(r.spec.Session, labels)
		c.lintToolNames(r.spec.Tools)
		c.lintShadow(r, p.rules[:min(i, maxShadowing)])
	}
	for _, guard := range file.Guards {
		c.lintLabels(slices.Concat(guard.After, guard.Session), labels)
		c.lintToolNames(guard.Tools)
	}
	c.lintToolNames(slices.Concat(file.Tools.Allow, file.Tools.Deny))
	for _, exemption := range file.Injection.Exempt {
		for _, signal := range exemption.Signals {
			if known := injection.Signals(); !slices.Contains(known, signal.Is) {
				c.Warn(signal.At, fmt.Sprintf("there is no signal %q", signal.Is), document.Suggest(signal.Is, known))
			}
		}
	}
	c.lintLists(p)
	if !file.Version.Given() && file.Rules == nil && !file.listsOnly() && !file.Defaults.Decision.Given() {
		c.Warn(file.At, "the policy has no rules and no lists, so it denies every call", "Add rules, or set defaults.decision.")
	}
}

func (c *compiler) lintRule(r *rule, spec *ruleSpec, p *Policy) {
	never := func(why, suggestion string) {
		c.Warn(r.at, fmt.Sprintf("the rule %q can never match: %s", r.id, why), suggestion)
	}
	switch {
	case !slices.ContainsFunc([]string{methodCallTool, methodRead, methodSubscribe, methodGetPrompt}, r.methods.admits):
		never("rules judge only tools/call, resources/read, resources/subscribe and prompts/get", "Use the methods list for other methods.")
	case r.tools != nil && !r.methods.admits(methodCallTool):
		never("it has tools, and its methods leave out tools/call", "Remove one of the two.")
	case !r.tightens() && r.risk != 0 && r.commands != nil && !slices.Contains(document.Strings(spec.Risk), pb.RiskExecute):
		never("a call with a command has the risk execute", "Add execute and write to its risk.")
	case !r.tightens() && r.risk != 0 && r.secrets.Is && !slices.Contains(document.Strings(spec.Risk), pb.RiskSecret):
		never("a call with a secret has the risk secret", "Add secret to its risk.")
	case r.tools != nil && len(r.tools.some) > 0 && r.decision != pb.DecisionDeny &&
		!slices.ContainsFunc(r.tools.some, func(t pattern) bool { return !t.Literal() || p.tools.screen(t.Head) == nil }):
		never("the tools list refuses its tools first", "Allow them in the tools list.")
	}
	for _, condition := range r.spec.patternConditions() {
		some, not := splitEntries(condition.entries)
		if condition.entries != nil && len(condition.entries) == 0 {
			c.Warn(r.at, fmt.Sprintf("in the rule %q, %s is empty, so it holds for every call", r.id, condition.key), "Fill it in, or remove it.")
		} else if len(not) > 0 && covers(not, append(some, "**")[:max(len(some), 1)], condition.style) && condition.key != "session" {
			never(fmt.Sprintf("the ! entries of %s take away all the others", condition.key), "Narrow the ! entries.")
		}
	}
	for _, entry := range spec.Commands {
		if name := entry.Is; r.tightens() && glob.Escape(name) == name && !strings.ContainsAny(name, " !") &&
			!slices.ContainsFunc(spec.Commands, func(other text) bool { return strings.HasPrefix(other.Is, name+" ") }) {
			c.Warn(entry.At, fmt.Sprintf("%q matches the command only when it has no arguments", name), fmt.Sprintf("Write %q.", name+"{, *}"))
		}
	}
	if spec.TTL.Given() && r.decision != pb.DecisionApproval {
		c.Warn(spec.TTL.At, "approval_ttl_seconds has no effect without require_approval", "Remove it.")
	}
	if r.decision == pb.DecisionDeny && (r.limit != nil || r.transformations != nil) {
		c.Warn(r.at, fmt.Sprintf("the rule %q denies, so its rate limit and transformations have no effect", r.id), "Put them on a rule that allows.")
	}
	if r.decision == pb.DecisionTransform && len(spec.Transformations) == 0 {
		c.Warn(spec.Decision.At, fmt.Sprintf("the rule %q has no transformations, so it redacts only detected secrets", r.id), "Say so with transformations: [{redact_secrets: true}].")
	}
	if r.tightens() && r.secrets.Given() && !r.secrets.Is {
		c.Warn(r.secrets.At, fmt.Sprintf("the rule %q does not stop a call that carries a secret", r.id), "Remove contains_secrets to match calls with and without one.")
	}
}

func (c *compiler) lintLabels(entries []text, known []string) {
	for _, entry := range entries {
		if label := strings.TrimPrefix(entry.Is, "!"); glob.Escape(label) == label && !slices.Contains(known, label) {
			c.Warn(entry.At, fmt.Sprintf("nothing in this policy gives a session the label %q", label), document.Suggest(label, known))
		}
	}
}

// lintToolNames catches three ways to write a name that no tool has.
func (c *compiler) lintToolNames(entries []text) {
	for _, entry := range entries {
		switch name := strings.TrimPrefix(entry.Is, "!"); {
		case strings.Contains(name, ",") && !strings.ContainsAny(name, `{\`):
			c.Warn(entry.At, fmt.Sprintf("%q is read as one name", entry.Is), "Write several as a list: [a, b].")
		case strings.HasPrefix(name, "^") || strings.HasSuffix(name, "$") || strings.HasPrefix(name, ".*") || strings.Contains(name, "_.*"):
			c.Warn(entry.At, fmt.Sprintf("%q looks like a regular expression, and is read as a glob", entry.Is), "Write * for any text, with no ^ or $, as in read_*.")
		case strings.HasPrefix(name, "mcp__"):
			c.Warn(entry.At, fmt.Sprintf("%q looks like a client's name for a tool", entry.Is), "Use the server's own name for it, as 'agentctl tools list' shows it.")
		}
	}
}

type patternCondition struct {
	key     string
	entries []text
	style   glob.Style
}

func (s *conditionsSpec) patternConditions() [8]patternCondition {
	return [...]patternCondition{
		{"tools", s.Tools, glob.Flat},
		{"paths", s.Paths, glob.Path},
		{"commands", s.Commands, glob.Flat},
		{"hosts", s.Hosts, glob.Flat},
		{"servers", s.Servers, glob.Flat},
		{"agents", s.Agents, glob.Flat},
		{"methods", s.Methods, glob.Flat},
		{"session", s.Session, glob.Flat},
	}
}

func splitEntries(entries []text) (some, not []string) {
	for _, entry := range entries {
		if body, negated := strings.CutPrefix(entry.Is, "!"); negated {
			not = append(not, body)
		} else {
			some = append(some, body)
		}
	}
	return some, not
}

// covers reports whether the wide patterns plainly match all that the narrow ones do.
func covers(wide, narrow []string, style glob.Style) bool {
	const maxPairs = 10_000
	return len(wide)*len(narrow) <= maxPairs && !slices.ContainsFunc(narrow, func(n string) bool {
		return !slices.ContainsFunc(wide, func(w string) bool {
			if style == glob.Path {
				folder, subtree := strings.CutSuffix(w, "/**")
				return w == n || w == "**" || subtree && strings.HasPrefix(n+"/", folder+"/")
			}
			start, open := strings.CutSuffix(w, "*")
			return w == n || open && strings.HasPrefix(n, strings.TrimSuffix(start, "*"))
		})
	})
}

func (c *compiler) lintShadow(r *rule, earlier []*rule) {
	for _, e := range earlier {
		switch {
		case hidesAll(e, r, false) && r.tightens() && !e.tightens():
			c.Warn(r.at, fmt.Sprintf("the rule %q is shadowed: %q, on line %d, allows the same calls first", r.id, e.id, e.at.Line), fmt.Sprintf("Move it above %q.", e.id))
		case hidesAll(e, r, false):
			c.Warn(r.at, fmt.Sprintf("the rule %q can never match: %q, on line %d, takes the same calls first", r.id, e.id, e.at.Line), fmt.Sprintf("Move it above %q, or remove it.", e.id))
		case r.decision == pb.DecisionDeny && !e.tightens() && carvesInto(r, e) && hidesAll(e, r, true):
			c.Warn(r.at, fmt.Sprintf("the rule %q is partly shadowed: %q, on line %d, allows some of its paths first", r.id, e.id, e.at.Line), fmt.Sprintf("Move it above %q.", e.id))
		default:
			continue
		}
		return
	}
}

// hidesAll reports whether an earlier rule matches whatever a later one does.
// Loosely, paths and what the later rule leaves open do not count.
func hidesAll(earlier, later *rule, loosely bool) bool {
	if earlier.commands != nil && earlier.paths == nil && later.paths != nil && !earlier.tightens() {
		return false // redirections and operands still reach the later one
	}
	narrower := later.spec.patternConditions()
	for i, wider := range earlier.spec.patternConditions() {
		if len(wider.entries) == 0 || loosely && (wider.key == "paths" || len(narrower[i].entries) == 0) {
			continue
		}
		if len(narrower[i].entries) == 0 || !coversEntries(wider.entries, narrower[i].entries, wider.style) {
			return false
		}
	}
	same := func(a, b toggle) bool { return !a.Given() || b.Given() && a.Is == b.Is || loosely && !b.Given() }
	riskCovered := earlier.risk == 0 || later.risk != 0 && later.risk&^earlier.risk == 0 && (earlier.tightens() || !later.tightens()) ||
		loosely && (later.risk == 0 || later.risk&earlier.risk != 0)
	return earlier.arguments == nil && riskCovered && same(earlier.secrets, later.secrets) && same(earlier.outward, later.outward)
}

func coversEntries(wide, narrow []text, style glob.Style) bool {
	if w, n := wide[0].Is, narrow[0].Is; len(wide) == 1 && !strings.HasPrefix(n, "!") && !strings.HasPrefix(n, strings.TrimRight(w, "/*")) {
		return false // the common case, without allocating
	}
	wideSome, wideNot := splitEntries(wide)
	narrowSome, _ := splitEntries(narrow)
	return len(wideNot) == 0 && len(narrowSome) > 0 && covers(wideSome, narrowSome, style)
}

// carvesInto reports whether a rule names files inside a folder that another takes whole.
func carvesInto(r, whole *rule) bool {
	if r.paths == nil {
		return false
	}
	if whole.paths == nil {
		return takesAnyFile(whole)
	}
	folders, exceptions := splitEntries(whole.spec.Paths)
	inner, _ := splitEntries(r.spec.Paths)
	return len(exceptions) == 0 && slices.ContainsFunc(inner, func(p string) bool {
		anywhere := strings.Trim(p, "/*") != "" && (strings.HasPrefix(p, "**/") || !strings.ContainsAny(p, "/~$"))
		return covers(folders, []string{p}, glob.Path) || anywhere && slices.ContainsFunc(folders, func(f string) bool { return strings.HasSuffix(f, "/**") })
	})
}

// takesAnyFile reports whether a rule without paths is plainly about calls on files.
func takesAnyFile(r *rule) bool {
	if r.hosts != nil || r.commands != nil {
		return false
	}
	tools, _ := splitEntries(r.spec.Tools)
	return len(tools) == 0 && len(r.spec.Servers) == 0 ||
		slices.ContainsFunc(tools, func(name string) bool { return strings.Contains(name, "file") || name == "read_*" || name == "write_*" })
}

func (c *compiler) lintLists(p *Policy) {
	file := &p.file
	for section, spec := range [...]*listSpec{&file.Methods, &file.Tools, &file.Prompts, &file.Resources.listSpec} {
		name := [...]string{"methods", "tools", "prompts", "resources"}[section]
		if spec.Strict.Is && len(spec.Allow) == 0 && (name != "resources" || len(file.Resources.AllowSchemes) == 0) {
			c.Warn(spec.Strict.At, fmt.Sprintf("%s is strict and allows nothing, so all %[1]s are refused", name), `Fill in allow, or say so with deny: ["*"].`)
		}
		for _, entry := range spec.Allow {
			if strings.Trim(entry.Is, "*") == "" {
				c.Warn(entry.At, fmt.Sprintf("%q allows all %s", entry.Is, name), "Name the ones that are needed.")
			}
		}
		for _, entry := range spec.Deny {
			if !spec.CaseInsensitive.Is && entry.Is != strings.ToLower(entry.Is) {
				c.Warn(entry.At, fmt.Sprintf("%q has capitals, and matches only with that case", entry.Is), "Set case_insensitive: true if any case is meant.")
			}
		}
	}
	if file.listsOnly() && p.fallback.decision == pb.DecisionAllow && p.tools.allow == nil && p.tools.deny == nil && !p.tools.strict {
		c.Warn(file.Tools.At, "tools allows and denies nothing, so every tool is allowed", "List the tools that are needed under tools.allow.")
	}
	for _, scheme := range file.Resources.AllowSchemes {
		if p.resources.allow == nil && slices.Contains([]string{"http", "https", "smtp", "imap", "mailto", "*"}, strings.ToLower(scheme.Is)) {
			c.Warn(scheme.At, fmt.Sprintf("the scheme %q lets resources reach any host", scheme.Is), "Narrow it with resources.allow.")
		}
	}
}
