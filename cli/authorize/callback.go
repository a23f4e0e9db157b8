package authorize

import (
	"cmp"
	"context"
	"crypto/subtle"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/auth"

	"github.com/agentgate-mcp/agentgate/internal/routes"
)

// Patience is how long a person gets to log in.
const Patience = 10 * time.Minute

// callback is the loopback page to which the authorization server sends the browser back.
type callback struct {
	url      string
	listener net.Listener
	server   http.Server
	done     chan struct{} // closed once outcome is set
	outcome  error
}

// listen takes a free port, unless the client was registered with a fixed one.
func listen(redirectURL string) (*callback, error) {
	u, err := url.Parse(cmp.Or(redirectURL, "http://127.0.0.1:0/callback"))
	if err != nil || u.Scheme != "http" || !routes.IsLoopback(u.Hostname()) || u.Port() == "" {
		return nil, errors.New("the redirect URL must be on this machine and name a port, as http://127.0.0.1:8123/callback does")
	}
	listener, err := net.Listen("tcp", u.Host)
	if err != nil {
		return nil, fmt.Errorf("cannot wait for the browser: %w", err)
	}
	if u.Port() == "0" {
		u.Host = listener.Addr().String()
	}
	return &callback{url: u.String(), listener: listener, done: make(chan struct{})}, nil
}

// await ignores a visit without the state, so that no other page or program can end the login.
func (c *callback) await(ctx context.Context, state string, show func()) (*auth.AuthorizationResult, error) {
	visits := make(chan url.Values, 1)
	c.server.ReadHeaderTimeout = 10 * time.Second
	c.server.Handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if subtle.ConstantTimeCompare([]byte(r.URL.Query().Get("state")), []byte(state)) != 1 {
			http.Error(w, "This is not the login that agentctl is waiting for.", http.StatusBadRequest)
			return
		}
		select {
		case visits <- r.URL.Query():
		default:
		}
		if <-c.done; c.outcome != nil {
			http.Error(w, "The login failed. The terminal says why.", http.StatusBadRequest)
			return
		}
		fmt.Fprintln(w, "AgentGate is logged in. You can close this tab.")
	})
	go func() { _ = c.server.Serve(c.listener) }() // finish ends it
	show()
	select {
	case query := <-visits:
		if query.Get("code") == "" {
			return nil, fmt.Errorf("the authorization server refused: %s", strings.TrimSpace(cmp.Or(query.Get("error"), "it sent no code")+" "+query.Get("error_description")))
		}
		return &auth.AuthorizationResult{Code: query.Get("code"), State: state, Iss: query.Get("iss")}, nil
	case <-time.After(Patience):
		return nil, fmt.Errorf("the browser did not come back within %.0f minutes", Patience.Minutes())
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// finish tells the browser how the login ended.
func (c *callback) finish(outcome error) {
	c.outcome = outcome
	close(c.done)
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	_ = c.server.Shutdown(ctx)
	_ = c.listener.Close()
}
