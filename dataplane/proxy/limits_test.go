package proxy

import (
	"context"
	"errors"
	"net"
	"net/http"
	"strconv"
	"testing"
	"testing/synctest"
	"time"

	"github.com/agentgate-mcp/agentgate/dataplane/framing"
	"github.com/agentgate-mcp/agentgate/dataplane/gateclient"
	"github.com/agentgate-mcp/agentgate/dataplane/relay"
	"github.com/agentgate-mcp/agentgate/internal/home"
	"github.com/agentgate-mcp/agentgate/internal/process"
	pb "github.com/agentgate-mcp/agentgate/proto/agentgate/v1"
)

func soleRoute(t *testing.T, daemon *gateclient.Daemon) *route {
	p, err := New(Options{Upstream: "https://127.0.0.1", UpstreamTimeout: time.Hour, Daemon: daemon, Hello: &pb.Hello{}})
	if err != nil {
		t.Fatal(err)
	}
	return p.current().routes[""]
}

func TestIdleSessionsAreForgotten(t *testing.T) {
	daemon := gateclient.NewDaemon(home.Dir(t.TempDir()))
	defer daemon.Close()
	r := soleRoute(t, daemon)
	defer r.proxy.closing.Wait()
	defer r.close(errStopping)
	for i := range MaxSessions + 1 {
		c, s, err := r.enter(process.Info{}, sessionKey{id: strconv.Itoa(i)})
		if err != nil {
			t.Fatal(err)
		}
		if i > 0 { // the first stays in use
			c.leave(s)
			s.idleSince = s.idleSince.Add(time.Duration(i))
		}
	}
	knows := func(id string) bool { return r.sessions[sessionKey{id: id}] != nil }
	if r.sweep(time.Now()); len(r.sessions) != MaxSessions || knows("1") {
		t.Errorf("%d sessions are left; the longest idle among them: %t", len(r.sessions), knows("1"))
	}
	if r.sweep(time.Now().Add(SessionIdleLimit + time.Second)); len(r.sessions) != 1 || !knows("0") {
		t.Errorf("%d sessions are left, want only the one in use", len(r.sessions))
	}
}

func TestASlowReaderHoldsTheServerBack(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		o, hasRoom := newOutlet(true), false
		o.sendEvent(framing.Event{Data: make([]byte, MaxUnread)})
		go func() {
			o.awaitRoom()
			hasRoom = true
		}()
		if synctest.Wait(); hasRoom {
			t.Error("there is room past the limit")
		}
		o.next()
		if synctest.Wait(); !hasRoom {
			t.Error("reading made no room")
		}
	})
}

func TestAStalledHandshakeDeliversNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, began := soleRoute(t, nil), time.Now()
		r.proxy.transport.DialContext = func(context.Context, string, string) (net.Conn, error) {
			near, _ := net.Pipe()
			return near, nil
		}
		_, err := r.ask(t.Context(), http.MethodPost, r.url, http.Header{}, []byte("{}"))
		if _, undelivered := errors.AsType[relay.Undelivered](err); !undelivered || time.Since(began) != ConnectTimeout {
			t.Errorf("got %#v after %s", err, time.Since(began))
		}
	})
}
