package proxy

import (
	"context"
	"errors"
	"maps"
	"net/url"
	"slices"
	"sync"
	"time"

	"github.com/agentgate-mcp/agentgate/dataplane/relay"
	"github.com/agentgate-mcp/agentgate/internal/process"
)

// A session that is forgotten is taken up again by its next request, so these
// limits cost a client only its notices of changed lists, and replies it never fetched.
const (
	// MaxSessions is how many sessions a route keeps before it forgets idle ones.
	MaxSessions = 4096
	// SessionIdleLimit is how long a session lasts with no request open.
	SessionIdleLimit = time.Hour
	// Another process may carry on the session of one that has ended, as scripts do.
	orphanIdleLimit = time.Minute
)

var errSessionOver = errors.New("the session has ended")

// A client is one process's dealings with one route.
type client struct {
	route    *route
	process  process.Info // zero if it could not be identified
	conn     *relay.Connection
	greeting sync.Once
	unclosed sync.WaitGroup // its sessions' exchanges

	// Guarded by route.mu.
	sessions map[*session]struct{}
	visits   int
}

// A sessionKey is either the server's Mcp-Session-Id or, for HTTP+SSE, the proxy's own name for a stream.
type sessionKey struct {
	id       string
	isStream bool
}

// A session is an exchange of the relay. One with no key lasts as long as its requests.
type session struct {
	*client
	exchange *relay.Exchange
	ctx      context.Context
	cancel   context.CancelCauseFunc
	settled  chan struct{} // closed when it has ended, and all its calls are answered

	// Guarded by route.mu.
	key       sessionKey
	open      int // HTTP requests
	unsettled int // POSTs, which can outlast their HTTP requests
	idleSince time.Time
	streams   []*outlet // of its open GETs
	endpoint  *url.URL  // where an HTTP+SSE server takes messages
	replies   *outlet   // and where their replies go
}

// enter returns the client for a request, and its session if the key names one.
// The caller must call leave.
func (r *route) enter(peer process.Info, key sessionKey) (*client, *session, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.closed != nil {
		return nil, nil, r.closed
	}
	s := r.sessions[key]
	if s == nil && key.isStream {
		return nil, nil, errSessionOver
	}
	if s == nil && key.id != "" {
		s = r.clientFor(peer).newSession()
		s.name(key)
	}
	if s == nil {
		c := r.clientFor(peer)
		c.visits++
		return c, nil, nil
	}
	s.visits++
	s.open++
	return s.client, s, nil
}

func (r *route) clientFor(peer process.Info) *client {
	c := r.clients[keyOf(peer)]
	if c == nil {
		c = &client{route: r, process: peer, conn: r.connect(peer.PID), sessions: map[*session]struct{}{}}
		r.clients[keyOf(peer)] = c
	}
	return c
}

// join finds a session for a request that names none: that of the call which it
// cancels or answers, if there is one, or else a new one. It returns nil if the route has closed.
func (c *client) join(sequel *relay.Parsed) *session {
	c.route.mu.Lock()
	defer c.route.mu.Unlock()
	if c.route.closed != nil {
		return nil
	}
	if sequel != nil {
		for s := range c.sessions {
			if s.key.id == "" && s.exchange.Expects(*sequel) {
				s.open++
				return s
			}
		}
	}
	s := c.newSession()
	s.open++
	return s
}

func (c *client) leave(s *session) {
	c.route.mu.Lock()
	defer c.route.mu.Unlock()
	c.visits--
	if s != nil {
		s.open--
		s.idleSince = time.Now()
		s.closeIfSpent()
	}
}

// newSession needs route.mu, as do name, closeIfSpent and the methods named close.
func (c *client) newSession() *session {
	s := &session{client: c, settled: make(chan struct{})}
	s.ctx, s.cancel = context.WithCancelCause(context.Background())
	s.exchange = c.conn.NewExchange(s.notify)
	c.sessions[s] = struct{}{}
	c.unclosed.Add(1)
	return s
}

// name gives the session a key, or with the zero key takes its own away.
func (s *session) name(key sessionKey) {
	if s.route.sessions[s.key] == s {
		delete(s.route.sessions, s.key)
	}
	if s.key = key; key.id != "" && s.ctx.Err() == nil {
		s.route.sessions[key] = s
	}
}

// adopt makes this the session that the server has just named.
func (s *session) adopt(id string) {
	s.route.mu.Lock()
	defer s.route.mu.Unlock()
	s.name(sessionKey{id: id})
}

// forget drops a session that the server does not know, unless something still goes on in it.
func (s *session) forget() {
	s.route.mu.Lock()
	defer s.route.mu.Unlock()
	if s.open == 1 && s.unsettled <= 1 {
		s.name(sessionKey{})
	}
}

// count adds to the number of unsettled POSTs.
func (s *session) count(posts int) {
	s.route.mu.Lock()
	defer s.route.mu.Unlock()
	s.unsettled += posts
	s.closeIfSpent()
}

func (s *session) closeIfSpent() {
	if s.key.id == "" && s.open+s.unsettled == 0 {
		s.close(errSessionOver)
	}
}

// end answers the session's open calls with the cause, and waits until that is done.
func (s *session) end(cause error) {
	s.route.mu.Lock()
	s.close(cause)
	s.route.mu.Unlock()
	<-s.settled
}

func (s *session) close(cause error) {
	if s.ctx.Err() != nil {
		return
	}
	s.cancel(cause)
	s.name(sessionKey{})
	delete(s.sessions, s)
	go func() {
		s.exchange.Close()
		close(s.settled)
		s.unclosed.Done()
	}()
}

func (c *client) close(cause error) {
	for s := range c.sessions {
		s.close(cause)
	}
	delete(c.route.clients, keyOf(c.process))
	c.route.proxy.closing.Go(func() {
		c.unclosed.Wait()
		c.conn.Close()
	})
}

// watch has the relay's own notices sent to a GET stream, until stop is called.
func (s *session) watch(stream *outlet) (stop func()) {
	s.route.mu.Lock()
	defer s.route.mu.Unlock()
	s.streams = append(s.streams, stream)
	return func() {
		s.route.mu.Lock()
		defer s.route.mu.Unlock()
		s.streams = slices.DeleteFunc(s.streams, func(o *outlet) bool { return o == stream })
	}
}

func (s *session) notify(m relay.Message) {
	s.route.mu.Lock()
	defer s.route.mu.Unlock()
	if len(s.streams) > 0 {
		s.streams[0].send(m)
	}
}

// sweep lets go of idle sessions, and of clients that have ended.
func (r *route) sweep(now time.Time) {
	r.mu.Lock()
	clients := slices.Collect(maps.Values(r.clients))
	r.mu.Unlock()
	ended := map[*client]bool{}
	for _, c := range clients {
		ended[c] = c.process.PID != 0 && !c.process.Alive()
	}

	r.mu.Lock()
	defer r.mu.Unlock()
	var idle []*session
	for _, c := range r.clients {
		for s := range c.sessions {
			switch rested := now.Sub(s.idleSince); {
			case s.open > 0:
			case rested > SessionIdleLimit, ended[c] && rested > orphanIdleLimit:
				s.close(errSessionOver)
			case s.unsettled == 0 && len(r.sessions) > MaxSessions:
				idle = append(idle, s)
			}
		}
		if ended[c] && c.visits+len(c.sessions) == 0 {
			c.close(errSessionOver)
		}
	}
	slices.SortFunc(idle, func(a, b *session) int { return a.idleSince.Compare(b.idleSince) })
	for _, s := range idle {
		if len(r.sessions) > MaxSessions {
			s.close(errSessionOver)
		}
	}
}
