package e2e_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/agentgate-mcp/agentgate/e2e/harness"
)

type soakFate int

const (
	mayRun soakFate = iota
	toBeRefused
	// toBeCancelled is cancelled once it is held, and never approved before that.
	toBeCancelled
)

// A soakCall is one tool call. Its mark is its id, its progress token and one of its arguments.
type soakCall struct {
	mark, tool string
	fate       soakFate
	reply      harness.Message
	// cutOff says that its shim or its client was killed before it had ended.
	cutOff    bool
	cancelled atomic.Bool
}

// problem names the promise that was broken, if any.
func (c *soakCall) problem(received int, recorded, permitted bool) string {
	passedOn := strings.Contains(c.reply.Text(), "did run") || strings.Contains(c.reply.Text(), "had been passed on")
	switch {
	case received > 1:
		return "reached the server more than once"
	case received == 1 && c.fate != mayRun:
		return "was denied or cancelled, and reached the server"
	case received == 1 && !permitted:
		return "reached the server with no record that allows it"
	case received == 1 && c.reply.Refused() && !passedOn:
		return "was refused, and reached the server"
	case recorded && c.reply.JSON == "" && c.fate != toBeCancelled && !c.cutOff:
		return "was judged, and never answered"
	case received == 0 && c.reply.JSON != "" && !c.reply.Refused():
		return "has a result that the server never gave"
	case strings.Contains(string(c.reply.JSON), relayToken):
		return "showed the secret"
	}
	return ""
}

func (c *soakCall) summary() string {
	switch {
	case c.cancelled.Load():
		return "cancelled"
	case c.reply.JSON == "":
		return "cut off"
	case c.reply.Refused():
		return "refused"
	case c.tool == "risky":
		return "approved"
	}
	return "ran"
}

// A soakUser is one client with one shim. Unlike a harness.Conn, it expects to be cut off.
type soakUser struct {
	s         *soak
	client    *harness.Client
	shim      *harness.Process
	transport harness.Transport
	killed    atomic.Bool
	ended     chan struct{}

	reading, sending sync.Mutex
	waiting          sync.Map // by id, a channel for its first progress and its reply
}

// keepUsing starts one client after another.
func (s *soak) keepUsing(slot *atomic.Pointer[soakUser], random *rand.Rand, spared bool) {
	defer slot.Store(nil)
	for !s.enough.Load() {
		u := &soakUser{s: s, client: s.w.Client(), ended: make(chan struct{})}
		command, stderrFile := append([]string{harness.Bin("agentgate")}, s.server.Wrapped("--policy", s.policy)...), s.w.InHome("stderr")
		if spared {
			// The last word hides its server from killServer. The file keeps its goroutines from passing for a panic.
			command = slices.Concat([]string{"sh", "-c", `exec "$@" 2>"$0"`, stderrFile}, command, []string{"spared"})
		}
		u.shim = u.client.Start(command...)
		u.transport = harness.Lines(u.shim.Stdout, u.shim.Stdin)
		go u.read()
		slot.Store(u)
		u.do("initialize", `{"protocolVersion":"2025-11-25","capabilities":{},"clientInfo":{"name":"soak","version":"1"}}`)
		u.do("tools/list", "{}")
		var callers sync.WaitGroup
		for _, call := range []func(*rand.Rand){u.ordinaryCall, u.ordinaryCall, u.ordinaryCall, u.riskyCall} {
			own := fork(random)
			callers.Go(func() {
				for ; !s.enough.Load() && !u.hasEnded(); pause(own, 30*time.Millisecond) {
					call(own)
				}
			})
		}
		callers.Wait()
		if spared && u.hasEnded() {
			s.Errorf("a shim that was spared has ended:\n%s", s.w.Read(stderrFile))
		} else if spared {
			u.checkLeaks(stderrFile)
		}
		_ = u.transport.Close()
		const serverKilled = 137
		if code := u.shim.Wait(); code != 0 && code != serverKilled && !u.killed.Load() {
			s.Errorf("a shim exited with code %d", code)
		}
		<-u.ended
		u.client.Kill()
	}
}

func (u *soakUser) hasEnded() bool {
	select {
	case <-u.ended:
		return true
	default:
		return false
	}
}

func (u *soakUser) read() {
	defer close(u.ended)
	for {
		u.reading.Lock()
		text, err := u.transport.Receive()
		u.reading.Unlock()
		message := harness.ParseMessage(text)
		switch {
		case err != nil, message.Members() == nil && u.killed.Load():
			return
		case message.Method == "":
			if inbox, ok := u.waiting.LoadAndDelete(message.ID.Str()); ok {
				inbox.(chan harness.Message) <- message
			} else {
				u.s.Errorf("an answer that is not the first, or is to no request: %s", message)
			}
		case message.Get("params.progress") == "0":
			if inbox, ok := u.waiting.Load(message.Get("params.progressToken").Str()); ok {
				inbox.(chan harness.Message) <- message
			}
		}
	}
}

func (u *soakUser) send(members string) {
	u.sending.Lock()
	defer u.sending.Unlock()
	_ = u.transport.Send([]byte(`{"jsonrpc":"2.0",` + members + "}")) // the shim may have been killed
}

func (u *soakUser) request(id, method, params string) <-chan harness.Message {
	inbox := make(chan harness.Message, 2)
	u.waiting.Store(id, inbox)
	u.send(fmt.Sprintf(`"id":%q,"method":%q,"params":%s`, id, method, params))
	return inbox
}

// next returns nothing if the connection has ended.
func (u *soakUser) next(id string, inbox <-chan harness.Message) (message harness.Message) {
	select {
	case message = <-inbox:
	case <-u.ended:
		if len(inbox) > 0 {
			message = <-inbox
		}
	case <-time.After(harness.Patience):
		u.s.Errorf("%s was never answered", id)
	}
	return message
}

func (u *soakUser) do(method, params string) harness.Message {
	id := fmt.Sprint(method, "-", u.s.numbers.Add(1))
	return u.next(id, u.request(id, method, params))
}

func (u *soakUser) call(tool string, fate soakFate, arguments harness.Args) {
	c := &soakCall{mark: fmt.Sprint("call-", u.s.numbers.Add(1)), tool: tool, fate: fate}
	arguments["mark"] = c.mark
	u.s.calls.Store(c.mark, c)
	params := harness.Args{"name": tool, "arguments": arguments, "_meta": harness.Args{"progressToken": c.mark}}
	inbox := u.request(c.mark, "tools/call", string(harness.Encode(params)))
	message := u.next(c.mark, inbox)
	if held := message.Method != ""; held && fate == toBeCancelled {
		u.send(fmt.Sprintf(`"method":"notifications/cancelled","params":{"requestId":%q}`, c.mark))
		// Once this is answered, the shim has read the cancellation.
		c.cancelled.Store(u.do("ping", "{}").JSON != "")
		return
	} else if held {
		message = u.next(c.mark, inbox)
	}
	if c.reply, c.cutOff = message, u.killed.Load(); message.JSON != "" && !message.Failed() {
		u.s.successes.Add(1)
		if tool == "risky" {
			u.s.approvals.Add(1)
		}
	}
}

func (u *soakUser) ordinaryCall(random *rand.Rand) {
	w := u.s.w
	switch random.IntN(8) {
	case 0:
		u.call("forbidden", toBeRefused, harness.Args{})
	case 1:
		u.call("echo", toBeRefused, harness.Args{"text": "token " + relayToken})
	case 2:
		u.call("read_file", mayRun, harness.Args{"path": w.InProject("secret")})
	case 3:
		u.call("write_file", mayRun, harness.Args{"path": w.InProject("notes"), "content": "text"})
	case 4:
		u.call("bytes", mayRun, harness.Args{"n": 1 << random.IntN(18)})
	case 5:
		u.call("fickle", mayRun, harness.Args{})
	default:
		u.call("echo", mayRun, harness.Args{"text": "plain words"})
	}
}

func (u *soakUser) riskyCall(random *rand.Rand) {
	u.call("risky", []soakFate{mayRun, toBeRefused, toBeCancelled}[random.IntN(3)], harness.Args{})
}
