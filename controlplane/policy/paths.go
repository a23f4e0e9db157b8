package policy

import (
	"fmt"
	"path"
	"slices"
	"strings"
	"sync"

	"golang.org/x/text/unicode/norm"

	"github.com/agentgate-mcp/agentgate/controlplane/facts"
	"github.com/agentgate-mcp/agentgate/controlplane/facts/paths"
	"github.com/agentgate-mcp/agentgate/controlplane/policy/glob"
	"github.com/agentgate-mcp/agentgate/internal/document"
	pb "github.com/agentgate-mcp/agentgate/proto/agentgate/v1"
)

const (
	projectVariable = "PROJECT_ROOT"
	homeVariable    = "HOME"
)

// A pathPattern is one alternative of a paths entry, before it is bound to a place.
type pathPattern struct {
	written  string
	negated  bool
	variable string // that it starts with, if any
	body     string
}

func variableIn(pattern string) (name string, found bool) {
	_, after, found := strings.Cut(pattern, "${")
	name, _, _ = strings.Cut(after, "}")
	return name, found
}

func (c *compiler) unsetVariable(entry text, name string) {
	c.Error(entry.At, fmt.Sprintf("the variable ${%.80s} is not set", name), document.Suggest(name, []string{projectVariable, homeVariable}))
}

// cutVariable splits off a leading ~, ${HOME} or ${PROJECT_ROOT}.
func cutVariable(body string) (variable, rest string) {
	for _, start := range [...][2]string{{"~", homeVariable}, {"${HOME}", homeVariable}, {"${PROJECT_ROOT}", projectVariable}} {
		if paths.Within(body, start[0]) {
			return start[1], body[len(start[0]):]
		}
	}
	return "", body
}

// variableOf is cutVariable, with an error for any other variable.
func (c *compiler) variableOf(entry text, body string) (variable, rest string) {
	variable, rest = cutVariable(body)
	switch name, found := variableIn(rest); {
	case found && (name == projectVariable || name == homeVariable):
		c.Error(entry.At, fmt.Sprintf("${%s} can only be the first folder of a path", name), fmt.Sprintf(`Write it as "${%s}/...".`, name))
	case found:
		c.unsetVariable(entry, name)
	case strings.HasPrefix(rest, "$"):
		name, _, _ = strings.Cut(rest[1:], "/")
		c.Error(entry.At, fmt.Sprintf("$%.80s is not a variable", name), `Write ${PROJECT_ROOT} or ${HOME}, or \$ for a dollar sign.`)
	}
	return variable, rest
}

func (c *compiler) paths(entries []text) []pathPattern {
	var patterns []pathPattern
	for _, entry := range entries {
		body, negated := strings.CutPrefix(entry.Is, "!")
		variable, rest := c.variableOf(entry, body)
		if len(rest) > 2 && rest[1:3] == `:\` {
			c.Error(entry.At, fmt.Sprintf("in %q, a backslash escapes the next character", entry.Is), "Separate folders with /, also on Windows.")
		}
		if variable != "" {
			rest = "." + rest
		}
		for _, alternative := range c.alternatives(entry, rest) {
			p := pathPattern{written: entry.Is, negated: negated, variable: variable, body: alternative}
			if variable == "" {
				p.variable, p.body = cutVariable(alternative)
			}
			if _, wild := glob.CutLiteral(p.body); strings.Contains(wild+"/", "/../") {
				c.Error(entry.At, fmt.Sprintf("%q has .. after a wildcard, so it matches no path", entry.Is), "Paths are matched with each .. resolved; leave it out.")
			}
			if strings.HasSuffix(p.body, "/") {
				p.body += "**"
			}
			patterns = append(patterns, p)
		}
	}
	return patterns
}

// A pathGlob is a pathPattern with its start made absolute.
type pathGlob struct {
	pattern
	folder string // its leading literal names
	rest   string
	reach  reach
}

// reach says which paths a pattern is about.
type reach uint8

const (
	everywhere reach = iota
	localOnly        // it was made from this machine's folders
	remoteOnly       // it is relative to the top of a remote service
)

// A pathSet is a paths condition in one place.
type pathSet struct {
	some, not []pathGlob
	subtracts string // the first entry, if all start with "!"
	lacksRoot bool   // it needs ${PROJECT_ROOT}, and there is none
	folded    func() *pathSet
}

// A binder looks each folder up once.
type binder struct {
	place    *facts.Place
	resolved map[string]string
}

func newBinder(place *facts.Place) *binder { return &binder{place, map[string]string{}} }

func (b *binder) value(variable string) string {
	if variable == homeVariable {
		return b.place.Home
	}
	return b.place.ProjectRoot
}

func (b *binder) bind(patterns []pathPattern, tightens bool) *pathSet {
	if len(patterns) == 0 {
		return nil
	}
	set := new(pathSet)
	if !slices.ContainsFunc(patterns, func(p pathPattern) bool { return !p.negated }) {
		set.subtracts = patterns[0].written
	}
	for _, p := range patterns {
		globs := b.globs(p, tightens != p.negated, &set.lacksRoot)
		if p.negated {
			set.not = append(set.not, globs...)
		} else {
			set.some = append(set.some, globs...)
		}
	}
	set.folded = sync.OnceValue(func() *pathSet {
		return &pathSet{some: foldAll(set.some), not: foldAll(set.not), subtracts: set.subtracts}
	})
	return set
}

func newPathGlob(written, folder, rest string, reach reach) pathGlob {
	whole := glob.Escape(folder) + rest
	if folder == "/" && rest != "" {
		whole = rest
	}
	return pathGlob{pattern{glob.Compile(whole, glob.Path), written}, folder, rest, reach}
}

func foldAll(globs []pathGlob) []pathGlob {
	folded := make([]pathGlob, len(globs))
	for i, g := range globs {
		folded[i] = newPathGlob(g.written, paths.Fold(g.folder), paths.Fold(g.rest), g.reach)
	}
	return folded
}

// globs gives a pattern's meanings. A wide one is used to refuse, so a relative
// pattern matches at any depth; otherwise it starts at the project's root.
func (b *binder) globs(p pathPattern, wide bool, lacksRoot *bool) []pathGlob {
	relative := p.variable == "" && !paths.IsAbs(p.body)
	switch body := path.Clean(p.body); {
	case relative && paths.Within(p.body, "**"):
		return b.spellings(p.written, "", body, everywhere, wide)
	case relative && !strings.HasPrefix(p.body+"/", "./") && !strings.HasPrefix(body, "..") && (wide || p.negated && !strings.Contains(body, "/")):
		return b.spellings(p.written, "", "**/"+body, everywhere, wide)
	case !relative && p.variable == "":
		folder, rest := glob.CutLiteral(body)
		return b.spellings(p.written, paths.Clean(folder+"/"), rest, everywhere, wide)
	}
	var globs []pathGlob
	if relative {
		globs = append(globs, newPathGlob(p.written, "", path.Clean(p.body), remoteOnly))
	}
	base := b.value(p.variable)
	if base == "" {
		*lacksRoot = *lacksRoot || p.variable != homeVariable
		return globs
	}
	folder, rest := glob.CutLiteral("./" + path.Clean("./"+p.body))
	return append(globs, b.spellings(p.written, paths.Clean(paths.Join(base, folder)), rest, localOnly, wide)...)
}

// spellings adds where the literal folder really leads, and other Unicode forms.
func (b *binder) spellings(written, folder, rest string, reach reach, wide bool) []pathGlob {
	globs := []pathGlob{newPathGlob(written, folder, rest, reach)}
	if folder != "" {
		resolved, known := b.resolved[folder]
		if !known {
			resolved = paths.Resolve(folder).Path
			b.resolved[folder] = resolved
		}
		if resolved != folder {
			globs = append(globs, newPathGlob(written, resolved, rest, localOnly))
		}
	}
	for _, form := range []norm.Form{norm.NFC, norm.NFD} {
		if wide && !form.IsNormalString(folder+rest) {
			globs = append(globs, newPathGlob(written, form.String(folder), form.String(rest), reach))
		}
	}
	return globs
}

// firstPath finds a pattern for a path. Narrowly, this machine's folders say nothing about a remote one.
func firstPath(globs []pathGlob, form string, remote, wide bool) (written string, found bool) {
	for i := range globs {
		g := &globs[i]
		if (remote && (wide || g.reach != localOnly) || !remote && g.reach != remoteOnly) && g.Match(form) {
			return g.written, true
		}
	}
	return "", false
}

func (s *pathSet) match(target *pb.Target, tightens bool) (written string, found bool) {
	fold := func(form string) string { return form }
	if target.Folded {
		s, fold = s.folded(), paths.Fold
	}
	for form := range formsOf(target) {
		if tightens {
			if written, found = s.catches(fold(form), target); found {
				return written, true
			}
		} else if s.excludes(fold(form), target) {
			return "", false
		}
	}
	if tightens || target.Opaque {
		return "", false
	}
	if s.subtracts != "" {
		return s.subtracts, true
	}
	if len(target.Resolved) == 0 {
		return firstPath(s.some, fold(target.Value), target.Remote, false)
	}
	for _, form := range target.Resolved {
		if written, found = firstPath(s.some, fold(form), target.Remote, false); !found {
			break
		}
	}
	return written, found
}

// catches tests one form for a rule that denies or asks.
func (s *pathSet) catches(form string, target *pb.Target) (written string, found bool) {
	spared := func(form string) bool {
		_, excluded := firstPath(s.not, form, target.Remote, false)
		return excluded && !target.Opaque
	}
	if written, found = s.subtracts, s.subtracts != ""; !found {
		written, found = firstPath(s.some, form, target.Remote, true)
	}
	if found && !spared(form) {
		return written, true
	}
	for i := 0; target.Folder && i < len(s.some); i++ {
		if g := &s.some[i]; paths.Within(g.folder, form) && !spared(g.folder) && (!target.Remote || g.reach != localOnly) {
			return g.written, true
		}
	}
	return "", false
}

// excludes tests one form against the exceptions of a rule that allows.
func (s *pathSet) excludes(form string, target *pb.Target) bool {
	_, excluded := firstPath(s.not, form, target.Remote, true)
	return excluded || target.Folder && slices.ContainsFunc(s.not, func(g pathGlob) bool { return paths.Within(g.folder, form) })
}

func formsOf(target *pb.Target) func(yield func(string) bool) {
	return func(yield func(string) bool) {
		if !yield(target.Value) {
			return
		}
		for _, forms := range [...][]string{target.Resolved, target.Forms} {
			for _, form := range forms {
				if !yield(form) {
					return
				}
			}
		}
	}
}
