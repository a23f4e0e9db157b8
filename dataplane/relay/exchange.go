package relay

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/agentgate-mcp/agentgate/dataplane/framing"
)

var (
	// A request that is cancelled gets no answer.
	errCancelled  = context.Canceled
	errClientGone = errors.New("the client closed the connection before the call was approved")
)

// Exchange is a stretch of a Connection in which ids are unique and order is kept.
// Its methods are safe for concurrent use.
type Exchange struct {
	conn     *Connection
	notices  Sink
	toServer direction
	toClient direction

	holding  context.Context // calls may wait for a person while this lasts
	endHolds context.CancelFunc

	mu       sync.Mutex
	changed  sync.Cond          // one of the counts fell
	busy     int                // messages that are not settled
	standing int                // of those, subscriptions, which no reply will end
	offsets  recent[idKey, int] // by progress token
	listener *listener
}

// A direction holds what one side has sent to the other.
type direction struct {
	asking, sending lane

	// Guarded by Exchange.mu.
	inFlight  map[idKey]*request
	cancelled recent[idKey, struct{}] // a reply to one of these is late, not unsolicited
}

// NewExchange starts an exchange. The relay's own list_changed notifications for a
// client of the legacy era go to notices, which may be nil.
func (c *Connection) NewExchange(notices Sink) *Exchange {
	x := &Exchange{conn: c, notices: notices}
	x.changed.L = &x.mu
	x.toServer.inFlight, x.toClient.inFlight = map[idKey]*request{}, map[idKey]*request{}
	x.holding, x.endHolds = context.WithCancel(context.Background())
	return x
}

// FromClient takes a frame from the client, and returns without waiting for it
// unless [MaxQueued] is reached. When ctx ends, its requests are given up: without
// an answer if the cause is [context.Canceled], and else with that cause as their error.
func (x *Exchange) FromClient(ctx context.Context, frame framing.Frame, route Route) {
	x.accept(ctx, parse(frame, x.conn.maxDepth(), false), route, false)
}

// FromServer is FromClient for the other side. If the frame is no JSON-RPC at all it
// returns false, and has done nothing.
func (x *Exchange) FromServer(ctx context.Context, frame framing.Frame, route Route) bool {
	p := parse(frame, x.conn.maxDepth(), true)
	if !p.isNoise {
		x.accept(ctx, p, route, true)
	}
	return !p.isNoise
}

func (x *Exchange) directions(fromServer bool) (outward, back *direction) {
	if fromServer {
		return &x.toClient, &x.toServer
	}
	return &x.toServer, &x.toClient
}

// accept fixes the order of a frame's messages, and sets each on its way.
func (x *Exchange) accept(ctx context.Context, p parcel, route Route, fromServer bool) {
	outward, _ := x.directions(fromServer)
	outward.sending.awaitRoom()
	d := &delivery{Route: route, isBatch: p.isBatch, unsettled: len(p.messages)}
	x.mu.Lock()
	defer x.mu.Unlock()
	for _, m := range p.messages {
		x.busy++
		t := transit{message: m, x: x, delivery: d, fromServer: fromServer}
		if asker := x.asker(&t); asker != nil {
			asker.receive(&reply{transit: t})
		} else {
			x.start(ctx, &request{transit: t, arrived: time.Now()})
		}
	}
}

// asker returns the request that a message answers, or nil. The caller holds x.mu.
func (x *Exchange) asker(t *transit) *request {
	// A server's broken message may be all the answer that the client will ever get.
	if answers := t.isReply || t.mayAnswer && t.fromServer; t.id == nil || !answers {
		return nil
	}
	_, back := x.directions(t.fromServer)
	if r := back.inFlight[keyOf(t.id)]; r != nil && r.replies != nil {
		return r
	}
	return nil
}

// start takes any message but an awaited reply. The caller holds x.mu.
func (x *Exchange) start(ctx context.Context, r *request) {
	outward, back := x.directions(r.fromServer)
	if r.fromServer && !r.expectsReply() {
		ctx = context.Background() // what a server has said is delivered, come what may
	}
	r.ctx, r.cancel = context.WithCancelCause(ctx)
	switch {
	case r.isReply && r.id != nil:
		_, r.moot = back.cancelled.take(keyOf(r.id))
		r.fault = &fault{codeInvalidRequest, "it answers no request that is in flight"}
	case r.fault != nil:
	case r.id != nil:
		r.admit(outward)
		if r.method == methodInitialize {
			x.conn.tools.expire() // a new session may be with a new version of the server
		}
	case r.method == methodCancelled:
		r.moot = x.cancelRequest(r)
	case r.method == methodToolsChanged && r.fromServer:
		x.conn.tools.expire()
	}
	r.place.enter(outward, len(r.raw))
	switch {
	case r.fault != nil || r.moot:
		go r.discard()
	case r.fromServer:
		go r.carryFromServer()
	default:
		go r.carryCall()
	}
}

// cancelRequest obeys a cancellation, and reports whether the other side never
// saw the request and so need not be told. The caller holds x.mu.
func (x *Exchange) cancelRequest(notice *request) (unseen bool) {
	outward, back := x.directions(notice.fromServer)
	key := keyOf(notice.params.Get("requestId").Raw())
	r := outward.inFlight[key]
	if r == nil {
		// This is also how a server ends a subscription.
		if r = back.inFlight[key]; r == nil || r.method != methodListen || !notice.fromServer {
			return false
		}
	}
	r.cancel(errCancelled)
	unseen = r.replies == nil
	r.retire()
	return unseen
}

// EndHolds refuses the calls that wait for a person, now and from now on. It is
// for when the client will send no more.
func (x *Exchange) EndHolds() { x.endHolds() }

// AwaitSent waits until all that the client has sent so far is forwarded, refused or held.
func (x *Exchange) AwaitSent() {
	var last turn
	last.enter(&x.toServer.sending, 0)
	last.wait()
	last.leave()
}

// AwaitQuiet waits until nothing is on its way, or awaits a reply, but subscriptions.
func (x *Exchange) AwaitQuiet() {
	x.mu.Lock()
	defer x.mu.Unlock()
	for x.busy > x.standing {
		x.changed.Wait()
	}
}

// Close waits until every message is settled, so end their contexts first.
func (x *Exchange) Close() {
	x.endHolds()
	x.mu.Lock()
	for x.busy > 0 {
		x.changed.Wait()
	}
	listener := x.listener
	x.mu.Unlock()
	x.conn.unlisten(listener)
}
