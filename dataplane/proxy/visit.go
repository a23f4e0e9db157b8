package proxy

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"

	"github.com/agentgate-mcp/agentgate/dataplane/framing"
	"github.com/agentgate-mcp/agentgate/dataplane/relay"
	pb "github.com/agentgate-mcp/agentgate/proto/agentgate/v1"
)

// MaxErrorPageBytes is the largest body of a failed response that is passed on, unless it is the call's reply.
const MaxErrorPageBytes = 64 << 10

// streamParameter names the stream that a POST of the HTTP+SSE transport belongs to.
const streamParameter = "agentgate_stream"

// A visit is one HTTP request of a client.
type visit struct {
	*client
	session *session
	key     sessionKey // as the request gave it
	path    string
	// target and header are for the server.
	target *url.URL
	header http.Header
	// out is the response. Messages go there too, except in HTTP+SSE.
	out, messages *outlet
}

// begin returns nil if it has answered. If not, the caller must end the visit.
func (r *route) begin(w http.ResponseWriter, request *http.Request) *visit {
	v := &visit{
		key: sessionKey{id: request.Header.Get(sessionHeader)}, path: request.URL.EscapedPath(),
		target: r.url, header: r.requestHeader(request.Header), out: newOutlet(acceptsEvents(request.Header)),
	}
	v.messages = v.out
	if request.URL.RawQuery != "" {
		if query := request.URL.Query(); query.Has(streamParameter) {
			v.key = sessionKey{id: query.Get(streamParameter), isStream: true}
		} else {
			v.target = r.target(query)
		}
	}
	var err error
	if v.client, v.session, err = r.enter(peerOf(request), v.key); err != nil {
		refuseVisit(w, err)
		return nil
	}
	if v.key.isStream {
		v.target, v.messages = v.session.announced()
	}
	// Without the daemon's settings, the relay refuses each call and says why.
	v.greeting.Do(func() { _, _ = v.conn.Greet(context.Background()) })
	return v
}

func refuseVisit(w http.ResponseWriter, cause error) {
	status := http.StatusServiceUnavailable
	if errors.Is(cause, errSessionOver) {
		status = http.StatusNotFound
	}
	refuse(w, status, "The request was not passed on: "+cause.Error()+".")
}

// needSession returns false if it has answered.
func (v *visit) needSession(w http.ResponseWriter, sequel *relay.Parsed) bool {
	if v.session == nil {
		v.session = v.join(sequel)
	}
	if v.session == nil {
		refuseVisit(w, errRouteChanged)
	}
	return v.session != nil
}

func (v *visit) end() { v.leave(v.session) }

// take gives the relay a frame of the server's. It waits until that has passed or
// been dropped, so that the ids and comments of a stream stay in order with its messages.
func (v *visit) take(frame relay.Parsed, onward relay.Sink) {
	passed, isBatch := make(chan struct{}, 1), frame.IsBatch()
	goOn := func() {
		select {
		case passed <- struct{}{}:
		default:
		}
	}
	v.session.exchange.Take(v.session.ctx, frame, relay.Route{
		Onward: func(m relay.Message) {
			if onward(m); !isBatch {
				goOn()
			}
		},
		Back: func(m relay.Message) { go v.tellServer(m.Data) },
		Held: goOn, Settled: goOn,
	})
	<-passed
}

// tellServer sends the relay's own answer to a request of the server's.
func (v *visit) tellServer(reply []byte) {
	header := v.header.Clone()
	dropMirrors(header)
	header.Del(resumeHeader)
	header.Set("Content-Type", typeJSON)
	header.Set("Accept", typeJSON+", "+typeEvents)
	endpoint, _ := v.session.announced()
	if a, err := v.route.ask(v.session.ctx, http.MethodPost, cmp.Or(endpoint, v.target), header, reply); err == nil {
		a.drain()
		a.close()
	}
}

// relayFailure passes on the body of a failed response to the request with this id, if
// any. Clients show such text to the model, so what is no reply is scanned as if it were.
func (v *visit) relayFailure(a *answer, id []byte) {
	frame, err := framing.ReadBody(a.Body, a.ContentLength, v.conn.MessageLimit())
	if reply := v.conn.Parse(frame, true); err == nil && reply.Answers(id) {
		v.take(reply, v.messages.send)
		return
	}
	page, text := frame.Data, fmt.Sprintf("The server answered %d %s", a.StatusCode, http.StatusText(a.StatusCode))
	whole := err == nil && frame.Exceeded == 0 && len(page) <= MaxErrorPageBytes
	if whole && len(page) > 0 {
		text += ": " + string(page)
	}
	v.take(v.conn.Parse(framing.Frame{Data: relay.ErrorReply(id, relay.CodeInternal, text)}, true), func(m relay.Message) {
		if id != nil || v.messages == v.out {
			v.messages.send(m)
		}
		if whole && !m.Rewritten {
			v.out.replaceBody(page, cmp.Or(mediaType(a.Header), "text/plain"))
		}
	})
}

// fail answers for a server that could not, where there is no call to answer.
func (v *visit) fail(cause error) {
	v.out.setHead(http.StatusBadGateway, nil)
	v.out.replaceBody(relay.ErrorReply(nil, relay.CodeInternal, pb.RefusalPrefix+"The request failed: "+cause.Error()+"."), typeJSON)
}

// readEvents hands on each event of a stream, until handle returns false or the stream ends.
func (v *visit) readEvents(a *answer, handle func(framing.Event) bool) error {
	a.deadline.Stop() // a stream may be silent for as long as it likes
	for events := framing.NewEventReader(a.Body, v.conn.MessageLimit); ; {
		v.messages.awaitRoom()
		event, err := events.Next()
		if err != nil {
			return a.explain(err)
		}
		if !handle(event) {
			return nil
		}
	}
}

// parseEvent returns the message in an event. Without one, the client gets the event's
// id, retry and comment, but never its data, which nothing has scanned.
func (v *visit) parseEvent(event framing.Event, forClient bool) (frame relay.Parsed, found bool) {
	if len(event.Data) > 0 || event.Exceeded > 0 {
		if frame = v.conn.Parse(event.Frame, true); !frame.IsNoise() {
			return frame, true
		}
		event.Frame, event.HasData, event.Name = framing.Frame{}, false, nil
	}
	if forClient && (event.HasData || event.ID != nil || event.Retry != nil || event.Comment != nil) {
		v.messages.sendEvent(event)
	}
	return frame, false
}

// takeEvent is take, for a message that keeps its event's fields.
func (v *visit) takeEvent(frame relay.Parsed, event framing.Event) {
	event.Frame = framing.Frame{}
	v.take(frame, func(m relay.Message) { v.messages.sendAs(m, event) })
}
