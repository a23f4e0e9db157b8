// Package proxy relays between HTTP clients on this machine and remote MCP servers.
//
// Each HTTP request is a [visit] to a [route]. It belongs to a [session], which holds
// an exchange of the relay, and is answered through an [outlet]. To follow a call,
// read [route.post] and then [post.forward].
package proxy

import (
	"context"
	"errors"
	"fmt"
	"log"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/agentgate-mcp/agentgate/dataplane/eventlog"
	"github.com/agentgate-mcp/agentgate/dataplane/gateclient"
	"github.com/agentgate-mcp/agentgate/dataplane/relay"
	"github.com/agentgate-mcp/agentgate/internal/home"
	"github.com/agentgate-mcp/agentgate/internal/nonblock"
	"github.com/agentgate-mcp/agentgate/internal/process"
	pb "github.com/agentgate-mcp/agentgate/proto/agentgate/v1"
)

// MaxHeaderBytes bounds the headers of a request, and of a response.
const MaxHeaderBytes = 64 << 10

const (
	headerTimeout = 10 * time.Second
	// Longer than clients keep a connection, so that none closes under a request.
	idleTimeout   = 10 * time.Minute
	sweepInterval = time.Second
	shutdownGrace = 2 * time.Second
)

var errStopping = errors.New("the AgentGate proxy is stopping")

// Options describe what to serve.
type Options struct {
	// Upstream, if set, is served at Path, and each route of RoutesFile at Path/ID.
	Upstream, RoutesFile string
	// Path defaults to that of the routes file, or else /mcp.
	Path string
	// Saved means that RoutesFile is the one in Home. Only its routes use the logins there.
	Saved bool
	Home  home.Dir
	// AllowOrigins are the web pages that may call; see [ParseOrigin].
	AllowOrigins []string
	// UpstreamTimeout is how long a server has to answer, or to open a stream.
	UpstreamTimeout time.Duration

	Daemon *gateclient.Daemon
	// Hello holds what applies where a route says nothing else.
	Hello  *pb.Hello
	Log    *eventlog.Log
	Adjust func(*pb.Settings)
}

// Proxy serves routes.
type Proxy struct {
	options   Options
	transport *http.Transport
	peers     process.Peers

	table     atomic.Pointer[table]
	reloading sync.Mutex
	closing   sync.WaitGroup // connections to the daemon that are being closed
}

// New reads the routes.
func New(options Options) (*Proxy, error) {
	p := &Proxy{options: options, transport: newTransport()}
	return p, p.loadFirst()
}

// Serve answers requests until ctx ends. Calls still open are then answered with an error.
func (p *Proxy) Serve(ctx context.Context, listener net.Listener) error {
	server := &http.Server{
		Handler: http.HandlerFunc(p.handle), ConnContext: p.withPeer, ErrorLog: log.New(remarks{p.options.Log}, "", 0),
		MaxHeaderBytes: MaxHeaderBytes, ReadHeaderTimeout: headerTimeout, IdleTimeout: idleTimeout,
	}
	p.announce(ctx, listener.Addr().String())
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(nonblock.Listener(listener)) }()
	defer p.stop(server)
	sweeps := time.NewTicker(sweepInterval)
	defer sweeps.Stop()
	for {
		select {
		case now := <-sweeps.C:
			for _, r := range p.current().routes {
				r.sweep(now)
			}
		case err := <-failed:
			return err
		case <-ctx.Done():
			return nil
		}
	}
}

// announce says where each route is, and what is wrong with its policy. It also has
// the daemon guard the routes file from the start.
func (p *Proxy) announce(ctx context.Context, address string) {
	t := p.current()
	for id, r := range t.routes {
		if !p.options.Saved {
			conn := r.connect(0)
			if settings, err := conn.Greet(ctx); err != nil {
				p.options.Log.Say("calls are refused until this is put right: " + err.Error())
			} else if settings.PolicyError != "" {
				p.options.Log.Say("calls are refused until this is put right: " + settings.PolicyError)
			}
			conn.Close()
		}
		p.options.Log.Say(fmt.Sprintf("serving %s at http://%s%s", r.url.Host, address, t.pathOf(id)))
	}
	if len(t.routes) == 0 {
		p.options.Log.Say(fmt.Sprintf("listening at http://%s, with no routes yet", address))
	}
}

func (p *Proxy) stop(server *http.Server) {
	p.reloading.Lock()
	last := p.table.Swap(&table{final: true})
	p.reloading.Unlock()
	for _, r := range last.routes {
		r.close(errStopping)
	}
	ctx, cancel := context.WithTimeout(context.Background(), shutdownGrace)
	defer cancel()
	if server.Shutdown(ctx) != nil {
		_ = server.Close()
	}
	p.closing.Wait()
	p.transport.CloseIdleConnections()
}

func (p *Proxy) handle(w http.ResponseWriter, request *http.Request) {
	if !p.guard(w, request) {
		return
	}
	r, rest := p.current().find(request.URL.Path)
	if r == nil {
		refuse(w, http.StatusNotFound, "The proxy has no route at this path.")
		return
	}
	if !r.admit(w, request, rest) {
		return
	}
	switch request.Method {
	case http.MethodPost:
		r.post(w, request)
	case http.MethodGet, http.MethodDelete:
		r.fetch(w, request)
	default:
		w.Header().Set("Allow", allowedMethods)
		refuse(w, http.StatusMethodNotAllowed, "MCP uses only "+allowedMethods+".")
	}
}

// refuse answers a request that goes no further, with an error that names no call.
func refuse(w http.ResponseWriter, status int, text string) {
	w.Header().Set("Content-Type", typeJSON)
	w.WriteHeader(status)
	_, _ = w.Write(relay.ErrorReply(nil, relay.CodeRefused, pb.RefusalPrefix+text))
}

type peerKey struct{}

// withPeer lets a connection's requests ask, once between them, which process made it.
func (p *Proxy) withPeer(ctx context.Context, conn net.Conn) context.Context {
	return context.WithValue(ctx, peerKey{}, sync.OnceValue(func() process.Info { return p.peers.Of(conn) }))
}

// peerOf returns the process that sent a request, or the zero Info.
func peerOf(request *http.Request) process.Info {
	return request.Context().Value(peerKey{}).(func() process.Info)()
}

// remarks passes the HTTP server's complaints to the log.
type remarks struct{ log *eventlog.Log }

func (r remarks) Write(line []byte) (int, error) {
	r.log.Say(strings.TrimSpace(string(line)))
	return len(line), nil
}

// withoutURL drops the address from an error of package http: it may hold a credential.
func withoutURL(err error) error {
	if failure, ok := errors.AsType[*url.Error](err); ok {
		return failure.Err
	}
	return err
}
