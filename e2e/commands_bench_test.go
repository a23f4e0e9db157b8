package e2e_test

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/agentgate-mcp/agentgate/e2e/harness"
)

// millionRecords makes a world whose log holds a month of busy work.
func millionRecords(b *testing.B) *harness.World {
	w := harness.New(b)
	fill := exec.Command("go", "run", "./controlplane/audit/audittest/cmd/fillaudit", "-n", "1000000", w.GateHome)
	fill.Dir = harness.Repository()
	if output, err := fill.CombinedOutput(); err != nil {
		b.Fatalf("%v: %s", err, output)
	}
	return w
}

// BenchmarkCommands times each command as a whole process, on a million records.
func BenchmarkCommands(b *testing.B) {
	w := millionRecords(b)
	b.Run("daemon start", func(b *testing.B) {
		for b.Loop() {
			w.MustCtl("daemon", "start")
			b.StopTimer()
			w.MustCtl("daemon", "stop")
			b.StartTimer()
		}
	})

	w.Policy(askToWrite)
	shim := w.Connect(w.Fixture(harness.Script{}).Wrapped()...)
	b.Run("approve and release", func(b *testing.B) {
		for b.Loop() {
			b.StopTimer()
			request := shim.Begin("write_file", harness.Args{"path": w.InProject("notes.txt"), "content": "new"})
			id := w.AwaitJSON(harness.Where(), "approvals", "list").Get("id").Str()
			b.StartTimer()
			w.MustCtl("approvals", "approve", id)
			if reply := shim.Await(request); reply.Failed() {
				b.Fatal(reply)
			}
		}
	})

	for _, command := range []string{
		"version", "status", "validate", "scan", "approvals list", "tools list", "sessions list", "policy history",
		"log", "log --decision deny --tool write_file", "log --text absent-from-all", "audit show 500000",
		"audit checkpoint", "audit export --since 1d", "audit verify",
	} {
		b.Run(command, func(b *testing.B) {
			for b.Loop() {
				w.MustCtl(strings.Fields(command)...)
			}
		})
	}
}
