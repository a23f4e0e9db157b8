package e2e_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/agentgate-mcp/agentgate/e2e/harness"
)

func TestUninstallKeepsEditsOrRestores(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	path, text := cursorConfig(w, `"a": {"command": "a"}, "r": {"url": "https://a.example/mcp"}, "own": {"command": "agentgate", "args": ["start"]}`)
	install := []string{"install", "--yes", "--http-listen", vacantAddress(t)}
	edit := func(text string) string {
		return strings.Replace(text, `"a": {`, `"a": { /* mine */ "cwd": "/srv", `, 1)
	}

	w.MustCtl(install...)
	w.Write(path, edit(w.Read(path)))
	w.MustCtl("routes", "remove", "r")
	mustMention(t, w.Ctl("uninstall", "--yes"), 0, "unwrap a; give r its own URL back", "wrapped by hand", "The daemon has stopped", "Left:\n  "+w.GateHome)
	configs{path: edit(text)}.mustBeOnDisk(t, w)
	if w.Exists(w.InGateHome("control.sock")) {
		t.Error("the daemon still listens")
	}

	w.Write(path, text)
	w.MustCtl(install...)
	w.Write(path, "{ cut short")
	mustMention(t, w.Ctl("uninstall", "--yes", "--purge"), 1, "still uses AgentGate: line 1")
	w.Config("unknown: setting")
	mustMention(t, w.Ctl("uninstall", "--yes", "--restore"), 0, "-{ cut short")
	configs{path: text}.mustBeOnDisk(t, w)
	if len(w.Stored("{ cut short")) != 1 || strings.Contains(w.Read(w.InGateHome("routes.json")), "a.example") {
		t.Error("want a backup of what was replaced, and no route")
	}
}

func TestUninstallOneClientAndALinkedFile(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	path, text := cursorConfig(w, `"a": {"command": "a"}`)
	target := w.Write(w.InHome("dotfiles", "claude.json"), `{"mcpServers": {"b": {"command": "b"}}}`)
	if err := os.Symlink(target, w.InHome(".claude.json")); err != nil {
		t.Fatal(err)
	}
	settings := w.InHome(".claude", "settings.json")
	w.MustCtl("install", "--yes", "--no-hooks")
	if w.Exists(settings) || !strings.Contains(w.Read(target), "--agent") {
		t.Fatal("want no hook, and the link's target wrapped")
	}
	w.MustCtl("install", "--yes")
	w.MustCtl("uninstall", "--yes", "--client", "cursor")
	if w.Read(path) != text || !strings.Contains(w.Read(settings), "hook claude-code") {
		t.Fatal("want Cursor restored, and Claude Code still hooked")
	}
	w.MustCtl("uninstall", "--yes")
	if w.Exists(filepath.Dir(settings)) || strings.Contains(w.Read(target), "--agent") {
		t.Error("something of the install is left")
	}
}

func TestAnAgentCannotUninstall(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	path, _ := cursorConfig(w, `"a": {"command": "a"}`)
	w.MustCtl("install", "--yes")
	installed, client := configs{path: w.Read(path)}, w.Client()
	shim := client.Connect(w.Fixture(harness.Script{}).Wrapped("--unattended")...)
	mustMention(t, client.Ctl("uninstall", "--yes"), 1, "confirmation typed at a terminal")
	mustMention(t, client.Ctl("install", "--yes", "--mode", "observe"), 1, "confirmation typed at a terminal")
	if reply := shim.Call("write_file", harness.Args{"path": path, "content": "{}"}); !reply.Refused() || !strings.Contains(reply.Text(), "self-protection") {
		t.Errorf("writing the config gives %s", reply)
	}
	installed.mustBeOnDisk(t, w)
}

// standInManager takes the place of systemctl and launchctl, and returns the file that lists its calls.
func standInManager(w *harness.World, ending string) string {
	folder, calls := w.Install(), w.Write(filepath.Join(w.Root, "manager.log"), "")
	for _, name := range []string{"systemctl", "launchctl"} {
		w.Write(filepath.Join(folder, name), "#!/bin/sh\necho \"$@\" >> "+calls+"\n"+ending+"\n")
	}
	w.Env["PATH"] = folder + ":" + w.Env["PATH"]
	return calls
}

func TestServiceIsOfferedAndRemoved(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	definitions := func() []string {
		units, _ := filepath.Glob(w.InHome(".config", "systemd", "user", "*"))
		agents, _ := filepath.Glob(w.InHome("Library", "LaunchAgents", "*"))
		return append(units, agents...)
	}
	standInManager(w, "echo no bus; exit 1")
	mustMention(t, w.Ctl("service", "install"), 1, "was not installed", "no bus")
	if len(definitions()) > 0 {
		t.Error("a failure left a service")
	}

	calls := standInManager(w, "")
	cursorConfig(w, `"r": {"url": "https://a.example/mcp"}`)
	mustMention(t, w.StartCtl("install", "--http-listen", vacantAddress(t)).Finish("y\ny\n"), 0, "run: agentctl login r\n", "at every login?", "now starts at every login")
	files := definitions()
	if len(files) != 1 || !strings.Contains(w.Read(files[0]), harness.Bin("agentgated")) || !strings.Contains(w.Read(calls), "enable") {
		t.Fatalf("the service is %q, after %s", files, w.Read(calls))
	}
	mustMention(t, w.Ctl("uninstall", "--yes"), 0, "Removed "+files[0])
	mustMention(t, w.Ctl("service", "remove"), 0, "No service is installed")
}

func TestDoctorNamesEachFaultAndItsFix(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	cursorConfig(w, fixtureEntry(w)+`, "extension": {"settings": {}}`)
	mustMention(t, w.Ctl("doctor", "--strict"), 1, "unprotected", "Fix: agentctl install --client cursor", "Fix: wherever its command is set")
	cursorConfig(w, fixtureEntry(w))
	w.MustCtl("install", "--yes")
	checks := w.CtlJSON("doctor")
	for name := range strings.FieldsSeq("daemon versions permissions policy chain call proxy clients") {
		if len(harness.Filter(checks, harness.Where("check", name, "status", "ok"))) != 1 {
			t.Errorf("%s is not ok in %s", name, checks)
		}
	}
	if sandbox := harness.Filter(checks, harness.Where("check", "sandbox")); !strings.Contains(sandbox[0].Get("detail").Str(), "files:") {
		t.Errorf("the sandbox's layers are not named: %s", sandbox)
	}

	w.MustCtl("disable")
	w.Policy("rules: [{id: a, decision: maybe}]")
	if err := os.Chmod(w.GateHome, 0o755); err != nil {
		t.Fatal(err)
	}
	w.Bin = w.Install("agentctl", "agentgate")
	w.Write(filepath.Join(w.Bin, "agentgated"), "#!/bin/sh\necho agentgated v0.0.1\n")
	mustMention(t, w.Ctl("doctor"), 1, "Fix: agentctl enable", "policy.yaml:1:", "Fix: chmod 700 "+w.GateHome, "v0.0.1", "from one release")

	w.MustCtl("daemon", "stop")
	w.Bin = harness.BinDir()
	w.Config("ui: {lisen: x}")
	w.Write(w.InGateHome("audit.db"), "not a database")
	mustMention(t, w.Ctl("doctor"), 1, "failed   daemon", "ui.lisen", "failed   chain")
}
