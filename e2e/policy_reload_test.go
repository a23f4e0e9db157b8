package e2e_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/agentgate-mcp/agentgate/e2e/harness"
)

// denyingAs is a policy that shows which version is in force: it refuses echo by a rule of this name.
func denyingAs(rule string) string {
	return "defaults: {decision: allow}\nrules:\n  - id: " + rule + "\n    tools: echo\n    decision: deny\n"
}

func awaitRule(t *testing.T, shim *harness.Shim, rule string) {
	t.Helper()
	harness.Eventually(t, "the rule "+rule, func() bool { return strings.Contains(shim.Call("echo", nil).Text(), `"`+rule+`"`) })
}

func mustAll(t *testing.T, errs ...error) {
	t.Helper()
	for _, err := range errs {
		if err != nil {
			t.Fatal(err)
		}
	}
}

func TestReloadFollowsEveryWayOfSaving(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	folder := w.InHome("règles [v2] *")
	path := w.Write(filepath.Join(folder, "my policy.yaml"), denyingAs("first"))
	shim := w.Connect(w.Fixture(harness.Script{}).Wrapped("--policy", path)...)
	awaitRule(t, shim, "first")

	mustAll(t, os.WriteFile(path, []byte(denyingAs("in-place")), 0o600))
	awaitRule(t, shim, "in-place")

	before, err := os.Stat(path)
	mustAll(t, err, os.WriteFile(path, []byte(denyingAs("unmarked")), 0o600), os.Chtimes(path, before.ModTime(), before.ModTime()))
	awaitRule(t, shim, "unmarked")

	w.Write(path, "\ufeff"+strings.ReplaceAll(denyingAs("renamed-over"), "\n", "\r\n"))
	awaitRule(t, shim, "renamed-over")

	mustAll(t, os.Rename(path, path+"~"), os.WriteFile(path, []byte(denyingAs("moved-aside")), 0o600))
	awaitRule(t, shim, "moved-aside")

	mustAll(t, os.Rename(folder, folder+".old"))
	w.Write(path, denyingAs("new-folder"))
	awaitRule(t, shim, "new-folder")
}

func TestReloadAndRollbackGoThroughASymlink(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	first, second := w.Write(w.InHome("dotfiles", "a.yaml"), denyingAs("first")), w.Write(w.InHome("dotfiles", "b.yaml"), denyingAs("relinked"))
	link := w.InGateHome("policy.yaml")
	mustAll(t, os.MkdirAll(w.GateHome, 0o700), os.Symlink(first, link))
	shim := w.Connect(w.Fixture(harness.Script{}).Wrapped()...)
	awaitRule(t, shim, "first")

	w.Write(first, denyingAs("target-renamed"))
	awaitRule(t, shim, "target-renamed")
	mustBeRefused(t, shim.Call("write_file", harness.Args{"path": first, "content": harness.AllowAll}), "self-protection")

	mustAll(t, os.Symlink(second, link+".new"), os.Rename(link+".new", link))
	awaitRule(t, shim, "relinked")
	mustBeRefused(t, shim.Call("write_file", harness.Args{"path": second, "content": harness.AllowAll}), "self-protection")

	w.MustCtl("policy", "rollback", "1")
	if target, _ := os.Readlink(link); target != second || w.Read(second) != denyingAs("first") {
		t.Errorf("the link leads to %q, and %s holds %q", target, second, w.Read(second))
	}
}

func TestBrokenEditKeepsTheLastGoodPolicy(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	path := w.Policy(denyingAs("good"))
	shim := w.Connect(w.Fixture(harness.Script{}).Wrapped()...)
	stillGood := func(alert string) {
		t.Helper()
		harness.Eventually(t, "the alert "+alert, func() bool { return strings.Contains(w.Ctl("status").Stdout, alert) })
		mustBeRefused(t, shim.Call("echo", nil), `"good"`)
		shim.MustCall("getenv", harness.Args{"name": "HOME"})
	}

	w.Policy("")
	stillGood("empty")
	mustAll(t, os.Remove(path))
	stillGood("no such file")
	w.Policy(strings.Replace(denyingAs("typo"), "tools:", "tols:", 1))
	stillGood("policy.yaml:4:5")
	w.MustCtl("daemon", "stop")
	mustBeRefused(t, shim.Call("echo", nil), `"good"`)
	stillGood("policy.yaml:4:5")

	w.Policy(denyingAs("mended"))
	awaitRule(t, shim, "mended")
	if status := w.MustCtl("status"); strings.Contains(status, "policy.yaml:4:5") {
		t.Errorf("the alert stays:\n%s", status)
	}
	if versions := w.CtlJSON("policy", "history"); len(versions) != 2 {
		t.Errorf("the history is %s", versions)
	}
}

func TestCallsAreRefusedUntilThereIsAGoodPolicy(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	server := w.Fixture(harness.Script{})
	shim := w.Shim(server.Wrapped("--policy", "late.yaml")...)
	shim.Greet()
	mustBeRefused(t, shim.Call("getenv", harness.Args{"name": "HOME"}), "late.yaml")
	w.Write("late.yaml", denyingAs("arrived"))
	awaitRule(t, shim, "arrived")
	if calls := server.Calls(); len(calls) != 0 {
		t.Errorf("the server got %s", calls)
	}
}

func TestHistoryAndRollback(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	first := "\ufeff" + strings.ReplaceAll(denyingAs("first")+"secrets:\n  exempt:\n    - values: ["+policyToken+"]\n", "\n", "\r\n")
	w.Write("team.yaml", first)
	shim := w.Connect(w.Fixture(harness.Script{}).Wrapped("--policy", "team.yaml")...)
	policy := func(args ...string) harness.Result {
		return w.Ctl(append([]string{"policy"}, append(args, "--policy", "team.yaml")...)...)
	}
	expectResult(t, policy("rollback"), 1, "no earlier version")
	w.Write("team.yaml", strings.Replace(first, "first", "second", 1))
	awaitRule(t, shim, "second")

	expectResult(t, policy("history"), 0, "Version 2", "(in force)", "-  - id: first\n+  - id: second\n", "Version 1")
	expectResult(t, policy("history", "1"), 0, "id: first", "REDACTED(")
	expectResult(t, policy("history", "7"), 1, "version 7 is not kept")
	expectResult(t, policy("rollback", "latest"), 2, "is a number")
	expectResult(t, w.Ctl("policy", "history", "--policy", "other.yaml"), 1, "not a policy in use")

	expectResult(t, policy("rollback"), 0, "back at version 1")
	mustBeRefused(t, shim.Call("echo", nil), `"first"`)
	if w.Read("team.yaml") != first {
		t.Errorf("the file is %q", w.Read("team.yaml"))
	}
	w.AwaitJSON(harness.Where("status", "rolled_back"), "log", "--kind", "policy")

	shim.Close()
	shim.Wait()
	w.MustCtl("daemon", "stop")
	w.Write("team.yaml", "rules: [half an hour of work")
	undone := policy("rollback")
	expectResult(t, undone, 0, "back at version 3", "never in force")
	if kept := w.Stored("half an hour of work"); w.Read("team.yaml") != first || !strings.Contains(undone.Stdout, kept[len(kept)-1]) {
		t.Errorf("the broken edit is in %s, and rollback said %s", kept, undone)
	}
	w.AssertNotStored(policyToken)
}

func TestHistoryKeepsAsManyVersionsAsSet(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	w.Config("policy: {history: 2}\n")
	for _, rule := range []string{"a", "b", "c"} {
		w.Policy(denyingAs(rule))
		w.AwaitJSON(harness.Where("source", denyingAs(rule)), "policy", "history")
	}
	if versions := w.CtlJSON("policy", "history"); len(versions) != 2 || versions[1].Get("id").Int() != 2 {
		t.Errorf("the history is %s", versions)
	}
}
