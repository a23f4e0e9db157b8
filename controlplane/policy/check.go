package policy

import (
	"fmt"
	"os"
	"slices"

	"github.com/agentgate-mcp/agentgate/controlplane/facts"
	pb "github.com/agentgate-mcp/agentgate/proto/agentgate/v1"
)

// Check is Parse, with the warnings that take a look at this machine's files.
func Check(source []byte, place *facts.Place) (*Policy, []*pb.Problem) {
	p, problems := Parse(source)
	if p == nil {
		return nil, problems
	}
	var c compiler
	b := newBinder(place)
	for _, r := range p.rules {
		if r.tightens() {
			c.lintBareFolders(r, b)
		}
	}
	return p, byPosition(append(problems, c.List...))
}

// lintBareFolders warns where a rule stops a folder's own path and leaves its files open.
func (c *compiler) lintBareFolders(r *rule, b *binder) {
	var globs []pathGlob
	whole := map[string]bool{}
	for _, p := range r.paths {
		if p.negated {
			continue
		}
		// As an allow rule would read it, so that a bare name is sought in the project.
		for _, g := range b.globs(p, false, new(bool)) {
			if g.rest != "" {
				whole[g.folder] = true
			} else if g.reach != remoteOnly {
				globs = append(globs, g)
			}
		}
	}
	// These are named by themselves to keep them from being deleted or moved.
	tops := []string{"/", b.place.Home, b.place.ProjectRoot}
	bare := map[string]bool{}
	for _, g := range globs {
		if whole[g.folder] || slices.Contains(tops, g.folder) {
			continue
		}
		if info, err := os.Stat(g.folder); err == nil && info.IsDir() {
			bare[g.written] = true
		}
	}
	for _, entry := range r.spec.Paths {
		if bare[entry.Is] {
			c.Warn(entry.At, fmt.Sprintf("%q is a folder, and the rule %q does not cover the files in it", entry.Is, r.id), fmt.Sprintf("Write %q.", entry.Is+"/**"))
		}
	}
}
