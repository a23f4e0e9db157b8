// Package pins remembers each tool's definition as it was first seen or last
// trusted, so that a server cannot change what the model reads unnoticed.
package pins

import (
	"cmp"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/agentgate-mcp/agentgate/controlplane/audit"
	"github.com/agentgate-mcp/agentgate/controlplane/statefile"
	"github.com/agentgate-mcp/agentgate/internal/home"
)

// Store holds the pins of every server, one file for each.
type Store struct {
	dir     home.Dir
	log     *audit.Log
	changed func()

	mu      sync.Mutex
	servers map[string]*Server
	listed  bool // every file has been read
}

// NewStore reads nothing yet. changed is called when a tool's state changes.
func NewStore(dir home.Dir, log *audit.Log, changed func()) *Store {
	return &Store{dir: dir, log: log, changed: changed, servers: map[string]*Server{}}
}

// Open returns the pins of the server with this identity, now seen under this name.
func (s *Store) Open(identity, name string) (*Server, error) {
	s.mu.Lock()
	server, err := s.load(digest([]byte(identity))[:12])
	s.mu.Unlock()
	if err != nil {
		return nil, err
	}
	server.mu.Lock()
	defer server.mu.Unlock()
	server.state.Identity, server.state.Name = identity, name
	return server, nil
}

// Servers returns every server that has listed its tools, by name.
func (s *Store) Servers() ([]*Server, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	var failure error
	if !s.listed {
		entries, _ := os.ReadDir(s.dir.Join("pins")) // there is no folder before the first pin
		for _, entry := range entries {
			if id, ok := strings.CutSuffix(entry.Name(), ".json"); ok {
				_, err := s.load(id)
				failure = cmp.Or(failure, err)
			}
		}
		s.listed = failure == nil
	}
	servers := slices.DeleteFunc(slices.Collect(maps.Values(s.servers)), func(server *Server) bool { return !server.HasPins() })
	slices.SortFunc(servers, func(a, b *Server) int { return cmp.Or(cmp.Compare(a.Name(), b.Name()), cmp.Compare(a.ID, b.ID)) })
	return servers, failure
}

func (s *Store) load(id string) (*Server, error) {
	if server := s.servers[id]; server != nil {
		return server, nil
	}
	server := &Server{ID: id, store: s, path: s.dir.Join("pins", id+".json")}
	var err error
	if server.state, err = statefile.Load[serverState](server.path); err != nil {
		return nil, err
	}
	s.servers[id] = server
	return server, nil
}
