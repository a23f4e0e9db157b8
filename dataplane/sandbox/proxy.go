package sandbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"net/netip"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"
)

const (
	// maxProxyConnections leaves the keeper the descriptors that it needs to end the server.
	maxProxyConnections = 256
	maxProxyHeaderBytes = 64 << 10
	// maxReportedHost is the longest name that DNS has, with a port.
	maxReportedHost = 253 + len(":65535")
	proxyDialLimit  = 30 * time.Second
	proxyIdleLimit  = 90 * time.Second
)

var (
	errNotAllowed = errors.New("no --allow-host names it")
	errInward     = errors.New("it leads to a local or private address, which --allow-host must name too")
)

// proxy is a server's only way out: an HTTP proxy that connects to allowed hosts.
type proxy struct {
	hosts   hostList
	refused func(host string)
	plain   httputil.ReverseProxy
}

// serveProxy serves until the listener is closed.
func serveProxy(listener *net.TCPListener, hosts hostList, refused func(host string)) {
	silent := log.New(io.Discard, "", 0)
	p := &proxy{hosts: hosts, refused: refused}
	p.plain = httputil.ReverseProxy{
		Rewrite:       func(r *httputil.ProxyRequest) { r.Out.URL.RawQuery = r.In.URL.RawQuery },
		Transport:     &http.Transport{DialContext: p.dial, DisableCompression: true, IdleConnTimeout: proxyIdleLimit, MaxIdleConns: maxProxyConnections},
		FlushInterval: -1,
		ErrorHandler:  p.fail,
		ErrorLog:      silent,
	}
	server := &http.Server{Handler: p, MaxHeaderBytes: maxProxyHeaderBytes, IdleTimeout: proxyIdleLimit, ErrorLog: silent}
	_ = server.Serve(limitedListener{listener, make(chan struct{}, maxProxyConnections)})
}

// limitedListener closes connections past its limit at once. Unlike those of
// netutil.LimitListener, the others can still be half closed.
type limitedListener struct {
	*net.TCPListener
	slots chan struct{}
}

func (l limitedListener) Accept() (net.Conn, error) {
	for {
		conn, err := l.AcceptTCP()
		if err != nil {
			return nil, err
		}
		select {
		case l.slots <- struct{}{}:
			return &countedConn{conn, sync.OnceFunc(func() { <-l.slots })}, nil
		default:
			conn.Close()
		}
	}
}

type countedConn struct {
	*net.TCPConn
	release func()
}

func (c *countedConn) Close() error {
	c.release()
	return c.TCPConn.Close()
}

func (p *proxy) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	switch {
	case r.URL.Host == "":
		http.Error(w, "[AgentGate] This is a proxy. Send CONNECT, or a request with a full URL.", http.StatusBadRequest)
	case r.Method == http.MethodConnect:
		p.tunnel(w, r)
	default:
		p.plain.ServeHTTP(w, r)
	}
}

// dial is where every connection is judged: by name before any lookup, and by
// address at the moment of connecting, so that a second lookup cannot change it.
func (p *proxy) dial(ctx context.Context, _, target string) (net.Conn, error) {
	host, portText, _ := net.SplitHostPort(target)
	port, err := strconv.ParseUint(portText, 10, 16)
	if err != nil || !p.hosts.allows(host, uint16(port)) {
		return nil, errNotAllowed
	}
	dialer := net.Dialer{Timeout: proxyDialLimit, Control: func(_, address string, _ syscall.RawConn) error {
		if to, err := netip.ParseAddrPort(address); err != nil || !p.hosts.reaches(host, to) {
			return errInward
		}
		return nil
	}}
	return dialer.DialContext(ctx, "tcp", target)
}

func (p *proxy) fail(w http.ResponseWriter, r *http.Request, err error) {
	target := net.JoinHostPort(r.URL.Hostname(), cmp.Or(r.URL.Port(), map[string]string{"http": "80"}[r.URL.Scheme], "443"))
	target = strings.ToValidUTF8(target[max(0, len(target)-maxReportedHost):], "?")
	if !errors.Is(err, errNotAllowed) && !errors.Is(err, errInward) {
		http.Error(w, fmt.Sprintf("[AgentGate] Cannot reach %s: %v", target, err), http.StatusBadGateway)
		return
	}
	if p.refused != nil {
		p.refused(target)
	}
	http.Error(w, fmt.Sprintf("[AgentGate] The sandbox refuses %s: %v.", target, err), http.StatusForbidden)
}

func (p *proxy) tunnel(w http.ResponseWriter, r *http.Request) {
	// A client may send all that it has, and close its half, before the answer.
	far, err := p.dial(context.WithoutCancel(r.Context()), "tcp", r.URL.Host)
	if err != nil {
		p.fail(w, r, err)
		return
	}
	defer far.Close()
	near, buffered, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return
	}
	defer near.Close()
	if _, err := io.WriteString(near, "HTTP/1.1 200 Connection established\r\n\r\n"); err != nil {
		return
	}
	sent := make(chan struct{})
	go func() {
		defer close(sent)
		_, _ = io.CopyN(far, buffered, int64(buffered.Reader.Buffered()))
		carry(far, near)
	}()
	carry(near, far)
	<-sent
}

// carry copies one direction, and passes on its end.
func carry(to, from net.Conn) {
	if _, err := io.Copy(to, from); err != nil {
		to.Close()
	} else if half, ok := to.(interface{ CloseWrite() error }); ok {
		_ = half.CloseWrite()
	}
}
