package harness

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

// Era is a revision of MCP.
type Era string

// The last revision with a handshake, and the first without.
const (
	Legacy Era = "2025-11-25"
	Modern Era = "2026-07-28"
)

// Eras lists both, for tests that run in each.
var Eras = []Era{Legacy, Modern}

// Conn is a raw MCP client, safe for concurrent use. Wherever it takes params,
// arguments or a result, a string is raw JSON and anything else is marshalled.
type Conn struct {
	Era Era
	// Capabilities is what the client declares, and Name what it calls itself.
	Capabilities JSON
	Name         string

	t         testing.TB
	transport Transport
	sending   sync.Mutex
	lastID    atomic.Int64

	mu      sync.Mutex
	arrived *sync.Cond
	all     []Message
	unread  []Message
	ended   error
}

// NewConn starts reading from the transport, and sends nothing yet.
func NewConn(t testing.TB, transport Transport, era Era) *Conn {
	c := &Conn{Era: era, Capabilities: "{}", Name: "e2e", t: t, transport: transport}
	c.arrived = sync.NewCond(&c.mu)
	c.lastID.Store(1000) // clear of the ids that tests write by hand
	go c.read()
	return c
}

func (c *Conn) read() {
	for {
		text, err := c.transport.Receive()
		message := ParseMessage(text)
		c.mu.Lock()
		if c.ended = err; err == nil {
			c.all, c.unread = append(c.all, message), append(c.unread, message)
		}
		c.mu.Unlock()
		c.arrived.Broadcast()
		if err != nil {
			return
		}
	}
}

// Send sends exactly these bytes as one message.
func (c *Conn) Send(message string) {
	c.t.Helper()
	c.sending.Lock()
	defer c.sending.Unlock()
	must(c.t, c.transport.Send([]byte(message)))
}

// Close ends the client's side, as a client that quits does.
func (c *Conn) Close() { _ = c.transport.Close() }

// Request sends a request and returns its id. In the modern era it adds the
// required _meta members.
func (c *Conn) Request(method string, params any) JSON {
	c.t.Helper()
	id := JSON(strconv.FormatInt(c.lastID.Add(1), 10))
	body := raw(params)
	if c.Era == Modern {
		body = c.withMeta(body)
	}
	c.Send(fmt.Sprintf(`{"jsonrpc":"2.0","id":%s,"method":%s,"params":%s}`, id, Encode(method), body))
	return id
}

func (c *Conn) withMeta(params JSON) JSON {
	members := params.Members()
	meta := Args{
		"io.modelcontextprotocol/protocolVersion":    c.Era,
		"io.modelcontextprotocol/clientCapabilities": c.Capabilities,
		"io.modelcontextprotocol/clientInfo":         c.info(),
	}
	for name, value := range members["_meta"].Members() {
		meta[name] = value
	}
	members["_meta"] = Encode(meta)
	return Encode(members)
}

func (c *Conn) info() Args { return Args{"name": c.Name, "version": "1"} }

func raw(value any) JSON {
	switch value := value.(type) {
	case nil:
		return "{}"
	case string:
		return JSON(value)
	case JSON:
		return value
	}
	return Encode(value)
}

// Notify sends a notification.
func (c *Conn) Notify(method string, params any) {
	c.t.Helper()
	c.Send(fmt.Sprintf(`{"jsonrpc":"2.0","method":%s,"params":%s}`, Encode(method), raw(params)))
}

// Reply answers a request from the server.
func (c *Conn) Reply(id JSON, result any) {
	c.t.Helper()
	c.Send(fmt.Sprintf(`{"jsonrpc":"2.0","id":%s,"result":%s}`, id, raw(result)))
}

// Cancel withdraws a request.
func (c *Conn) Cancel(id JSON) {
	c.t.Helper()
	c.Notify("notifications/cancelled", Args{"requestId": id})
}

// Do sends a request and awaits its reply.
func (c *Conn) Do(method string, params any) Message {
	c.t.Helper()
	return c.Await(c.Request(method, params))
}

// Begin sends a tool call and returns its id.
func (c *Conn) Begin(tool string, arguments any) JSON {
	c.t.Helper()
	return c.Request("tools/call", fmt.Sprintf(`{"name":%s,"arguments":%s}`, Encode(tool), raw(arguments)))
}

// Call calls a tool and awaits its reply, which may be a failure.
func (c *Conn) Call(tool string, arguments any) Message {
	c.t.Helper()
	return c.Await(c.Begin(tool, arguments))
}

// MustCall calls a tool that has to succeed, and returns its text.
func (c *Conn) MustCall(tool string, arguments any) string {
	c.t.Helper()
	return c.succeeded(c.Call(tool, arguments)).Text()
}

func (c *Conn) succeeded(reply Message) Message {
	c.t.Helper()
	if reply.Failed() {
		c.t.Fatalf("the request failed: %s", reply)
	}
	return reply
}

// Greet opens the conversation as its era does, and returns the server's reply.
func (c *Conn) Greet() Message {
	c.t.Helper()
	if c.Era == Modern {
		return c.succeeded(c.Do("server/discover", nil))
	}
	reply := c.succeeded(c.Do("initialize", Args{"protocolVersion": c.Era, "capabilities": c.Capabilities, "clientInfo": c.info()}))
	c.Notify("notifications/initialized", nil)
	return reply
}

// List gathers the entries of every page, such as List("prompts/list", "prompts").
func (c *Conn) List(method, member string) (entries []JSON) {
	c.t.Helper()
	for params := (Args{}); ; {
		result := c.succeeded(c.Do(method, params)).Get("result")
		entries = append(entries, result.Get(member).List()...)
		cursor := result.Get("nextCursor").Str()
		if cursor == "" {
			return entries
		}
		params["cursor"] = cursor
	}
}

// Tools lists the names of the tools.
func (c *Conn) Tools() (names []string) {
	c.t.Helper()
	for _, tool := range c.List("tools/list", "tools") {
		names = append(names, tool.Get("name").Str())
	}
	return names
}

// Await takes the reply whose id has exactly this text: `7` or `"a"`.
func (c *Conn) Await(id JSON) Message {
	c.t.Helper()
	return c.AwaitMatch("the reply to "+string(id), replyTo(id))
}

func replyTo(id JSON) func(Message) bool {
	return func(m Message) bool { return m.ID == id && m.Method == "" }
}

// AwaitMethod takes the next notification or request with this method.
func (c *Conn) AwaitMethod(method string) Message {
	c.t.Helper()
	return c.AwaitMatch(method, func(m Message) bool { return m.Method == method })
}

// Next takes the next message, whatever it is.
func (c *Conn) Next() Message {
	c.t.Helper()
	return c.AwaitMatch("a message", func(Message) bool { return true })
}

// AwaitMatch takes the first matching message that no other wait has taken.
func (c *Conn) AwaitMatch(what string, match func(Message) bool) (found Message) {
	c.t.Helper()
	c.waitUntil(what, func() bool {
		i := slices.IndexFunc(c.unread, match)
		if i >= 0 {
			found = c.unread[i]
			c.unread = slices.Delete(c.unread, i, i+1)
		}
		return i >= 0
	})
	return found
}

// AwaitEnd waits for the other side to close, and returns what no wait has taken.
func (c *Conn) AwaitEnd() []Message {
	c.t.Helper()
	c.waitUntil("the connection's end", func() bool { return c.ended != nil })
	return c.Unread()
}

func (c *Conn) waitUntil(what string, done func() bool) {
	c.t.Helper()
	late := false
	timer := time.AfterFunc(Patience, func() {
		c.mu.Lock()
		late = true
		c.mu.Unlock()
		c.arrived.Broadcast()
	})
	defer timer.Stop()
	c.mu.Lock()
	defer c.mu.Unlock()
	for !done() {
		if c.ended != nil || late {
			var unread strings.Builder
			for _, message := range c.unread {
				fmt.Fprintln(&unread, message)
			}
			c.t.Fatalf("gave up waiting for %s (connection's error: %v); unread:\n%s", what, c.ended, tail(unread.String()))
		}
		c.arrived.Wait()
	}
}

// Messages is everything received so far, taken or not.
func (c *Conn) Messages() []Message {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.all)
}

// Unread is what has been received and not taken by a wait.
func (c *Conn) Unread() []Message {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.unread)
}

// Answered reports whether a reply with this id has arrived so far.
func (c *Conn) Answered(id JSON) bool { return slices.ContainsFunc(c.Messages(), replyTo(id)) }
