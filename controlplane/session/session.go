package session

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/agentgate-mcp/agentgate/internal/process"
	pb "github.com/agentgate-mcp/agentgate/proto/agentgate/v1"
)

// LabelLifetime is how long a label lasts unless a call renews it. Some clients
// keep one process for days.
const LabelLifetime = 30 * time.Minute

// A renewal is saved only when the file has fallen this far behind.
const renewalLag = time.Minute

// Cause is the call that set a label.
type Cause struct {
	EventID uint64 `json:"event_id"`
	Server  string `json:"server"`
	Tool    string `json:"tool"`
	Target  string `json:"target"`
}

type label struct {
	Cause Cause     `json:"cause"`
	Set   time.Time `json:"set"`
	saved time.Time
}

// persistent is what survives a restart. Grants and cleared destinations only
// loosen, so they do not.
type persistent struct {
	Client  process.Info      `json:"client"`
	Members map[string]Member `json:"members"`
	Labels  map[string]label  `json:"labels"`
}

// Session is every connection of one client process.
type Session struct {
	ID string

	registry *Registry
	state    persistent
	cleared  map[string]bool
	grants   []*Grant
}

func (r *Registry) newSession(id string, state persistent) *Session {
	s := &Session{ID: id, registry: r, cleared: map[string]bool{}}
	s.state = persistent{state.Client, map[string]Member{}, map[string]label{}}
	maps.Copy(s.state.Members, state.Members)
	maps.Copy(s.state.Labels, state.Labels)
	return s
}

// edit changes the session under the registry's lock, and tells watchers.
func (s *Session) edit(change func()) {
	s.registry.mu.Lock()
	change()
	s.registry.saveSoon()
	s.registry.mu.Unlock()
	s.registry.changed()
}

// Leave takes a connection out of the session.
func (s *Session) Leave(connection string) {
	s.edit(func() { delete(s.state.Members, connection) })
}

// Labels returns the labels that have not faded, sorted.
func (s *Session) Labels() []string {
	s.registry.mu.Lock()
	defer s.registry.mu.Unlock()
	return s.labels()
}

func (s *Session) labels() []string {
	var names []string
	now := s.registry.now()
	for name, l := range s.state.Labels {
		if now.Sub(l.Set) < LabelLifetime {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// Label sets or renews labels. A new one is on disk when Label returns, and
// makes every destination worth asking about again.
func (s *Session) Label(names []string, cause Cause) {
	r, gained := s.registry, false
	r.mu.Lock()
	now := r.now().Round(0) // the wall clock, which goes on while a laptop sleeps
	for _, name := range names {
		l := s.state.Labels[name]
		gained = gained || now.Sub(l.Set) >= LabelLifetime
		if now.Sub(l.saved) >= renewalLag {
			l.saved = now
			r.saveSoon()
		}
		s.state.Labels[name] = label{cause, now, l.saved}
	}
	if gained {
		clear(s.cleared)
	}
	r.mu.Unlock()
	if gained {
		r.save()
		r.changed()
	}
}

// Unlabel drops one label.
func (s *Session) Unlabel(name string) {
	s.edit(func() { delete(s.state.Labels, name) })
}

// Reset drops every label, cleared destination and grant.
func (s *Session) Reset() {
	s.edit(func() {
		clear(s.state.Labels)
		clear(s.cleared)
		s.grants = nil
	})
}

// Clear notes that a person has let a guarded call go to these destinations.
func (s *Session) Clear(destinations []string) {
	s.edit(func() {
		for _, destination := range destinations {
			s.cleared[destination] = true
		}
	})
}

// Cleared reports whether a person has cleared a destination under the present labels.
func (s *Session) Cleared(destination string) bool {
	s.registry.mu.Lock()
	defer s.registry.mu.Unlock()
	return s.cleared[destination]
}

// Story returns the calls that set the session's labels, in order.
func (s *Session) Story() []*pb.SessionLabel {
	s.registry.mu.Lock()
	defer s.registry.mu.Unlock()
	return s.story()
}

func (s *Session) story() []*pb.SessionLabel {
	var story []*pb.SessionLabel
	for _, name := range s.labels() {
		l := s.state.Labels[name]
		story = append(story, &pb.SessionLabel{
			Label: name, EventId: l.Cause.EventID, Server: l.Cause.Server, Tool: l.Cause.Tool, Target: l.Cause.Target,
			Time: pb.FormatTime(l.Set), Fades: pb.FormatTime(l.Set.Add(LabelLifetime)),
		})
	}
	slices.SortStableFunc(story, func(a, b *pb.SessionLabel) int { return cmp.Compare(a.Time, b.Time) })
	return story
}

func (s *Session) describe() *pb.Session {
	view := &pb.Session{Id: s.ID, Pid: int32(s.state.Client.PID), Program: s.state.Client.Name, Labels: s.story()}
	for _, member := range s.state.Members {
		view.Agent = max(view.Agent, member.Agent)
		view.Servers = append(view.Servers, member.Server)
	}
	slices.Sort(view.Servers)
	view.Servers = slices.Compact(view.Servers)
	for _, grant := range s.grants {
		view.Grants = append(view.Grants, &pb.Grant{Id: grant.ID, Description: grant.Description, Created: pb.FormatTime(grant.created)})
	}
	return view
}
