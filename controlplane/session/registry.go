// Package session groups the connections of one client process, and holds what
// they share: labels, cleared destinations and grants.
package session

import (
	"log/slog"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/agentgate-mcp/agentgate/controlplane/statefile"
	"github.com/agentgate-mcp/agentgate/internal/home"
	"github.com/agentgate-mcp/agentgate/internal/process"
	pb "github.com/agentgate-mcp/agentgate/proto/agentgate/v1"
)

// Changes that only refresh the file, such as a renewed label, are saved this late.
const saveDelay = 200 * time.Millisecond

// Registry holds every session, and keeps them across restarts.
type Registry struct {
	path    string
	changed func()
	now     func() time.Time

	mu       sync.Mutex // guards every session too
	sessions map[string]*Session
	due      *time.Timer // set while a save is pending

	saving sync.Mutex
	closed bool
}

// Open reads a home's sessions. changed is called when what List returns changes.
func Open(dir home.Dir, changed func()) (*Registry, error) {
	r := &Registry{path: dir.Join("sessions.json"), changed: changed, now: time.Now, sessions: map[string]*Session{}}
	stored, err := statefile.Load[map[string]persistent](r.path)
	for id, state := range stored {
		r.sessions[id] = r.newSession(id, state)
	}
	r.forgetEnded()
	return r, err
}

// Close saves the sessions as they are, with the connections that are about to break.
func (r *Registry) Close() {
	r.save()
	r.saving.Lock()
	defer r.saving.Unlock()
	r.closed = true
}

// Member is one connection of a session.
type Member struct {
	// Process lives as long as the connection does: the shim, or else the client.
	Process process.Info `json:"process"`
	Agent   string       `json:"agent"`
	Server  string       `json:"server"`
}

// Join adds a connection to its client's session. A client that could not be
// identified has no PID, and gets a session of its own.
func (r *Registry) Join(client process.Info, connection string, member Member) *Session {
	id := client.ID()
	if client.PID == 0 {
		id = "connection-" + connection
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	s := r.sessions[id]
	if s == nil {
		r.forgetEnded()
		s = r.newSession(id, persistent{Client: client})
		r.sessions[id] = s
	}
	if s.state.Members[connection] != member {
		s.state.Members[connection] = member
		r.saveSoon()
		r.changed()
	}
	return s
}

// Find returns a session by its id, or nil.
func (r *Registry) Find(id string) *Session {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.sessions[id]
}

// List describes the sessions whose clients still run.
func (r *Registry) List() []*pb.Session {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.forgetEnded()
	var list []*pb.Session
	for _, id := range slices.Sorted(maps.Keys(r.sessions)) {
		if view := r.sessions[id].describe(); len(view.Servers)+len(view.Labels)+len(view.Grants) > 0 {
			list = append(list, view)
		}
	}
	return list
}

// ClientAbove returns the connected client that a process descends from, if any.
func (r *Registry) ClientAbove(pid int) (process.Info, bool) {
	lineage := slices.Collect(process.Lineage(pid))
	r.mu.Lock()
	defer r.mu.Unlock()
	r.forgetEnded()
	for _, ancestor := range lineage {
		if s := r.sessions[ancestor.ID()]; s != nil && len(s.state.Members) > 0 {
			return ancestor, true
		}
	}
	return process.Info{}, false
}

// ClientOf returns the process that started a shim or a hook. A shell that was
// only told to run it does not count.
func ClientOf(pid int) process.Info {
	for ancestor := range process.Lineage(pid) {
		if ancestor.PID != pid && !isLauncher(ancestor) {
			return ancestor
		}
	}
	return process.Info{}
}

func isLauncher(info process.Info) bool {
	switch strings.TrimSuffix(strings.ToLower(info.Name), ".exe") {
	case "disclaimer": // Claude Desktop on macOS
		return true
	case "sh", "bash", "dash", "zsh", "fish", "ksh", "ash", "cmd", "pwsh", "powershell":
		return slices.ContainsFunc(process.Args(info.PID), func(arg string) bool {
			return slices.Contains([]string{"-c", "-lc", "-ic", "/c", "/C", "-Command"}, arg)
		})
	}
	return false
}

func (r *Registry) forgetEnded() {
	maps.DeleteFunc(r.sessions, func(_ string, s *Session) bool {
		maps.DeleteFunc(s.state.Members, func(_ string, m Member) bool { return !m.Process.Alive() })
		return len(s.state.Members) == 0 && !s.state.Client.Alive()
	})
}

func (r *Registry) saveSoon() {
	if r.due == nil {
		r.due = time.AfterFunc(saveDelay, r.save)
	}
}

func (r *Registry) save() {
	r.saving.Lock()
	defer r.saving.Unlock()
	r.mu.Lock()
	if r.due != nil {
		r.due.Stop()
		r.due = nil
	}
	stored := make(map[string]persistent, len(r.sessions))
	for id, s := range r.sessions {
		stored[id] = persistent{s.state.Client, maps.Clone(s.state.Members), maps.Clone(s.state.Labels)}
	}
	r.mu.Unlock()
	if r.closed {
		return
	}
	if err := statefile.Save(r.path, stored); err != nil {
		slog.Error("cannot save the sessions", "cause", err)
	}
}
