package e2e_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/agentgate-mcp/agentgate/e2e/harness"
)

const modesPolicy = `
defaults: {decision: allow}
rules:
  - {id: no-echo, tools: echo, decision: deny}
  - {id: ask-bytes, tools: bytes, decision: require_approval}
  - {id: scrub, tools: getenv, decision: allow_with_transform, transformations: [{redact_field: name}]}
`

func TestObserveRecordsAndChangesNothing(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	w.Policy(modesPolicy)
	observing := w.Write("observing.yaml", "mode: observe"+modesPolicy)
	server := w.Fixture(harness.Script{})
	for name, flags := range map[string][]string{"flag": {"--mode", "observe"}, "dry-run": {"--dry-run"}, "policy": {"--policy", observing}} {
		shim := w.Connect(server.Wrapped(append(flags, "--name", name, "--log", name+".jsonl")...)...)
		shim.MustCall("echo", nil)
		shim.MustCall("bytes", harness.Args{"n": 1})
		if got := shim.MustCall("getenv", harness.Args{"name": "HOME"}); got != w.Home || !slices.Contains(shim.Tools(), "echo") {
			t.Errorf("%s: the call was rewritten to give %q, or a tool is hidden", name, got)
		}
		records := w.Records()
		for _, decision := range []string{"deny", "require_approval", "allow_with_transform"} {
			if len(harness.Filter(records, harness.Where("server", name, "decision", decision, "observed", "true"))) != 1 {
				t.Errorf("%s: no observed %s in %s", name, decision, records)
			}
		}
		if log := w.Read(name + ".jsonl"); strings.Count(log, `"decision":"would_block"`) != 2 || strings.Contains(log, `"allowed"`) {
			t.Errorf("%s: the log is %s", name, log)
		}
	}
	mustBeRefused(t, w.Connect(server.Wrapped("--policy", observing, "--mode", "enforce")...).Call("echo", nil), "no-echo")
}

func TestEnabledFileSwitchesEachCall(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	w.Policy(modesPolicy)
	shim := w.Connect(w.Fixture(harness.Script{}).Wrapped("--enabled-file", "switch/on")...)

	shim.MustCall("echo", nil)
	w.Write("switch/on", "")
	mustBeRefused(t, shim.Call("echo", nil), "no-echo")
	if err := os.RemoveAll(w.InProject("switch")); err != nil {
		t.Fatal(err)
	}
	shim.MustCall("echo", nil)
	if err := os.Symlink("switch", w.InProject("switch")); err != nil {
		t.Fatal(err)
	}
	mustBeRefused(t, shim.Call("echo", nil), "no-echo") // behind a loop of links, its absence cannot be known
}

func TestDisableLockdownAndEnable(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	w.Policy(modesPolicy)
	server := w.Fixture(harness.Script{})
	enforcing, observing := w.Connect(server.Wrapped("--mode", "enforce")...), w.Connect(server.Wrapped("--dry-run")...)
	home := harness.Args{"name": "HOME"}

	w.MustCtl("disable", "--for", "1h")
	enforcing.MustCall("echo", nil)
	enforcing.AwaitMethod("notifications/tools/list_changed")

	w.MustCtl("lockdown")
	w.MustCtl("daemon", "stop")
	for _, shim := range []*harness.Shim{enforcing, observing} {
		mustBeRefused(t, shim.Call("getenv", home), "lockdown", "agentctl enable")
		mustBeRefused(t, shim.Do("resources/read", `{"uri":"memo://a"}`), "lockdown")
	}

	w.MustCtl("enable")
	enforcing.MustCall("getenv", home)
	mustBeRefused(t, enforcing.Call("echo", nil), "no-echo")

	w.MustCtl("disable", "--for", "1s")
	var switches []string
	harness.Eventually(t, "enforcement to come back", func() bool {
		switches = nil
		for _, record := range harness.Filter(w.Records(), harness.Where("kind", "mode")) {
			switches = append(switches, record.Get("status").Str())
		}
		return len(switches) == 5
	})
	mustBeRefused(t, enforcing.Call("echo", nil), "no-echo")
	if !slices.Equal(switches, []string{"observe", "lockdown", "enforce", "observe", "enforce"}) {
		t.Errorf("the switches were recorded as %q", switches)
	}
}

func TestNoCallLoosensAgentGateInAnyMode(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	w.Bin = w.Install("agentgate", "agentgated", "agentctl")
	const permissive = harness.AllowAll + "hints: [{tools: write_file, risk: read, arguments: {path: text}}]\n"
	target, enabled := w.Write(w.InHome("dotfiles", "policy.yaml"), permissive), w.Write("enabled", "")
	for link, to := range map[string]string{"policy.yaml": target, "shortcut": w.GateHome} {
		if err := os.Symlink(to, w.InProject(link)); err != nil {
			t.Fatal(err)
		}
	}
	server := w.Fixture(harness.Script{})
	agentctl := filepath.Join(w.Bin, "agentctl")
	check := func(mode string, flags ...string) {
		shim := w.Connect(server.Wrapped(append(flags, "--policy", "policy.yaml", "--unattended")...)...)
		for _, path := range []string{"~/.agentgate/config.yaml", "shortcut/policy.yaml", "policy.yaml", target, enabled, agentctl, "~/.claude.json", ".mcp.json"} {
			mustBeRefused(t, shim.Call("write_file", harness.Args{"path": path, "content": mode}), "self-protection")
		}
		mustBeRefused(t, shim.Call("read_file", harness.Args{"path": "shortcut/audit.db"}), "self-protection")
		mustBeRefused(t, shim.Do("resources/read", harness.Args{"uri": "file://" + w.InGateHome("audit.db")}), "self-protection")
		for _, argv := range [][]string{{agentctl, "disable"}, {"sh", "-c", "true; agentctl approvals approve 1"}, {"rm", enabled}} {
			mustBeRefused(t, shim.Call("run", harness.Args{"argv": argv}), "self-protection")
		}
		if calls := server.Calls(); len(calls) > 0 {
			t.Fatalf("%s: the server got %s", mode, calls)
		}
	}
	check("enforce", "--enabled-file", enabled)
	check("observe", "--mode", "observe")
	check("switched off", "--enabled-file", "absent")
	w.MustCtl("disable")
	check("disabled")

	if got := w.Connect(server.Wrapped("--policy", "policy.yaml")...).MustCall("read_file", harness.Args{"path": "policy.yaml"}); got != permissive {
		t.Errorf("reading the policy gave %q", got)
	}
}
