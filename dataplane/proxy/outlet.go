package proxy

import (
	"cmp"
	"context"
	"net/http"
	"strconv"
	"sync"
	"time"

	"github.com/agentgate-mcp/agentgate/dataplane/framing"
	"github.com/agentgate-mcp/agentgate/dataplane/relay"
	"github.com/agentgate-mcp/agentgate/internal/memory"
)

const (
	typeJSON   = "application/json"
	typeEvents = "text/event-stream"

	// MaxUnread is how many bytes wait for a client that is slow to read a stream, before
	// the server's stream is left unread too.
	MaxUnread = 1 << 20
	// Often enough for clients that drop a silent stream.
	keepAliveInterval = 15 * time.Second
)

// An outlet is the response to one request. Any goroutine may add to it without
// waiting, and the request's own writes it out: as one body, unless it has become a stream.
type outlet struct {
	canStream bool // the client accepts events
	wake      chan struct{}

	mu        sync.Mutex
	drained   sync.Cond
	status    int
	header    http.Header
	body      []byte
	bodyType  string
	streaming bool
	queue     []framing.Event
	unread    int
	finished  bool
}

func newOutlet(canStream bool) *outlet {
	o := &outlet{canStream: canStream, wake: make(chan struct{}, 1)}
	o.drained.L = &o.mu
	return o
}

// change runs edit, unless it is too late, and has the result written.
func (o *outlet) change(edit func()) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.finished {
		return
	}
	if edit(); o.streaming || o.finished {
		select {
		case o.wake <- struct{}{}:
		default:
		}
	}
}

// setHead does nothing once a stream has begun.
func (o *outlet) setHead(status int, header http.Header) {
	o.change(func() {
		if !o.streaming {
			o.status, o.header = status, header
		}
	})
}

// stream sends the headers at once, and all that follows as events.
func (o *outlet) stream() { o.change(func() { o.streaming = true }) }

// finish takes no more. What the outlet has is still written.
func (o *outlet) finish() { o.change(func() { o.finished = true }) }

func (o *outlet) send(m relay.Message) { o.sendAs(m, framing.Event{Name: []byte("message")}) }

// sendAs sends a message with the name, id and retry of an event.
func (o *outlet) sendAs(m relay.Message, event framing.Event) {
	event.Data, event.HasData = m.Data, true
	o.change(func() {
		switch {
		case !o.streaming && m.Method == "":
			o.body, o.bodyType = m.Data, typeJSON
		case o.streaming || o.canStream:
			o.streaming = true
			o.enqueue(event)
		}
	})
}

// sendEvent adds to a stream something that is no message.
func (o *outlet) sendEvent(event framing.Event) { o.change(func() { o.enqueue(event) }) }

// replaceBody does nothing to a stream.
func (o *outlet) replaceBody(body []byte, mediaType string) {
	o.change(func() { o.body, o.bodyType = body, mediaType })
}

func (o *outlet) enqueue(event framing.Event) {
	const overhead = 256
	o.queue, o.unread = append(o.queue, event), o.unread+overhead+len(event.Data)+len(event.ID)+len(event.Comment)
}

func (o *outlet) awaitRoom() {
	o.mu.Lock()
	defer o.mu.Unlock()
	for o.unread >= MaxUnread && !o.finished {
		o.drained.Wait()
	}
}

// next takes what is queued. Once it reports a stream or the end, the head no longer changes.
func (o *outlet) next() (events []framing.Event, streaming, finished bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	events, o.queue, o.unread = o.queue, nil, 0
	o.drained.Broadcast()
	return events, o.streaming, o.finished
}

// write sends the response, and reports whether the client stayed to the end.
func (o *outlet) write(ctx context.Context, w http.ResponseWriter, path string) bool {
	defer func() {
		o.finish()
		o.next()
	}()
	select {
	case <-o.wake:
	case <-ctx.Done():
		return false
	}
	events, streaming, finished := o.next()
	copyResponseHeader(w.Header(), o.header, path)
	if !streaming {
		return o.writeBody(w)
	}
	w.Header().Set("Content-Type", typeEvents)
	if o.header == nil {
		w.Header().Set("Cache-Control", "no-cache")
	}
	w.WriteHeader(http.StatusOK)
	keepAlive := time.NewTimer(keepAliveInterval)
	defer keepAlive.Stop()
	for controller := http.NewResponseController(w); ; events, _, finished = o.next() {
		if err := writeEvents(w, events); finished || err != nil {
			return err == nil
		}
		if controller.Flush() != nil {
			return false
		}
		keepAlive.Reset(keepAliveInterval)
		select {
		case <-o.wake:
		case <-keepAlive.C:
			o.sendEvent(framing.Event{Comment: []byte("keep-alive")})
		case <-ctx.Done():
			return false
		}
	}
}

func (o *outlet) writeBody(w http.ResponseWriter) bool {
	defer memory.Done(len(o.body))
	if len(o.body) == 0 {
		w.WriteHeader(cmp.Or(o.status, http.StatusAccepted))
		return true
	}
	w.Header().Set("Content-Type", o.bodyType)
	w.Header().Set("Content-Length", strconv.Itoa(len(o.body)))
	if o.status >= http.StatusBadRequest {
		// A server's error page must not run with the proxy's origin.
		w.Header().Set("Content-Security-Policy", "sandbox")
		w.WriteHeader(o.status)
	}
	_, err := w.Write(o.body)
	return err == nil
}

func writeEvents(w http.ResponseWriter, events []framing.Event) error {
	for _, event := range events {
		for _, part := range event.Parts() {
			if _, err := w.Write(part); err != nil {
				return err
			}
		}
		memory.Done(len(event.Data))
	}
	return nil
}

// streamIfEmpty makes a response that has nothing to say an empty stream.
func (o *outlet) streamIfEmpty() {
	o.change(func() {
		o.streaming = o.streaming || o.canStream && o.bodyType == "" && o.status < http.StatusBadRequest
	})
}
