package relay

import (
	"context"
	"slices"

	"github.com/agentgate-mcp/agentgate/dataplane/framing"
	"github.com/agentgate-mcp/agentgate/internal/jsontree"
)

// Parsed is a frame that has been read, for a transport that must look inside before
// it knows what to do. [Exchange.Take] does not read it again.
type Parsed struct {
	parcel
	fromServer bool
}

// Parse reads a frame from either side.
func (c *Connection) Parse(frame framing.Frame, fromServer bool) Parsed {
	return Parsed{parse(frame, c.maxDepth(), fromServer), fromServer}
}

// IsNoise reports whether the frame was not meant as JSON-RPC at all.
func (p Parsed) IsNoise() bool { return p.isNoise }

// IsBatch reports whether the frame is an array of messages.
func (p Parsed) IsBatch() bool { return p.isBatch }

// HasID reports whether any message has an id that could be read.
func (p Parsed) HasID() bool {
	return slices.ContainsFunc(p.messages, func(m message) bool { return m.id != nil })
}

// Answers reports whether the frame is nothing but the reply to the request with this id.
func (p Parsed) Answers(id []byte) bool {
	return id != nil && !p.isBatch && p.messages[0].isReply && keyOf(p.messages[0].id) == keyOf(id)
}

// ReplyID returns the id of a frame that is nothing but a reply, or nil.
func (p Parsed) ReplyID() []byte {
	if p.isBatch || len(p.messages) == 0 || !p.messages[0].isReply {
		return nil
	}
	return p.messages[0].id
}

// Sole returns the frame's one message. It is absent for a batch, or a message with a fault.
func (p Parsed) Sole() jsontree.Value {
	if p.isBatch || p.messages[0].fault != nil {
		return jsontree.Value{}
	}
	return p.messages[0].root
}

// HasUnknownMethod reports whether the frame's one message is refused for a method that its revision lacks.
func (p Parsed) HasUnknownMethod() bool {
	return !p.isBatch && p.messages[0].fault != nil && p.messages[0].fault.code == codeUnknownMethod
}

// ProtocolVersion is the revision that a request of the modern era declares.
func (p Parsed) ProtocolVersion() jsontree.Value { return p.Sole().Get("params", "_meta", metaVersion) }

// Refuse marks every message as one never to pass on. The reason must not quote it.
func (p Parsed) Refuse(code int, reason string) {
	for i := range p.messages {
		if p.messages[i].fault == nil {
			p.messages[i].fault = &fault{code, reason}
		}
	}
}

// IsSequel reports whether the frame starts with a reply or a cancellation, and so
// belongs to whichever exchange [Exchange.Expects] it.
func (p Parsed) IsSequel() bool {
	return p.messages[0].isReply || p.messages[0].method == methodCancelled
}

// Expects reports whether a sequel concerns a request that is in flight here.
func (x *Exchange) Expects(p Parsed) bool {
	x.mu.Lock()
	defer x.mu.Unlock()
	outward, back := x.directions(p.fromServer)
	first := &p.messages[0]
	if first.isReply {
		return back.inFlight[keyOf(first.id)] != nil
	}
	return outward.inFlight[keyOf(first.params.Get("requestId").Raw())] != nil
}

// Take is [Exchange.FromClient] or [Exchange.FromServer], for a frame that has been read.
func (x *Exchange) Take(ctx context.Context, p Parsed, route Route) {
	x.accept(ctx, p.parcel, route, p.fromServer)
}
