package proxy

import (
	"cmp"
	"crypto/subtle"
	"net/http"
	"net/url"
	"strings"
	"sync"

	"google.golang.org/protobuf/proto"

	"github.com/agentgate-mcp/agentgate/dataplane/relay"
	"github.com/agentgate-mcp/agentgate/internal/document"
	"github.com/agentgate-mcp/agentgate/internal/login"
	"github.com/agentgate-mcp/agentgate/internal/process"
	"github.com/agentgate-mcp/agentgate/internal/routes"
	pb "github.com/agentgate-mcp/agentgate/proto/agentgate/v1"
)

// A route is one remote server, and the clients that use it.
type route struct {
	proxy    *Proxy
	spec     routes.Route
	url      *url.URL
	hello    *pb.Hello
	upstream *http.Client

	// mu guards the rest, and the state of the route's clients and sessions.
	mu       sync.Mutex
	clients  map[processKey]*client
	sessions map[sessionKey]*session
	closed   error
}

func (p *Proxy) newRoute(id string, spec routes.Route) (*route, error) {
	address, err := url.Parse(spec.URL)
	if err != nil {
		return nil, withoutURL(err)
	}
	hello, file := proto.CloneOf(p.options.Hello), p.options.RoutesFile
	hello.Url, hello.Server = strings.ToValidUTF8(spec.URL, "\uFFFD"), cmp.Or(spec.Name, id, hello.Server)
	hello.Agent, hello.Mode = cmp.Or(spec.Agent, hello.Agent), cmp.Or(spec.Mode, hello.Mode)
	hello.PolicyFile = cmp.Or(document.PathBeside(file, spec.Policy), hello.PolicyFile)
	hello.ProjectRoot = cmp.Or(document.PathBeside(file, spec.ProjectRoot), hello.ProjectRoot)
	var transport http.RoundTripper = p.transport
	if p.options.Saved && spec.Secret != "" {
		transport = &login.Transport{Route: id, Upstream: address, Store: login.For(p.options.Home, spec.URL), Base: transport}
	}
	return &route{
		proxy: p, spec: spec, url: address, hello: hello,
		upstream: &http.Client{Transport: transport, CheckRedirect: checkRedirect},
		clients:  map[processKey]*client{}, sessions: map[sessionKey]*session{},
	}, nil
}

// admit checks the caller; rest is what follows the route's id in the path. If it
// returns false, it has answered.
func (r *route) admit(w http.ResponseWriter, request *http.Request, rest string) bool {
	shown := cmp.Or(rest, request.Header.Get(routes.SecretHeader))
	switch {
	case r.spec.Secret == "" && r.proxy.options.Saved:
		refuse(w, http.StatusForbidden, "This saved route has no secret, so it is not served. Ask the user to run `agentctl status`.")
	case r.spec.Secret == "" && rest != "":
		refuse(w, http.StatusNotFound, "The proxy has no route at this path.")
	case r.spec.Secret != "" && subtle.ConstantTimeCompare([]byte(shown), []byte(r.spec.Secret)) != 1:
		refuse(w, http.StatusForbidden, "This route needs its secret, at the end of the URL or in the header "+routes.SecretHeader+".")
	default:
		return true
	}
	return false
}

func (r *route) connect(clientPID int) *relay.Connection {
	options, hello := &r.proxy.options, proto.CloneOf(r.hello)
	hello.ClientPid = int32(clientPID)
	return relay.Open(relay.Options{Daemon: options.Daemon, Hello: hello, Log: options.Log, Adjust: options.Adjust})
}

// close answers all that is open with the cause, and takes no more.
func (r *route) close(cause error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.closed = cause
	for _, c := range r.clients {
		c.close(cause)
	}
}

// A processKey names a process. All that cannot be identified share the zero key.
type processKey struct {
	pid     int
	started uint64
}

func keyOf(peer process.Info) processKey { return processKey{peer.PID, peer.Started} }
