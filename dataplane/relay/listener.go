package relay

import (
	"slices"

	pb "github.com/agentgate-mcp/agentgate/proto/agentgate/v1"
)

// A listener is a client that is to be told when the policy changes a list.
type listener struct {
	sink     Sink
	families []string
	params   string
	ended    bool // guarded by Connection.mu
}

func familiesWhere(wanted func(family string) bool) (families []string) {
	for _, l := range lists {
		if wanted(l.family) && !slices.Contains(families, l.family) {
			families = append(families, l.family)
		}
	}
	return families
}

// subscriber is the listener that a subscriptions/listen request asks to become.
func subscriber(r *request) *listener {
	return &listener{
		sink:   r.delivery.Back,
		params: object("_meta", object(metaSubscription, string(r.id))),
		families: familiesWhere(func(family string) bool {
			return r.params.Get("notifications", family+"ListChanged").IsTrue()
		}),
	}
}

// afterAcknowledgement starts a subscription's notices, which may not precede it.
func (r *request) afterAcknowledgement() {
	if r.method != methodAcknowledged {
		return
	}
	r.x.mu.Lock()
	subscription := r.x.toServer.inFlight[keyOf(r.params.Get("_meta", metaSubscription).Raw())]
	r.x.mu.Unlock()
	if subscription != nil && subscription.listener != nil {
		r.x.conn.listen(subscription.listener)
	}
}

// afterHandshake starts a legacy client's notices, for the lists that it was told can change.
func (r *request) afterHandshake(p *reply) {
	if r.method != methodInitialize || r.x.notices == nil {
		return
	}
	l := &listener{sink: r.x.notices, params: "{}", families: familiesWhere(func(family string) bool {
		return p.root.Get("result", "capabilities", family, "listChanged").IsTrue()
	})}
	r.x.mu.Lock()
	previous := r.x.listener
	r.x.listener = l
	r.x.mu.Unlock()
	r.x.conn.unlisten(previous)
	r.x.conn.listen(l)
}

func (c *Connection) listen(l *listener) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !l.ended {
		c.listeners[l] = struct{}{}
	}
}

func (c *Connection) unlisten(l *listener) {
	if l == nil {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	l.ended = true
	delete(c.listeners, l)
}

func (c gateListener) ListsChanged(kinds []pb.ListKind) {
	changed := familiesWhere(func(family string) bool {
		return slices.ContainsFunc(lists, func(l list) bool { return l.family == family && slices.Contains(kinds, l.kind) })
	})
	// The lock is kept, so that no sink is called once its request has settled.
	c.mu.Lock()
	defer c.mu.Unlock()
	for l := range c.listeners {
		for _, family := range changed {
			if slices.Contains(l.families, family) {
				l.sink(notification("notifications/"+family+"/list_changed", l.params))
			}
		}
	}
}
