package harness

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"io"
	"iter"
	"net/http"
	"net/url"
	"path/filepath"
	"regexp"
	"strings"
)

// Proxy is a running agentgate --listen.
type Proxy struct {
	*Process
	// Origin is http://HOST:PORT, and URL the path /mcp there.
	Origin, URL string
}

var announcedOrigin = regexp.MustCompile(` at (http://[\d.:]+)[/,]`)

// Proxy starts agentgate --listen on a free port, with these flags.
func (w *World) Proxy(flags ...string) *Proxy {
	w.t.Helper()
	p := w.Client().Start(append([]string{filepath.Join(w.Bin, "agentgate"), "--listen", "127.0.0.1:0"}, flags...)...)
	Eventually(w.t, "the proxy to listen", func() bool { return announcedOrigin.MatchString(p.Stderr()) })
	origin := announcedOrigin.FindStringSubmatch(p.Stderr())[1]
	return &Proxy{p, origin, origin + "/mcp"}
}

// Dial connects to a URL over Streamable HTTP, greets the server and lists its tools.
func (c *Client) Dial(address string) *Conn {
	w := c.w
	w.t.Helper()
	transport := c.httpClient(address)
	conn := NewConn(w.t, transport, w.Era)
	if conn.Greet(); w.Era == Legacy {
		must(w.t, transport.exchange(http.MethodGet, nil))
	}
	conn.Tools()
	return conn
}

// Dial is [Client.Dial] from a new client.
func (w *World) Dial(address string) *Conn {
	w.t.Helper()
	return w.Client().Dial(address)
}

// DialSSE is [World.Dial] for the HTTP+SSE transport.
func (w *World) DialSSE(address string) *Conn {
	w.t.Helper()
	transport := w.Client().httpClient(address)
	must(w.t, transport.exchange(http.MethodGet, nil))
	endpoint, err := transport.Receive()
	must(w.t, err)
	base, err := url.Parse(address)
	must(w.t, err)
	resolved, err := base.Parse(string(endpoint))
	must(w.t, err)
	transport.url = resolved.String()
	conn := NewConn(w.t, transport, w.Era)
	conn.Greet()
	conn.Tools()
	return conn
}

// An httpClient posts each message, and receives from every response. Send returns
// with the response's headers, so messages arrive in order.
type httpClient struct {
	http         *http.Client
	url, session string
	ctx          context.Context
	cancel       context.CancelFunc
	received     chan []byte
}

func (c *Client) httpClient(address string) *httpClient {
	ctx, cancel := context.WithCancel(c.w.t.Context())
	return &httpClient{http: c.HTTP(), url: address, ctx: ctx, cancel: cancel, received: make(chan []byte)}
}

func (c *httpClient) Send(message []byte) error { return c.exchange(http.MethodPost, message) }

func (c *httpClient) exchange(method string, message []byte) error {
	request, err := http.NewRequestWithContext(c.ctx, method, c.url, bytes.NewReader(message))
	if err != nil {
		return err
	}
	request.Header = http.Header{"Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"}}
	if c.session != "" {
		request.Header.Set("Mcp-Session-Id", c.session)
	}
	response, err := c.http.Do(request) //nolint:bodyclose // read closes it
	if err != nil {
		return err
	}
	if session := response.Header.Get("Mcp-Session-Id"); session != "" {
		c.session = session
	}
	go c.read(response)
	return nil
}

func (c *httpClient) read(response *http.Response) {
	defer response.Body.Close()
	deliver := func(message []byte) {
		if len(message) > 0 {
			select {
			case c.received <- message:
			case <-c.ctx.Done():
			}
		}
	}
	if response.Header.Get("Content-Type") != "text/event-stream" {
		body, _ := io.ReadAll(response.Body)
		deliver(body)
		return
	}
	for event := range Events(response.Body) {
		deliver([]byte(event["data"]))
	}
}

func (c *httpClient) Receive() ([]byte, error) {
	select {
	case message := <-c.received:
		return message, nil
	case <-c.ctx.Done():
		return nil, io.EOF
	}
}

func (c *httpClient) Close() error {
	c.cancel()
	return nil
}

// Event is the fields of a server-sent event. A comment has the empty name.
type Event map[string]string

// Events yields the events of a stream as they come.
func Events(stream io.Reader) iter.Seq[Event] {
	return func(yield func(Event) bool) {
		event := Event{}
		for lines := bufio.NewReader(stream); ; {
			line, err := lines.ReadString('\n')
			name, value, _ := strings.Cut(strings.TrimSuffix(line, "\n"), ":")
			switch {
			case err != nil, line == "\n" && !yield(event):
				return
			case line == "\n":
				event = Event{}
			default:
				event[name] += strings.TrimPrefix(value, " ")
			}
		}
	}
}

// WriteEvents starts or continues an event stream with exactly this text, and flushes it.
func WriteEvents(w http.ResponseWriter, text string) {
	w.Header().Set("Content-Type", "text/event-stream")
	_, _ = fmt.Fprint(w, text)
	_ = http.NewResponseController(w).Flush()
}
