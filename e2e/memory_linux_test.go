package e2e_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/agentgate-mcp/agentgate/e2e/harness"
)

// The call is held, so that it is still in use long after it was read.
func TestMemoryReturnsAfterALargeCall(t *testing.T) {
	if os.Getenv("E2E_RACE") != "" {
		t.Skip("the race detector keeps its shadow of all memory")
	}
	t.Parallel()
	w := harness.New(t)
	w.Policy(relayPolicy)
	w.Config("approvals: {ttl: 4s}\n")
	shim := w.Connect(w.Fixture(harness.Script{}).Wrapped()...)
	shim.MustCall("echo", nil)
	resident := func(pid int) int {
		var size, pages int
		if _, err := fmt.Sscan(w.Read(fmt.Sprintf("/proc/%d/statm", pid)), &size, &pages); err != nil {
			t.Fatal(err)
		}
		return pages * os.Getpagesize()
	}
	before := map[string][2]int{"shim": {shim.PID, resident(shim.PID)}, "daemon": {w.DaemonPID(), resident(w.DaemonPID())}}

	const size = 24 << 20
	if reply := shim.Call("progress", harness.Args{"text": strings.Repeat("plain words ", size/12)}); !strings.Contains(reply.Text(), "expired") {
		t.Fatalf("got %s", reply)
	}
	for name, was := range before {
		harness.Eventually(t, "the "+name+" to hand memory back", func() bool { return resident(was[0]) < was[1]+size*3/4 })
	}
}
