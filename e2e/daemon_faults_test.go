package e2e_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/agentgate-mcp/agentgate/e2e/harness"
)

// writeNumbered makes a call that the default policy allows, and that can be told from every other.
func writeNumbered(w *harness.World, shim *harness.Shim, n int64) harness.Message {
	return shim.Call("write_file", harness.Args{"path": w.InProject(fmt.Sprint("file-", n)), "content": "text"})
}

func mustWriteNumbered(t *testing.T, w *harness.World, shim *harness.Shim, n int64) {
	t.Helper()
	if reply := writeNumbered(w, shim, n); reply.Failed() {
		t.Fatalf("call %d failed: %s", n, reply)
	}
}

// mustRefuseNumbered requires a refusal that holds the cause, of a call that did not run.
func mustRefuseNumbered(t *testing.T, w *harness.World, shim *harness.Shim, n int64, cause string) {
	t.Helper()
	reply := writeNumbered(w, shim, n)
	if !reply.Refused() || !strings.Contains(reply.Text(), cause) || w.Exists(fmt.Sprint("file-", n)) {
		t.Fatalf("want call %d refused for %q, got %s", n, cause, reply)
	}
	t.Log(reply.Text())
}

// assertEachCallRecorded requires that the server received no call twice, that each
// has exactly one record, and that the chain holds.
func assertEachCallRecorded(t *testing.T, w *harness.World, server *harness.Fixture, wantCalls int) {
	t.Helper()
	recorded := map[string]int{}
	for _, record := range harness.Filter(w.Records(), harness.Where("kind", "call", "decision", "allow")) {
		recorded[harness.JSON(record.Get("arguments").Str()).Get("path").Str()]++
	}
	calls := server.Calls()
	if len(calls) != wantCalls {
		t.Errorf("the server received %d calls, want %d", len(calls), wantCalls)
	}
	for _, call := range calls {
		path := call.Get("params.arguments.path").Str()
		if recorded[path] != 1 {
			t.Errorf("the call for %s has %d records of its own", path, recorded[path])
		}
		delete(recorded, path)
	}
	w.MustCtl("audit", "verify")
}

func TestTwentyShimsStartOneDaemon(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	server, client := w.Fixture(harness.Script{}), w.Client()
	const shims = 20
	var group sync.WaitGroup
	for n := range int64(shims) {
		group.Go(func() { mustWriteNumbered(t, w, client.Connect(server.Wrapped()...), n) })
	}
	group.Wait()

	status := w.CtlJSON("status")[0]
	if got := len(status.Get("connections").List()); got != shims || status.Get("pid").Int() != w.DaemonPID() {
		t.Errorf("want %d connections to the one daemon, got %s", shims, status)
	}
	assertEachCallRecorded(t, w, server, shims)
}

func TestDaemonKilledUnderLoad(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	server := w.Fixture(harness.Script{})
	var (
		shims      []*harness.Shim
		group      sync.WaitGroup
		sent, done atomic.Int64
		enough     atomic.Bool
	)
	stopLoad := func() {
		enough.Store(true)
		group.Wait()
	}
	defer stopLoad()
	for range 3 {
		shims = append(shims, w.Connect(server.Wrapped()...))
	}
	for i := range 4 * len(shims) {
		group.Go(func() {
			for !enough.Load() {
				// A call caught by the kill may be refused, but it is always answered.
				if reply := writeNumbered(w, shims[i%len(shims)], sent.Add(1)); !reply.Failed() {
					done.Add(1)
				} else if !reply.Refused() {
					t.Errorf("neither a result nor a refusal: %s", reply)
				}
			}
		})
	}
	awaitWork := func() {
		goal := done.Load() + 50
		harness.Eventually(t, "calls to flow", func() bool { return done.Load() >= goal })
	}
	for range 3 {
		awaitWork()
		w.KillDaemon()
	}
	awaitWork()
	stopLoad()

	for _, shim := range shims {
		mustWriteNumbered(t, w, shim, sent.Add(1))
		done.Add(1)
		shim.Close()
		if extra := shim.AwaitEnd(); len(extra) > 0 {
			t.Errorf("messages that answer no request: %v", extra)
		}
	}
	t.Logf("%d of %d calls were refused", sent.Load()-done.Load(), sent.Load())
	assertEachCallRecorded(t, w, server, int(done.Load()))
}

func TestCallInFlightOutlivesTheDaemon(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	w.Policy(harness.AllowAll)
	server := w.Fixture(harness.Script{})
	shim := w.Connect(server.Wrapped()...)
	id := shim.Begin("block", `{"name":"slow"}`)
	server.AwaitReceived(harness.Where("params.name", "block"))

	w.KillDaemon()
	server.Release("slow")
	if reply := shim.Await(id); reply.Failed() {
		t.Fatalf("the result was lost: %s", reply)
	}
	outcome := w.AwaitJSON(harness.Where("kind", "outcome", "tool", "block"), "log", "--all")
	call := w.AwaitJSON(harness.Where("kind", "call", "tool", "block"), "log", "--all")
	if outcome.Get("status").Str() != "ok" || outcome.Get("call_id") != call.Get("id") {
		t.Errorf("the outcome %s does not follow from the call %s", outcome, call)
	}
}

func TestShimRestartsAStoppedDaemon(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	server := w.Fixture(harness.Script{})
	shim := w.Connect(server.Wrapped()...)
	mustWriteNumbered(t, w, shim, 1)

	first := w.DaemonPID()
	w.MustCtl("daemon", "stop")
	w.AwaitExit(first)
	mustWriteNumbered(t, w, shim, 2)
	assertEachCallRecorded(t, w, server, 2)
}

func TestStalledDaemon(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	server := w.Fixture(harness.Script{})
	shim := w.Connect(server.Wrapped()...)
	mustWriteNumbered(t, w, shim, 1)

	w.FreezeDaemon()
	late := w.Shim(server.Wrapped()...)
	greeting := late.Request("initialize", `{"protocolVersion":"2025-11-25","capabilities":{},"clientInfo":{"name":"late","version":"1"}}`)
	mustRefuseNumbered(t, w, shim, 2, "daemon")
	late.Await(greeting)

	// The daemon now answers the call that was given up on, which must change nothing.
	w.SignalDaemon(syscall.SIGCONT)
	n := int64(2)
	harness.Eventually(t, "calls to work again", func() bool { n++; return !writeNumbered(w, shim, n).Failed() })
	assertEachCallRecorded(t, w, server, 2)
	if extra := shim.Unread(); len(extra) > 0 {
		t.Errorf("messages that answer no request: %v", extra)
	}
}

// A package manager points its links at a new folder and deletes the old one.
func TestDaemonReplacedByAnUpgrade(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	programs := []string{"agentgate", "agentgated", "agentctl"}
	w.Bin = filepath.Join(w.Root, "current")
	link := func(version string) {
		_ = os.Remove(w.Bin)
		if err := os.Symlink(version, w.Bin); err != nil {
			t.Fatal(err)
		}
	}
	old := w.Install(programs...)
	link(old)
	server := w.Fixture(harness.Script{})
	shim := w.Connect(server.Wrapped()...)
	mustWriteNumbered(t, w, shim, 1)

	link(w.Install(programs...))
	if err := os.RemoveAll(old); err != nil {
		t.Fatal(err)
	}
	mustWriteNumbered(t, w, shim, 2)
	w.AwaitExit(w.SignalDaemon(syscall.SIGTERM))
	mustWriteNumbered(t, w, shim, 3)
	mustWriteNumbered(t, w, w.Connect(server.Wrapped()...), 4)
	assertEachCallRecorded(t, w, server, 4)
}

func TestNoDaemonPossible(t *testing.T) {
	t.Parallel()
	for _, test := range []struct {
		name, cause string
		// spoil returns how to put it right.
		spoil func(*harness.World) (mend func())
	}{
		{"its program is missing", "agentgated is missing", func(w *harness.World) func() {
			w.Bin = w.Install("agentgate", "agentctl")
			return func() { _ = os.Symlink(harness.Bin("agentgated"), filepath.Join(w.Bin, "agentgated")) }
		}},
		{"its settings are broken", "config.yaml", func(w *harness.World) func() {
			w.Config("ui: [")
			return func() { w.Config("") }
		}},
		{"its home is a file", "not a directory", func(w *harness.World) func() {
			w.Write(w.GateHome, "")
			return func() { _ = os.Remove(w.GateHome) }
		}},
	} {
		t.Run(test.name, func(t *testing.T) {
			t.Parallel()
			w := harness.New(t)
			mend := test.spoil(w)
			server := w.Fixture(harness.Script{})
			shim := w.Shim(server.Wrapped()...)
			shim.Do("initialize", `{"protocolVersion":"2025-11-25","capabilities":{},"clientInfo":{"name":"e2e","version":"1"}}`)
			mustRefuseNumbered(t, w, shim, 1, test.cause)
			if reply := shim.Do("resources/read", `{"uri":"file:///notes"}`); !reply.Refused() || reply.Get("error") == "" {
				t.Errorf("want an error from AgentGate, got %s", reply)
			}

			mend()
			n := int64(1)
			harness.Eventually(t, "calls to work", func() bool { n++; return !writeNumbered(w, shim, n).Failed() })
			assertEachCallRecorded(t, w, server, 1)
		})
	}
}
