package gate

import (
	"path/filepath"
	"slices"
	"sync"

	"github.com/agentgate-mcp/agentgate/controlplane/policy"
	"github.com/agentgate-mcp/agentgate/internal/clients"
	"github.com/agentgate-mcp/agentgate/internal/home"
	"github.com/agentgate-mcp/agentgate/internal/launch"
	"github.com/agentgate-mcp/agentgate/internal/process"
)

// guard knows the files that no call may change: the running programs, and
// whatever has steered any relay since the daemon started.
type guard struct {
	home home.Dir

	mu     sync.RWMutex
	files  []string
	byUser map[string]*policy.Protected // by the user's home, which relays may disagree on
}

func newGuard(dir home.Dir) *guard {
	g := &guard{home: dir, byUser: map[string]*policy.Protected{}}
	for _, name := range []string{"agentgate", "agentgated", "agentctl"} {
		if path, err := launch.Sibling(name); err == nil {
			g.files = append(g.files, path)
		}
	}
	return g
}

// add protects more files. Empty names are ignored.
func (g *guard) add(files ...string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, file := range files {
		if file != "" && !slices.Contains(g.files, file) {
			g.files = append(g.files, file)
			clear(g.byUser)
		}
	}
}

// refresh looks at the disk again at the next call: a protected link may lead elsewhere now.
func (g *guard) refresh() {
	g.mu.Lock()
	defer g.mu.Unlock()
	clear(g.byUser)
}

func (g *guard) protected(userHome string) *policy.Protected {
	g.mu.RLock()
	protected := g.byUser[userHome]
	g.mu.RUnlock()
	if protected != nil {
		return protected
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	protected = policy.Protect(policy.Protection{
		Home: string(g.home), UserHome: userHome, Files: slices.Clone(g.files), ClientConfigs: clients.Local(userHome).Guarded(),
	})
	g.byUser[userHome] = protected
	return protected
}

// programOf returns the path by which a relay was started, if that is absolute.
func programOf(pid int) string {
	if args := process.Args(pid); len(args) > 0 && filepath.IsAbs(args[0]) {
		return args[0]
	}
	return ""
}
