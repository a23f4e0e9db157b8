package relay

import (
	"context"
	"errors"
	"time"

	"github.com/agentgate-mcp/agentgate/internal/memory"
	pb "github.com/agentgate-mcp/agentgate/proto/agentgate/v1"
)

// A transit is a message on its way through an exchange.
type transit struct {
	message
	x          *Exchange
	delivery   *delivery
	fromServer bool
	place      place
}

// A reply is carried by the goroutine of the request that it answers.
type reply struct{ transit }

// A request is any other message: also a notification, or a reply that nothing awaits.
type request struct {
	transit
	ctx    context.Context
	cancel context.CancelCauseFunc
	moot   bool // to be dropped without a word

	arrived   time.Time
	forwarded time.Time
	listener  *listener
	ticks     int // progress notifications that the relay sent for it

	// Guarded by Exchange.mu.
	key     idKey
	table   *direction  // where it is in flight; nil before and after
	replies chan *reply // set once it is forwarded
}

func (m *message) expectsReply() bool { return m.id != nil && !m.isReply }

// settle ends the message's journey.
func (t *transit) settle() {
	t.delivery.settle()
	t.place.leave()
	t.x.mu.Lock()
	t.x.busy--
	t.x.mu.Unlock()
	t.x.changed.Broadcast()
	memory.Done(len(t.raw))
}

func (r *request) settle() {
	r.x.conn.unlisten(r.x.retire(r))
	r.cancel(nil)
	r.transit.settle()
}

// admit puts the request's id in flight. The caller holds x.mu.
func (r *request) admit(table *direction) {
	r.key = keyOf(r.id)
	if table.inFlight[r.key] != nil {
		r.fault = &fault{codeInvalidRequest, "its id is already in flight"}
		return
	}
	table.inFlight[r.key], r.table = r, table
	// An offset outlives its request, since a task goes on under the same token.
	if token := r.progressToken(); token != nil && !r.fromServer {
		r.x.offsets.take(keyOf(token))
	}
	if r.method == methodListen {
		r.x.standing++
		r.listener = subscriber(r)
	}
}

// retire frees the request's id. That must come before its answer is sent, since
// the id may be used again at once. The caller holds x.mu.
func (r *request) retire() {
	if r.table == nil {
		return
	}
	delete(r.table.inFlight, r.key)
	if r.replies != nil && len(r.replies) == 0 && r.ctx.Err() != nil {
		r.table.cancelled.put(r.key, struct{}{})
	}
	if r.method == methodListen {
		r.x.standing--
	}
	r.table = nil
}

func (x *Exchange) retire(r *request) *listener {
	x.mu.Lock()
	defer x.mu.Unlock()
	r.retire()
	return r.listener
}

// forward sends the request on, unless it has been given up.
func (r *request) forward(data []byte) error {
	r.x.mu.Lock()
	err := context.Cause(r.ctx)
	var abandon func(error)
	if err == nil && r.expectsReply() {
		r.replies, abandon = make(chan *reply, 1), r.cancel
	}
	r.x.mu.Unlock()
	if err != nil {
		return err
	}
	r.forwarded = time.Now()
	r.delivery.pass(&r.message, data, abandon)
	r.place.leave()
	return nil
}

// receive hands the request its one reply. The caller holds x.mu.
func (r *request) receive(p *reply) {
	outward, _ := r.x.directions(p.fromServer)
	p.place.enter(outward, len(p.raw))
	r.retire()
	r.replies <- p
}

// awaitReply returns the reply, which the caller must settle, or why none will come.
func (r *request) awaitReply() (*reply, error) {
	select {
	case p := <-r.replies:
		return p, nil
	case <-r.ctx.Done():
	}
	r.x.retire(r)
	select {
	case p := <-r.replies:
		return p, nil
	default:
		return nil, context.Cause(r.ctx)
	}
}

// answer sends the relay's own reply, if one is due.
func (r *request) answer(data []byte) {
	r.x.retire(r)
	if r.expectsReply() && !errors.Is(context.Cause(r.ctx), errCancelled) {
		r.delivery.answer(data)
	}
}

// abandon answers a request whose reply will never come, and returns its outcome.
func (r *request) abandon(cause error) string {
	if errors.Is(cause, errCancelled) {
		return pb.OutcomeCancelled
	}
	// What the other side said before it fell silent comes first.
	_, back := r.x.directions(r.fromServer)
	r.place.sending.enter(&back.sending, 0)
	r.place.sending.wait()
	r.answer(errorReply(r.id, CodeInternal, lostText(cause), nil))
	return pb.OutcomeLost
}

// deliver sends the reply, as data, to whoever asked.
func (r *request) deliver(p *reply, data []byte) {
	p.place.asking.leave()
	p.place.sending.wait()
	if r.delivery.isBatch {
		r.delivery.answer(data)
	} else {
		p.delivery.pass(&p.message, data, nil)
	}
}

// discard records a message that can never be passed on, and tells its sender.
func (r *request) discard() {
	defer r.settle()
	if r.moot {
		return
	}
	r.place.asking.leave()
	r.place.sending.wait()
	r.recordFault(r.method, r.fault.reason)
	// A notification and a reply get no answer, but a client hears of what is neither.
	if r.expectsReply() || !r.fromServer && !r.isReply && (r.method == "" || r.unusableID) {
		r.delivery.answer(errorReply(r.id, r.fault.code, faultText(r.fault), nil))
	}
}
