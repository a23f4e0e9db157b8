// Package dashboard serves the Control Center on loopback, and decides who may
// reach ControlService through it.
package dashboard

import (
	"errors"
	"fmt"
	"net"
	"net/http"
	"strings"
	"time"

	"github.com/agentgate-mcp/agentgate/proto/agentgate/v1/agentgatev1connect"
	"github.com/agentgate-mcp/agentgate/web"
)

const (
	maxRequestBytes = 4 << 20
	maxHeaderBytes  = 64 << 10
	headerTimeout   = 10 * time.Second
	idleTimeout     = 2 * time.Minute
)

// Options configure a Dashboard.
type Options struct {
	// Listen is a loopback host and a port.
	Listen string
	// FixedToken, if set, is always accepted.
	FixedToken string
	// API serves ControlService, to requests that carry a token.
	API http.Handler
}

// Dashboard is the Control Center's HTTP server.
type Dashboard struct {
	listener net.Listener
	server   *http.Server
	access   *access
}

// New listens at once, on another port if the one asked for cannot be had.
func New(options Options) (*Dashboard, error) {
	listener, err := listen(options.Listen)
	if err != nil {
		return nil, err
	}
	access := newAccess(options.FixedToken)
	mux := http.NewServeMux()
	mux.Handle("POST /"+agentgatev1connect.ControlServiceName+"/", access.require(limited(options.API, maxRequestBytes)))
	mux.Handle("POST /sign-in", limited(http.HandlerFunc(access.signIn), maxSignInBytes))
	mux.HandleFunc("POST /sign-out", access.signOut)
	mux.Handle("GET /", newSite(web.Files()))
	return &Dashboard{
		listener: listener,
		access:   access,
		server: &http.Server{
			Handler:           guarded(mux),
			MaxHeaderBytes:    maxHeaderBytes,
			ReadHeaderTimeout: headerTimeout,
			IdleTimeout:       idleTimeout,
		},
	}, nil
}

func listen(address string) (net.Listener, error) {
	host, port, err := net.SplitHostPort(address)
	if err == nil {
		_, err = net.LookupPort("tcp", port)
	}
	if err != nil {
		return nil, fmt.Errorf("ui.listen: %w", err)
	}
	if !isLoopback(host) {
		return nil, fmt.Errorf("ui.listen: %q is not a loopback address\nUse 127.0.0.1, and reach it from elsewhere through SSH", address)
	}
	if strings.EqualFold(host, "localhost") {
		host = "127.0.0.1" // whatever the resolver would say
	}
	if listener, err := net.Listen("tcp", net.JoinHostPort(host, port)); err == nil {
		return listener, nil
	}
	listener, err := net.Listen("tcp", net.JoinHostPort(host, "0"))
	if err != nil {
		return nil, fmt.Errorf("ui.listen: %w", err)
	}
	return listener, nil
}

// URL is where the Control Center is served.
func (d *Dashboard) URL() string { return "http://" + d.listener.Addr().String() }

// SignInLink returns a link that signs one browser in. The code is in the
// fragment, which browsers send to nobody.
func (d *Dashboard) SignInLink() string { return d.URL() + "/#code=" + d.access.newCode() }

// Serve answers requests, and returns nil after Close.
func (d *Dashboard) Serve() error {
	if err := d.server.Serve(d.listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

// Close stops listening and ends every request, open streams included.
func (d *Dashboard) Close() error {
	err := d.server.Close()
	_ = d.listener.Close() // the server has closed it already, unless Serve never ran
	return err
}
