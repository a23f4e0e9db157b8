package proxy

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"sync/atomic"
	"time"

	"github.com/agentgate-mcp/agentgate/dataplane/relay"
	"github.com/agentgate-mcp/agentgate/internal/login"
	"github.com/agentgate-mcp/agentgate/internal/nonblock"
)

// Limits on reaching a server.
const (
	ConnectTimeout = 10 * time.Second
	MaxRedirects   = 5
)

// A stream that has given its reply has this long to end, so that its connection can be used again.
const drainTimeout = time.Second

func newTransport() *http.Transport {
	return &http.Transport{
		Proxy: http.ProxyFromEnvironment, DialContext: dial, TLSHandshakeTimeout: ConnectTimeout,
		ForceAttemptHTTP2: true, HTTP2: &http.HTTP2Config{SendPingTimeout: time.Minute},
		MaxIdleConnsPerHost: 64, IdleConnTimeout: 90 * time.Second, MaxResponseHeaderBytes: MaxHeaderBytes,
	}
}

func dial(ctx context.Context, network, address string) (net.Conn, error) {
	conn, err := (&net.Dialer{Timeout: ConnectTimeout}).DialContext(ctx, network, address)
	return nonblock.Conn(conn), err
}

// checkRedirect follows only what takes the same request to the same origin. The client
// is never shown a redirect, which would lead it past the proxy.
func checkRedirect(next *http.Request, earlier []*http.Request) error {
	switch first := earlier[0]; {
	case originOf(next.URL) != originOf(first.URL):
		return relay.Undelivered{Cause: errors.New("the server redirects to another origin, where credentials are not sent; give the proxy its final URL")}
	case next.Method != first.Method:
		return fmt.Errorf("the server answered with a redirect (%d) that would drop the message", next.Response.StatusCode)
	case len(earlier) > MaxRedirects:
		return relay.Undelivered{Cause: fmt.Errorf("the server redirects more than %d times", MaxRedirects)}
	}
	next.Header.Del("Referer")
	return nil
}

// An answer is a server's response, while its body is read.
type answer struct {
	*http.Response
	ctx      context.Context
	hangUp   context.CancelCauseFunc
	deadline *time.Timer
	detach   func() bool // from the context that it was asked under
	// Until there is a connection, the server has got nothing.
	connected atomic.Bool
}

// ask makes one request of the server. The caller must close the answer.
func (r *route) ask(ctx context.Context, method string, target *url.URL, header http.Header, body []byte) (*answer, error) {
	a, timeout := &answer{}, r.proxy.options.UpstreamTimeout
	a.ctx, a.hangUp = context.WithCancelCause(context.Background())
	a.detach = context.AfterFunc(ctx, func() { a.hangUp(context.Cause(ctx)) })
	a.deadline = time.AfterFunc(timeout, func() {
		a.hangUp(fmt.Errorf("the server did not answer within %s (--upstream-timeout)", timeout))
	})
	request := &http.Request{Method: method, URL: target, Header: header, ContentLength: int64(len(body))}
	if body != nil {
		request.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(body)), nil }
		request.Body, _ = request.GetBody()
	}
	trace := &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { a.connected.Store(true) }}
	var err error
	if a.Response, err = r.upstream.Do(request.WithContext(httptrace.WithClientTrace(a.ctx, trace))); err != nil { //nolint:bodyclose // answer.close does
		err = a.explain(withoutURL(err))
	} else {
		err = a.check()
	}
	if err != nil {
		a.close()
		return nil, err
	}
	return a, nil
}

func (a *answer) check() error {
	if a.StatusCode < http.StatusOK || a.StatusCode >= http.StatusMultipleChoices && !a.failed() {
		return fmt.Errorf("the server answered with the status %d, which cannot be followed", a.StatusCode)
	}
	// The transport asks for gzip, and takes the header off what it unpacks.
	if encoding := a.Header.Get("Content-Encoding"); encoding != "" && encoding != "identity" {
		return errors.New("the server's answer is compressed in a way that was not asked for, and cannot be scanned")
	}
	return nil
}

// explain words the failure of a request, or of reading its answer.
func (a *answer) explain(err error) error {
	if cause := context.Cause(a.ctx); cause != nil {
		return cause
	}
	if _, ok := errors.AsType[*login.Error](err); ok {
		return relay.Undelivered{Cause: err}
	}
	network, isNetwork := errors.AsType[*net.OpError](err)
	switch {
	case !a.connected.Load(), isNetwork && (network.Op == "dial" || network.Op == "proxyconnect"):
		return relay.Undelivered{Cause: fmt.Errorf("the server cannot be reached: %w", err)}
	case isNetwork, errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return errors.New("the server closed the connection before it had answered")
	}
	return err
}

func (a *answer) failed() bool { return a.StatusCode >= http.StatusBadRequest }

func (a *answer) isStream() bool { return !a.failed() && mediaType(a.Header) == typeEvents }

// drain reads what is left, for a moment at most.
func (a *answer) drain() {
	a.deadline.Reset(drainTimeout)
	_, _ = io.Copy(io.Discard, a.Body)
}

func (a *answer) close() {
	if a.Response != nil {
		_ = a.Body.Close()
	}
	a.deadline.Stop()
	a.detach()
	a.hangUp(nil)
}
