package session

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/agentgate-mcp/agentgate/controlplane/facts"
	"github.com/agentgate-mcp/agentgate/controlplane/facts/paths"
	pb "github.com/agentgate-mcp/agentgate/proto/agentgate/v1"
)

// Likeness is what makes calls alike: a grant for one covers another whose
// every part it holds.
type Likeness struct {
	server, action string
	// Each of these is sorted.
	places, rules, risk []string
}

// localGit is the everyday subcommands that neither reach a remote nor throw
// work away. A person who allows one of them for a session means them all.
var localGit = []string{"add", "blame", "branch", "commit", "diff", "log", "ls-files", "rev-parse", "show", "status", "switch"}

// LikenessOf describes a call of one server's tool (the action) that these rules
// held. It returns nil if the call cannot be read well enough to have likes.
func LikenessOf(server, action string, found *pb.Facts, rules []string) *Likeness {
	var places []string
	for _, target := range found.GetTargets() {
		switch {
		case target.GetOperand():
		case target.GetOpaque():
			return nil
		case target.GetKind() == pb.TargetPath:
			for _, path := range facts.Resolved(target) {
				places = append(places, pathPlace(path, target))
			}
		case target.GetKind() == pb.TargetHost:
			places = append(places, "host "+target.GetValue())
		default:
			prefix := facts.CommandPrefix(target)
			if prefix == "" {
				return nil
			}
			places = append(places, commandPlace(prefix))
		}
	}
	return &Likeness{server, action, sorted(places), sorted(rules), sorted(found.GetRisk())}
}

func pathPlace(path string, target *pb.Target) string {
	// A tool that moves or deletes takes any path for a folder, and is mostly given files.
	if target.GetFolder() && (target.GetRemote() || paths.IsFolder(path)) {
		return "the folder " + path
	}
	return "files directly in " + filepath.Dir(path)
}

func commandPlace(prefix string) string {
	if subcommand, ok := strings.CutPrefix(prefix, "git "); ok && slices.Contains(localGit, subcommand) {
		prefix = "git " + strings.Join(localGit, "|")
	}
	return fmt.Sprintf("commands that start with `%s`", prefix)
}

func sorted(words []string) []string { return slices.Compact(slices.Sorted(slices.Values(words))) }

// Describe says exactly what a grant would allow.
func (l *Likeness) Describe(serverName string) string {
	places := "with any arguments that name no path, command or host"
	if len(l.places) > 0 {
		places = "for " + strings.Join(l.places, " and ")
	}
	return fmt.Sprintf("%s on %s, %s, with no risk beyond %s, until the client exits", l.action, serverName, places, strings.Join(l.risk, ", "))
}

// Grant lets like calls through until the client exits.
type Grant struct {
	// ID is that of the approval that made it.
	ID          string
	Description string

	covers  *Likeness
	created time.Time
}

// Grant allows the calls that are like this one.
func (s *Session) Grant(id, description string, covers *Likeness) {
	s.edit(func() { s.grants = append(s.grants, &Grant{id, description, covers, s.registry.now()}) })
}

// Granted returns the id of a grant that covers a call, or "". The call's places
// may come from several grants, as in `git add . && npm test`.
func (s *Session) Granted(call *Likeness) (id string) {
	if call == nil {
		return ""
	}
	s.registry.mu.Lock()
	defer s.registry.mu.Unlock()
	missing := slices.Clone(call.places)
	for _, grant := range s.grants {
		g := grant.covers
		if g.server != call.server || g.action != call.action || !holdsAll(g.rules, call.rules) || !holdsAll(g.risk, call.risk) ||
			len(call.places) == 0 && len(g.places) > 0 {
			continue
		}
		if missing = slices.DeleteFunc(missing, func(place string) bool { return holds(g.places, place) }); len(missing) == 0 {
			return grant.ID
		}
	}
	return ""
}

func holds(sorted []string, word string) bool {
	_, found := slices.BinarySearch(sorted, word)
	return found
}

func holdsAll(sorted, words []string) bool {
	return !slices.ContainsFunc(words, func(word string) bool { return !holds(sorted, word) })
}

// Revoke ends a grant, and returns it with its session's id; nil if there is none.
func (r *Registry) Revoke(id string) (grant *Grant, session string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, s := range r.sessions {
		if i := slices.IndexFunc(s.grants, func(g *Grant) bool { return g.ID == id }); i >= 0 {
			grant, s.grants = s.grants[i], slices.Delete(slices.Clone(s.grants), i, i+1)
			r.changed()
			return grant, s.ID
		}
	}
	return nil, ""
}
