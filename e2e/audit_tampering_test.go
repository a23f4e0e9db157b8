package e2e_test

import (
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/agentgate-mcp/agentgate/e2e/harness"
)

// Changes to single records are shown in controlplane/audit, which can speak SQL.
func TestAuditVerifyCatchesChangedFiles(t *testing.T) {
	t.Parallel()
	w, shim := auditedWorld(t)
	w.AwaitExit(w.SignalDaemon(syscall.SIGTERM))
	earlier := map[string]string{}
	for _, name := range []string{"audit.db", "audit.checkpoint"} {
		earlier[name] = w.Read(w.InGateHome(name))
	}
	shim.MustCall("echo", harness.Args{"text": "later"})
	stopAuditedWorld(w, shim)
	kept := w.Write("kept.checkpoint", w.MustCtl("audit", "checkpoint"))
	other, otherShim := auditedWorld(t)
	stopAuditedWorld(other, otherShim)

	const deleted = "deleted"
	for _, c := range []struct {
		files map[string]string
		flags []string
		says  string
	}{
		{map[string]string{"audit.db": ""}, nil, "emptied"},
		{map[string]string{"audit.db": deleted}, nil, "deleted"},
		{map[string]string{"audit.checkpoint": deleted}, nil, "deleted"},
		{map[string]string{"audit.db": other.Read(other.InGateHome("audit.db"))}, nil, "swapped"},
		{map[string]string{"audit.db": earlier["audit.db"]}, nil, "missing"},
		{earlier, []string{"--checkpoint", kept}, "FAILED"},
		{map[string]string{"audit.db": deleted, "audit.checkpoint": deleted, "audit.key": deleted}, []string{"--checkpoint", kept}, "FAILED"},
	} {
		copied := t.TempDir()
		for _, name := range []string{"audit.db", "audit.checkpoint", "audit.key"} {
			content, changed := c.files[name]
			if !changed {
				content = w.Read(w.InGateHome(name))
			}
			if content != deleted {
				w.Write(filepath.Join(copied, name), content)
			}
		}
		w.Env["AGENTGATE_HOME"] = copied
		expectAuditResult(t, w.Ctl(append([]string{"audit", "verify"}, c.flags...)...), 1, c.says)
	}
}

func TestALogDeletedUnderALiveShimIsReported(t *testing.T) {
	t.Parallel()
	w, shim := auditedWorld(t)
	if err := os.Remove(w.InGateHome("audit.db")); err != nil {
		t.Fatal(err)
	}
	harness.Eventually(t, "a call to get through", func() bool { return !shim.Call("echo", harness.Args{"text": "afterwards"}).Failed() })
	w.AwaitJSON(harness.Where("kind", "call"), "log", "--text", "afterwards")
	expectAuditResult(t, w.Ctl("audit", "verify"), 1, "deleted")
}
