package proxy

import (
	"context"
	"crypto/rand"
	"errors"
	"net/http"
	"net/url"
	"strings"

	"github.com/agentgate-mcp/agentgate/dataplane/framing"
	"github.com/agentgate-mcp/agentgate/dataplane/relay"
	pb "github.com/agentgate-mcp/agentgate/proto/agentgate/v1"
)

var errStreamEnded = errors.New("the server's event stream ended")

const lostReplyText = pb.RefusalPrefix + "The call did run, but its result was withheld: it came on a resumed stream, " +
	"and the proxy no longer knows the call. Do not repeat it if it changes anything."

// fetch serves a GET or a DELETE. Neither takes a body to the server.
func (r *route) fetch(w http.ResponseWriter, request *http.Request) {
	v := r.begin(w, request)
	if v == nil {
		return
	}
	defer v.end()
	if v.key.isStream {
		w.Header().Set("Allow", http.MethodPost)
		refuse(w, http.StatusMethodNotAllowed, "This endpoint takes only POST.")
		return
	}
	if !v.needSession(w, nil) {
		return
	}
	ctx, cancel := context.WithCancel(v.session.ctx)
	done := make(chan struct{})
	go func() {
		defer close(done)
		defer v.out.finish()
		v.relayFetch(ctx, request.Method)
	}()
	v.out.write(request.Context(), w, v.path)
	cancel()
	<-done
}

func (v *visit) relayFetch(ctx context.Context, method string) {
	a, err := v.route.ask(ctx, method, v.target, v.header, nil)
	if err != nil {
		v.fail(err)
		return
	}
	defer a.close()
	v.out.setHead(a.StatusCode, a.Header)
	switch {
	case a.failed():
		v.relayFailure(a, nil)
	case method == http.MethodDelete:
		a.drain()
		v.session.end(errSessionOver)
	case a.isStream():
		v.listen(a)
	}
}

// listen relays a GET stream: a session's own, a resumed one, or that of HTTP+SSE.
func (v *visit) listen(a *answer) {
	v.out.stream()
	defer v.session.watch(v.out)()
	resumed := v.header.Get(resumeHeader) != ""
	_ = v.readEvents(a, func(event framing.Event) bool {
		if string(event.Name) == "endpoint" {
			return v.redirectEndpoint(event, a.Request.URL)
		}
		frame, found := v.parseEvent(event, true)
		switch id := frame.ReplyID(); {
		case !found:
		case resumed && id != nil && !v.session.exchange.Expects(frame):
			v.out.sendAs(relay.Message{Data: relay.ErrorReply(id, relay.CodeInternal, lostReplyText)}, event)
		default:
			v.takeEvent(frame, event)
		}
		return true
	})
	if v.key.id == "" {
		v.session.end(errStreamEnded)
	}
}

// redirectEndpoint has an HTTP+SSE client post to the proxy, which alone knows where the server listens.
func (v *visit) redirectEndpoint(event framing.Event, base *url.URL) (goOn bool) {
	endpoint, err := base.Parse(strings.TrimSpace(string(event.Data)))
	if err != nil || originOf(endpoint) != originOf(base) {
		v.route.proxy.options.Log.Say(base.Host + " asks for messages at another origin, where credentials are not sent")
		return false
	}
	if v.key.id == "" {
		event.Data = []byte(v.path + "?" + streamParameter + "=" + v.session.announce(endpoint, v.out))
		v.out.sendEvent(event)
	}
	return true
}

// announce makes this a session of HTTP+SSE, and returns the name of its stream.
func (s *session) announce(endpoint *url.URL, stream *outlet) string {
	s.route.mu.Lock()
	defer s.route.mu.Unlock()
	if s.endpoint, s.replies = endpoint, stream; !s.key.isStream {
		s.name(sessionKey{id: rand.Text(), isStream: true})
	}
	return s.key.id
}

// announced returns what announce was given, if it was called.
func (s *session) announced() (endpoint *url.URL, stream *outlet) {
	s.route.mu.Lock()
	defer s.route.mu.Unlock()
	return s.endpoint, s.replies
}
