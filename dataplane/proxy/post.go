package proxy

import (
	"context"
	"errors"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/agentgate-mcp/agentgate/dataplane/framing"
	"github.com/agentgate-mcp/agentgate/dataplane/relay"
	"github.com/agentgate-mcp/agentgate/internal/process"
)

var (
	errNoReply = errors.New("the server's answer held no reply to this request")
	errResumes = errors.New("the client has left a stream that it can resume")
)

// A post is a visit that brings a frame.
type post struct {
	*visit
	frame   relay.Parsed
	mirrors http.Header     // the request's own headers, which must agree with its body
	present context.Context // lasts while the client listens
	// ctx lasts until nothing more can follow from the frame.
	ctx    context.Context
	cancel context.CancelCauseFunc
	// A session's calls go on when their client hangs up.
	isModern bool

	pending   atomic.Int32 // the frame until it is settled, and each notification until the server has taken it
	held      atomic.Bool
	succeeded atomic.Bool
	// The messages of a batch go out in turn. This is closed when the last so far has been taken.
	lastSent atomic.Pointer[chan struct{}]
}

func (r *route) post(w http.ResponseWriter, request *http.Request) {
	if encoding := request.Header.Get("Content-Encoding"); encoding != "" && encoding != "identity" {
		refuse(w, http.StatusUnsupportedMediaType, "A request's body cannot be compressed.")
		return
	}
	v := r.begin(w, request)
	if v == nil {
		return
	}
	defer v.end()
	body, err := framing.ReadBody(request.Body, request.ContentLength, v.conn.MessageLimit())
	if err != nil {
		refuse(w, http.StatusBadRequest, "The request's body was cut short.")
		return
	}
	p := &post{visit: v, frame: v.conn.Parse(body, false), mirrors: request.Header, present: request.Context()}
	p.isModern = p.frame.ProtocolVersion().Exists() && !v.key.isStream
	var sequel *relay.Parsed
	if p.frame.IsSequel() {
		sequel = &p.frame
	}
	if !v.needSession(w, sequel) {
		return
	}
	v.header.Set("Content-Type", typeJSON) // what was judged is UTF-8, whatever the client called it
	p.check(body)
	p.start()
	if !v.out.write(request.Context(), w, v.path) {
		p.left(peerOf(request))
	}
}

// check sets the status for a frame that the relay is going to refuse.
func (p *post) check(body framing.Frame) {
	switch mismatch := p.mismatch(); {
	case body.Exceeded > 0:
		p.out.setHead(http.StatusRequestEntityTooLarge, nil)
	case mismatch != "":
		p.frame.Refuse(codeHeaderMismatch, mismatch)
		p.out.setHead(http.StatusBadRequest, nil)
	case p.frame.HasUnknownMethod():
		p.out.setHead(http.StatusNotFound, nil)
	case !p.frame.IsBatch() && !p.frame.Sole().Exists() && (!p.frame.HasID() || modernHeader(p.mirrors)):
		p.out.setHead(http.StatusBadRequest, nil)
	}
}

func (p *post) start() {
	p.ctx, p.cancel = context.WithCancelCause(p.session.ctx)
	p.pending.Store(1)
	p.session.count(1)
	p.session.exchange.Take(p.ctx, p.frame, relay.Route{
		Onward: p.enqueue, Back: p.messages.send, Held: p.hold, Settled: p.settle, NeedsTools: hasParamMirrors(p.mirrors),
	})
}

// hold keeps the client from giving up while a person decides.
func (p *post) hold() {
	p.held.Store(true)
	if p.key.isStream {
		p.out.finish()
	} else if p.out.canStream {
		p.out.stream()
	}
}

func (p *post) settle() {
	if p.pending.Add(-1) > 0 {
		return
	}
	if sole := p.frame.Sole(); !p.key.isStream && sole.Get("method").Exists() && sole.Get("id").Exists() {
		p.out.streamIfEmpty() // it was cancelled, and a client expects a body or a stream
	}
	p.out.finish()
	p.cancel(nil)
	p.session.count(-1)
}

// left acts on a client that hung up. That cancels a call only in the modern era,
// but nobody should be asked to approve one for a process that has ended.
func (p *post) left(peer process.Info) {
	for !p.isModern && p.held.Load() && peer.PID != 0 && peer.Alive() {
		select {
		case <-p.ctx.Done():
			return
		case <-time.After(sweepInterval / 4):
		}
	}
	if p.isModern || p.held.Load() && peer.PID != 0 {
		p.cancel(context.Canceled)
	}
}

// enqueue takes a message that has passed.
func (p *post) enqueue(m relay.Message) {
	p.held.Store(false)
	if m.Abandon == nil {
		p.pending.Add(1)
	}
	var ahead *chan struct{}
	taken := func() {}
	if p.frame.IsBatch() {
		mine := make(chan struct{})
		ahead, taken = p.lastSent.Swap(&mine), func() { close(mine) }
	}
	go func() {
		if ahead != nil {
			<-*ahead
		}
		err := p.forward(m, taken)
		switch {
		case m.Abandon == nil:
			if err != nil {
				p.fail(err)
			}
			p.settle()
		case err != nil:
			m.Abandon(err)
		}
	}()
}

// forward sends one message to the server, and gives the relay whatever comes back.
// An error says why a request that has had no reply by then will get none.
func (p *post) forward(m relay.Message, taken func()) error {
	header, err := p.headerFor(m)
	var a *answer
	if err == nil {
		a, err = p.route.ask(p.ctx, http.MethodPost, p.target, header, m.Data)
	}
	taken()
	if err != nil {
		return err
	}
	defer a.close()
	p.noteHead(a, m)
	var id []byte
	if m.Abandon != nil {
		id = m.ID
	}
	switch {
	case a.failed():
		p.relayFailure(a, id)
		return nil
	case id == nil:
		a.detach()
		a.drain()
		return nil
	case p.key.isStream, a.StatusCode == http.StatusAccepted && p.key.id != "" && !p.isModern:
		// The reply comes on the session's stream.
		if a.drain(); !m.Own && (p.key.isStream || !p.frame.IsBatch()) {
			p.out.finish()
		}
		return nil
	case a.isStream():
		return p.relayStream(a, m)
	}
	body, err := framing.ReadBody(a.Body, a.ContentLength, p.conn.MessageLimit())
	if err != nil {
		return a.explain(err)
	}
	reply := p.conn.Parse(body, true)
	if reply.IsNoise() {
		return errors.New("the server's answer is not JSON-RPC; check that its URL is that of an MCP endpoint")
	}
	p.take(reply, p.messages.send)
	return errNoReply
}

// noteHead gives the client the server's status and headers. Of the several that a
// batch or the relay's own listing brings, a success wins: it carries a reply.
func (p *post) noteHead(a *answer, m relay.Message) {
	if id := a.Header.Get(sessionHeader); id != "" && p.key.id == "" && m.Method == "initialize" && !a.failed() {
		p.header = p.header.Clone()
		p.header.Set(sessionHeader, id)
		p.session.adopt(id)
	}
	switch {
	case a.failed() && !p.succeeded.Load():
		p.out.setHead(a.StatusCode, a.Header)
		if a.StatusCode == http.StatusNotFound && !p.key.isStream {
			p.session.forget()
		}
	case !a.failed() && !m.Own:
		p.succeeded.Store(true)
		p.out.setHead(a.StatusCode, a.Header)
	}
}

// relayStream reads a stream up to the reply to m.
func (p *post) relayStream(a *answer, m relay.Message) error {
	// A client can resume only a stream that it was given whole.
	mirrored := !m.Own && !p.frame.IsBatch()
	if mirrored {
		p.out.stream()
	}
	var stayOpen func() bool // set once the stream can be resumed
	err := p.readEvents(a, func(event framing.Event) bool {
		if !mirrored {
			event.ID, event.Retry = nil, nil
		}
		if len(event.ID) > 0 && stayOpen == nil && p.key.id != "" && !p.isModern {
			// The server must see the client go, and keep the reply for its return.
			stayOpen = context.AfterFunc(p.present, func() { a.hangUp(errResumes) })
		}
		frame, found := p.parseEvent(event, mirrored)
		if !found {
			return true
		}
		isLast := frame.Answers(m.ID)
		if isLast {
			if a.detach(); stayOpen != nil {
				stayOpen()
			}
		}
		p.takeEvent(frame, event)
		return !isLast
	})
	switch {
	case err == nil:
		a.drain()
	case stayOpen != nil && p.ctx.Err() == nil:
		p.out.finish()
		return nil
	}
	return err
}
