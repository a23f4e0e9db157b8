// Package relay carries MCP messages between a client and a server, past the
// daemon's judgement. It takes whole messages and knows no transport.
//
// A [Connection] is one client's dealings with one server. Within it, an
// [Exchange] is a stretch in which ids are unique and order is kept: a stdio
// process, an HTTP session, or one POST of the modern era. To follow a call
// through the relay, read [request.carryCall].
package relay

import "sync"

// Message is something for a transport to send.
type Message struct {
	// Data is valid JSON, which nobody may change.
	Data []byte
	// Method is empty for a reply.
	Method string
	// Rewritten means that Data is not the whole frame that arrived: it was edited,
	// or taken out of a batch.
	Rewritten bool
	// Own means that the relay made the message.
	Own bool
	// ID is that of a request or a reply, as it was written; nil if there is none.
	ID []byte
	// Abandon is set on a request. It says why no reply will come, and does nothing
	// once one has. See [Undelivered].
	Abandon func(cause error)
}

// Undelivered is a cause that stopped a request before the other side could act on it.
type Undelivered struct{ Cause error }

func (u Undelivered) Error() string { return u.Cause.Error() }

// Sink takes messages in the order in which they must be sent. Any goroutine may
// call it. It should queue rather than block, since later messages wait for it.
type Sink func(Message)

// Route says where a frame, and whatever follows from it, goes.
type Route struct {
	// Onward leads to the other side. It gets each message that passes; a batch is
	// passed on one message at a time. It also gets the relay's own tools/list.
	Onward Sink
	// Back leads to the sender. It gets refusals, progress during a hold, and the
	// merged replies to a batch. Any other reply takes the Onward of its own frame.
	Back Sink
	// Held, if set, is called when a call in the frame starts to wait for a person.
	Held func()
	// Settled, if set, is called once, when nothing more will follow from the frame:
	// each message is sent on or dropped, and each request answered or cancelled.
	Settled func()
	// NeedsTools asks that [Connection.ToolDefinition] know the tools before a call goes onward.
	NeedsTools bool
}

// A delivery is one frame on its way.
type delivery struct {
	Route
	isBatch bool

	mu        sync.Mutex
	unsettled int
	merged    []byte // the replies to a batch so far, as an open array
}

// pass sends on one of the frame's messages, as data.
func (d *delivery) pass(m *message, data []byte, abandon func(error)) {
	untouched := len(data) == len(m.raw) && &data[0] == &m.raw[0]
	d.Onward(Message{Data: data, Method: m.method, Rewritten: d.isBatch || !untouched, ID: m.id, Abandon: abandon})
}

// answer sends the sender a reply, or keeps it to merge with the rest of its batch.
func (d *delivery) answer(reply []byte) {
	if !d.isBatch {
		d.Back(Message{Data: reply, Own: true})
		return
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	separator := byte(',')
	if d.merged == nil {
		separator = '['
	}
	d.merged = append(append(d.merged, separator), reply...)
}

// settle is called once for each of the frame's messages.
func (d *delivery) settle() {
	d.mu.Lock()
	d.unsettled--
	last := d.unsettled == 0
	d.mu.Unlock()
	if last && d.merged != nil {
		d.Back(Message{Data: append(d.merged, ']'), Own: true})
	}
	if last && d.Settled != nil {
		d.Settled()
	}
}
