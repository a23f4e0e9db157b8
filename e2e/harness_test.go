package e2e_test

import (
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/agentgate-mcp/agentgate/e2e/harness"
)

// The other tests prove an absence by these means, so each must be able to see a presence.
func TestHarnessSeesWhatHappens(t *testing.T) {
	t.Parallel()
	for _, era := range harness.Eras {
		w := harness.New(t)
		server := w.Fixture(harness.Script{PageSize: 2})
		client := w.Client()
		process := client.Start(server.Command...)
		conn := harness.NewConn(t, harness.Lines(process.Stdout, process.Stdin), era)
		conn.Greet()
		if tools := conn.Tools(); !slices.Contains(tools, "spawn_stubborn") {
			t.Errorf("the last page is missing from %q", tools)
		}

		blocked := conn.Begin("block", `{"name":"a"}`)
		conn.MustCall("write_file", harness.Args{"path": w.InProject("note"), "content": "needle"})
		if conn.Answered(blocked) || len(server.Calls()) != 2 || w.Read("note") != "needle" {
			t.Errorf("the server received %v and sent %v", server.Calls(), conn.Messages())
		}
		server.Release("a")
		conn.Await(blocked)
		server.Announce("tools")
		conn.AwaitMethod("notifications/tools/list_changed")

		reply := conn.Call("run", `{"argv":["sh","-c","echo out; exit 3"],"orphan":true}`)
		if reply.Text() != "out\n" || reply.Get("result.structuredContent.exit_code").Int() != 3 {
			t.Errorf("an orphan's command gave %s", reply)
		}
		stubborn, _ := strconv.Atoi(conn.MustCall("spawn_stubborn", nil))
		conn.Begin("exit", `{"code":7}`)
		if code := process.Wait(); code != 7 || !w.Alive(stubborn) {
			t.Fatalf("exit code %d, leaving %v", code, w.Processes())
		}
		_ = syscall.Kill(stubborn, syscall.SIGKILL)

		w.Config("# needle")
		if places := w.Stored("needle"); len(places) != 1 {
			t.Errorf("found in %q", places)
		}
		if parent := client.Run("sh", "-c", "echo $PPID").Stdout; strings.TrimSpace(parent) != strconv.Itoa(client.PID()) {
			t.Errorf("the parent is %s, not the client", parent)
		}
		terminal := client.StartTerminal("sh", "-c", "echo ready; read word </dev/tty; echo got $word")
		terminal.Expect("ready")
		terminal.Type("yes\n")
		terminal.Expect("got yes")
	}
}
