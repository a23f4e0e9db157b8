package e2e_test

import (
	"fmt"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/agentgate-mcp/agentgate/e2e/harness"
)

func stdioWorld(t *testing.T, script harness.Script) (*harness.World, *harness.Fixture) {
	t.Parallel()
	w := harness.New(t)
	w.Policy(relayPolicy)
	return w, w.Fixture(script)
}

func TestStdioNoiseGoesToStderr(t *testing.T) {
	w, server := stdioWorld(t, harness.Script{Banner: "ready!\n" + `{"level":"info","id":1001}` + "\n[INFO] token " + relayToken})
	shim := w.Connect(server.Wrapped()...)
	shim.Close()
	if extra := shim.AwaitEnd(); len(extra) > 0 || shim.Wait() != 0 {
		t.Errorf("the client got %s, and the exit code %d", extra, shim.Wait())
	}
	if stderr := shim.Stderr(); !strings.HasPrefix(stderr, "ready!\n"+`{"level":"info","id":1001}`+"\n[INFO] token ") {
		t.Errorf("stderr is %q", stderr)
	}
	w.AssertNotStored(relayToken)
}

func TestStdioServersDeathIsExplained(t *testing.T) {
	w, server := stdioWorld(t, harness.Script{})
	shim := w.Connect(server.Wrapped()...)
	pending := []harness.JSON{shim.Begin("block", `{"name":"never"}`), shim.Begin("progress", nil)}
	w.AwaitJSON(harness.Any, "approvals", "list")
	last := shim.Begin("bytes", `{"n":3000000}`)
	pending = append(pending, shim.Begin("exit", `{"code":7}`))
	if reply := shim.Await(last); reply.Failed() {
		t.Errorf("the server's last reply became %s", reply)
	}
	for _, id := range pending {
		if reply := shim.Await(id); !reply.Refused() || !strings.Contains(reply.Text(), "exited with code 7") {
			t.Errorf("got %s", reply)
		}
	}
	if code := shim.Wait(); code != 7 {
		t.Errorf("exit code %d", code)
	}
	w.AwaitJSON(harness.Where("tool", "exit", "status", "lost"), "log", "--kind", "outcome")
}

func TestStdioLeavesNoProcessBehind(t *testing.T) {
	t.Parallel()
	for name, end := range map[string]func(*harness.Client, *harness.Shim){
		"input closed":                 func(_ *harness.Client, shim *harness.Shim) { shim.Cancel("1"); shim.Close() },
		"shim terminated":              func(_ *harness.Client, shim *harness.Shim) { shim.Signal(syscall.SIGTERM) },
		"shim killed":                  func(_ *harness.Client, shim *harness.Shim) { shim.Signal(syscall.SIGKILL) },
		"client killed":                func(client *harness.Client, _ *harness.Shim) { client.Kill() },
		"client killed, pipes kept on": func(client *harness.Client, _ *harness.Shim) { client.KillKeepingPipes() },
	} {
		t.Run(name, func(t *testing.T) {
			w, server := stdioWorld(t, harness.Script{})
			client := w.Client()
			// The launcher outlives its server, and ignores both EOF and TERM.
			shim := client.Connect(append([]string{"--", "sh", "-c", `trap "" TERM; "$@"; sleep 600`, "launcher"}, server.Command...)...)
			shim.Send(rawCall("1", "block", `{"name":"never"}`))
			stubborn, _ := strconv.Atoi(shim.MustCall("spawn_stubborn", nil))
			end(client, shim)
			w.AwaitExit(stubborn)
			w.AwaitExit(shim.PID)
		})
	}
}

func TestStdioShutdownLosesNoReply(t *testing.T) {
	w, server := stdioWorld(t, harness.Script{})
	shim := w.Shim(server.Wrapped()...)
	shim.Send("\ufeff" + rawCall("1", "block", `{"name":"b"}`) + "\r\n\r\n" + rawCall("2", "progress", "{}") + "\r\n" + rawCall("3", "bytes", `{"n":2000000}`))
	shim.Close()
	if held := shim.Await("2"); !strings.Contains(held.Text(), "closed the connection") {
		t.Errorf("the held call got %s", held)
	}
	server.Release("b")
	if first, last := shim.Await("1"), shim.Await("3"); first.Failed() || len(last.Text()) != 2000000 || shim.Wait() != 0 {
		t.Errorf("got %s and %s, and the exit code %d", first, last, shim.Wait())
	}
	if pending := w.CtlJSON("approvals", "list"); len(pending) > 0 || len(server.Calls()) != 2 {
		t.Errorf("%s can still be approved; the server got %s", pending, server.Calls())
	}
}

func TestStdioAStalledReaderStopsOneDirectionOnly(t *testing.T) {
	t.Parallel()
	t.Run("client", func(t *testing.T) {
		w, server := stdioWorld(t, harness.Script{})
		process := w.Client().Start(append([]string{harness.Bin("agentgate")}, server.Wrapped()...)...)
		// Replies, refusals and the server's own messages all pile up unread.
		const rounds = 20
		for i := range rounds {
			fmt.Fprintln(process.Stdin, rawCall(fmt.Sprint(2*i), "bytes", `{"n":100000}`)+"\n"+rawCall(fmt.Sprint(2*i+1), "write_file", "{}"))
		}
		harness.Eventually(t, "every call to arrive", func() bool { return len(server.Calls()) == rounds })
		conn := harness.NewConn(t, harness.Lines(process.Stdout, process.Stdin), harness.Legacy)
		for id := range 2 * rounds {
			conn.Await(harness.JSON(fmt.Sprint(id)))
		}
	})
	t.Run("server", func(t *testing.T) {
		w, _ := stdioWorld(t, harness.Script{})
		notice := `{"jsonrpc":"2.0","method":"notifications/message"}`
		shim := w.Shim("--", "sh", "-c", `until [ -e go ]; do sleep 0.05; done; echo "$0"; sleep 600`, notice)
		shim.Begin("echo", harness.Args{"text": strings.Repeat("word ", 200_000)})
		if reply := shim.Call("write_file", nil); !reply.Refused() {
			t.Errorf("got %s", reply)
		}
		w.Write("go", "")
		shim.AwaitMethod("notifications/message")
		shim.Signal(syscall.SIGTERM)
		if code := shim.Wait(); code != 128+int(syscall.SIGTERM) {
			t.Errorf("exit code %d", code)
		}
	})
}

func TestStdioOutputSharedWithStderrIsNotCutShort(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("it needs GNU dd")
	}
	w, _ := stdioWorld(t, harness.Script{})
	// dd turns blocking off on the pipe that it shares with the shim, as Node does.
	server := `read go; dd if=/dev/null oflag=nonblock status=none >&2
		printf '{"jsonrpc":"2.0","method":"notifications/message","params":{"data":"%3000000s"}}\n' end; read stop`
	process := w.Client().Start("sh", "-c", `exec "$0" -- sh -c "$1" 2>&1`, harness.Bin("agentgate"), server)
	conn := harness.NewConn(t, harness.Lines(process.Stdout, process.Stdin), harness.Legacy)
	conn.Notify("notifications/initialized", nil)
	if data := conn.AwaitMethod("notifications/message").Get("params.data").Str(); len(data) != 3000000 {
		t.Errorf("%d bytes arrived", len(data))
	}
}

func TestStdioARequestWithAnUnusableIDIsAnswered(t *testing.T) {
	w, server := stdioWorld(t, harness.Script{})
	shim := w.Connect(server.Wrapped()...)
	for _, id := range []string{"null", "true", strconv.Quote(strings.Repeat("x", 1024))} {
		shim.Send(rawCall(id, "echo", "{}"))
		if reply := shim.Next(); reply.Get("id") != "" || !strings.Contains(reply.Text(), "at most 1024 bytes") {
			t.Errorf("for the id %.20s: %s", id, reply)
		}
	}
	if calls := server.Calls(); len(calls) > 0 {
		t.Errorf("the server got %s", calls)
	}
}

func TestStdioFramings(t *testing.T) {
	t.Parallel()
	for _, serverFraming := range []string{"line", "lsp"} {
		t.Run("lsp to "+serverFraming, func(t *testing.T) {
			w, server := stdioWorld(t, harness.Script{LSP: serverFraming == "lsp"})
			process := w.Client().Start(append([]string{harness.Bin("agentgate")}, server.Wrapped("--server-framing", serverFraming)...)...)
			conn := harness.NewConn(t, harness.LSP(process.Stdout, process.Stdin), harness.Legacy)
			conn.Greet()
			// A line of its own inside one message must not reach the server as another.
			conn.MustCall("bytes", `{"n":1,"inner":`+"\n"+rawCall("5", "write_file", "{}")+"\n}")
			if reply := conn.Call("write_file", nil); !reply.Refused() || len(server.Calls()) != 1 {
				t.Errorf("got %s; the server got %s", reply, server.Calls())
			}
		})
	}
}

func TestStdioPinsHoldForAClientThatNeverLists(t *testing.T) {
	t.Parallel()
	for _, era := range harness.Eras {
		t.Run(string(era), func(t *testing.T) {
			script := harness.Script{PageSize: 1, Tools: []string{harness.Tool("first", "One."), harness.Tool("second", "Two.")}}
			w, server := stdioWorld(t, script)
			w.Era = era
			w.Connect(server.Wrapped()...)
			script.Tools[1] = harness.Tool("second", "Two, and more.")
			server.Rewrite(script)

			shim := w.Shim(server.Wrapped("--unattended")...)
			shim.Greet()
			shim.MustCall("first", nil)
			if reply := shim.Call("second", nil); !reply.Refused() || len(shim.Unread()) > 0 {
				t.Errorf("got %s and %s", reply, shim.Unread())
			}
			if slices.ContainsFunc(server.Calls(), func(m harness.Message) bool { return m.Get("params.name").Str() == "second" }) {
				t.Error("the changed tool was called")
			}
		})
	}
}

func TestStdioSpeaksEveryEarlierRevision(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	w.Policy(harness.AllowAll + "rules: [{id: no-errors, tools: test_error_handling, decision: deny}]\n")
	for _, w.Era = range []harness.Era{"2024-11-05", "2025-03-26", "2025-06-18"} {
		shim := w.Shim("--", harness.Bin("everything-server"))
		if agreed := shim.Greet().Get("result.protocolVersion").Str(); agreed != string(w.Era) {
			t.Errorf("asked for %s, and got %s", w.Era, agreed)
		}
		shim.MustCall("test_simple_text", nil)
		if reply := shim.Call("test_error_handling", nil); !reply.Refused() {
			t.Errorf("in %s, got %s", w.Era, reply)
		}
	}
}
