package e2e_test

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"maps"
	"net"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/pelletier/go-toml/v2"
	"github.com/rogpeppe/go-internal/txtar"
	"github.com/tailscale/hujson"

	"github.com/agentgate-mcp/agentgate/e2e/harness"
)

// What testdata/clients.txtar holds.
const localEntries, remoteEntries = 20, 9

// configs are files by their paths.
type configs map[string]string

// furnishClients writes every client's files, each as save changes it.
func furnishClients(t *testing.T, w *harness.World, server *harness.Fixture, save func(string) string) configs {
	archive, err := txtar.ParseFile("testdata/clients.txtar")
	if err != nil {
		t.Fatal(err)
	}
	settings := map[string]string{"linux": ".config", "darwin": "Library/Application Support"}[runtime.GOOS]
	fill := strings.NewReplacer("@PROGRAM@", server.Command[0], "@SCRIPT@", server.Command[1], "@HOME@", w.Home)
	w.Write(w.InHome("My Tools", "serve"), fill.Replace("#!/bin/sh\nexec @PROGRAM@ @SCRIPT@\n"))
	files := configs{}
	for _, file := range archive.Files {
		text := save(fill.Replace(string(file.Data)))
		files[w.Write(w.InHome(strings.Replace(file.Name, "APP", settings, 1)), text)] = text
	}
	return files
}

func (c configs) now(w *harness.World) configs {
	now := configs{}
	for path := range c {
		now[path] = w.Read(path)
	}
	return now
}

func (c configs) mustBeOnDisk(t *testing.T, w *harness.World) {
	t.Helper()
	for path, text := range c.now(w) {
		if text != c[path] {
			t.Errorf("%s is\n%q\nwant\n%q", path, text, c[path])
		}
	}
}

func vacantAddress(t *testing.T) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	return listener.Addr().String()
}

// commandLines reads a config as a client would, with none of the product's code.
func commandLines(t *testing.T, path, text string) (lines [][]string) {
	var tree any
	content := []byte(strings.TrimPrefix(text, "\ufeff"))
	var err error
	if filepath.Ext(path) == ".toml" {
		err = toml.Unmarshal(content, &tree)
	} else if content, err = hujson.Standardize(content); err == nil {
		err = json.Unmarshal(content, &tree, jsontext.AllowInvalidUTF8(true))
	}
	if err != nil {
		t.Fatalf("%s: %v", path, err)
	}
	var visit func(harness.JSON)
	visit = func(v harness.JSON) {
		if program := v.Get("command").Str() + v.Get("path").Str(); program != "" {
			lines = append(lines, append([]string{program}, v.Get("args").Strings()...))
		} else if words := v.Get("command").Strings(); len(words) > 0 {
			lines = append(lines, words)
		}
		for _, member := range v.Members() {
			visit(member)
		}
	}
	visit(harness.Encode(tree))
	return lines
}

// launchBare starts a command as a desktop client does.
func launchBare(w *harness.World, line ...string) *harness.Process {
	return w.Client().Start(append([]string{"/usr/bin/env", "-i", "HOME=" + w.Home, "PATH=/usr/bin:/bin"}, line...)...)
}

func callThroughEntry(t *testing.T, w *harness.World, line []string) {
	t.Helper()
	p := launchBare(w, line...)
	shim := harness.NewConn(t, harness.Lines(p.Stdout, p.Stdin), w.Era)
	shim.Greet()
	if got := shim.MustCall("read_file", harness.Args{"path": w.Write("note.txt", "hello")}); got != "hello" {
		t.Errorf("%q answered %q", line, got)
	}
	shim.Close()
	p.Wait()
}

func asWritten(text string) string { return text }

func TestEveryClientRoundTrips(t *testing.T) {
	t.Parallel()
	for name, save := range map[string]func(string) string{
		"as written":   asWritten,
		"BOM and CRLF": func(text string) string { return "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n") },
		"tabs, no end": func(text string) string { return strings.TrimSpace(strings.ReplaceAll(text, "  ", "\t")) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := harness.New(t)
			original := furnishClients(t, w, w.Fixture(harness.Script{}), save)
			install := []string{"install", "--yes", "--http-listen", vacantAddress(t)}
			count := func(state string) int { return len(harness.Filter(w.CtlJSON("scan"), harness.Where("state", state))) }
			if found := count("unprotected"); found != localEntries+remoteEntries+1 {
				t.Fatalf("found %d:\n%s", found, w.MustCtl("scan"))
			}

			said := w.MustCtl(install...)
			if count("protected") != localEntries+remoteEntries+1 || !strings.Contains(said, "Restart: Claude Desktop, Claude Code, Cursor") || strings.Contains(said, "unprotected") {
				t.Fatalf("%s\n%s", said, w.MustCtl("scan"))
			}
			installed := original.now(w)
			for path, text := range installed {
				was := original[path]
				if strings.HasPrefix(text, "\ufeff") != strings.HasPrefix(was, "\ufeff") || strings.Contains(was, "\r") && strings.Count(text, "\r\n") != strings.Count(text, "\n") {
					t.Errorf("%s lost its encoding: %q", path, text)
				}
			}
			if saved := harness.JSON(w.Read(w.InGateHome("routes.json"))).Get("routes").Members(); len(saved) != remoteEntries {
				t.Errorf("the routes are %q", slices.Sorted(maps.Keys(saved)))
			}
			if said := w.MustCtl(install...); !strings.Contains(said, "Nothing to change") {
				t.Error(said)
			}
			installed.mustBeOnDisk(t, w)
			w.MustCtl("uninstall", "--yes")
			original.mustBeOnDisk(t, w)

			// An edit makes every backup stale, so this time each change has to be taken out.
			w.MustCtl(install...)
			for path := range original {
				w.Write(path, w.Read(path)+"\n")
				original[path] += "\n"
			}
			w.MustCtl("daemon", "stop")
			w.MustCtl("uninstall", "--yes", "--purge")
			original.mustBeOnDisk(t, w)
			if w.Exists(w.GateHome) {
				t.Error("--purge left AgentGate's home")
			}
		})
	}
}

func TestEveryWrappedEntryServesACall(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	w.GateHome = w.InHome("another home")
	files := furnishClients(t, w, w.Fixture(harness.Script{}), asWritten)
	w.MustCtl("install", "--yes", "--http-listen", vacantAddress(t))
	for path, text := range files.now(w) {
		for _, line := range commandLines(t, path, text) {
			callThroughEntry(t, w, line)
		}
	}
	calls := harness.Filter(w.Records(), harness.Where("kind", "call", "tool", "read_file"))
	for _, call := range calls {
		if agent := call.Get("agent").Str(); agent == "" || !strings.HasPrefix(call.Get("server").Str(), agent) {
			t.Errorf("wrong labels in %s", call)
		}
	}
	hook := harness.JSON(w.Read(w.InHome(".claude", "settings.json"))).Get("hooks.PreToolUse.1.hooks.0.command").Str()
	answer := launchBare(w, "sh", "-c", hook).Finish(hookEvent(w.Project, "Read", harness.Args{"file_path": w.InHome(".ssh", "id_rsa")}))
	if len(calls) != localEntries || !strings.Contains(answer.Stdout, `"deny"`) || w.Exists(w.InHome(".agentgate")) {
		t.Errorf("%d calls, and the hook gave %s", len(calls), answer)
	}
}

// cursorConfig gives Cursor, and no other client, these servers.
func cursorConfig(w *harness.World, servers string) (path, text string) {
	text = "{\n  \"mcpServers\": {\n    " + servers + "\n  }\n}\n"
	return w.Write(w.InHome(".cursor", "mcp.json"), text), text
}

func fixtureEntry(w *harness.World) string {
	command := w.Fixture(harness.Script{}).Command
	return `"files": {"command": "` + command[0] + `", "args": ["` + command[1] + `"]}`
}

func mustMention(t *testing.T, result harness.Result, code int, phrases ...string) {
	t.Helper()
	for _, phrase := range phrases {
		if result.Code != code || !strings.Contains(result.Stdout+result.Stderr, phrase) {
			t.Errorf("want exit %d and %q, got %s", code, phrase, result)
		}
	}
}

func TestInstallShowsAndAsksFirst(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	const secret = "Vq7xK2mRz9Lp4TnW"
	path, text := cursorConfig(w, `"db\u001b[2J": {"command": "db", "env": {"DB_PASSWORD": "`+secret+`"}}`)
	for _, args := range [][]string{{"scan"}, {"install", "--dry-run"}, {"install"}, {"uninstall", "--dry-run"}} {
		if result := w.Ctl(args...); strings.Contains(result.String(), secret) || strings.Contains(result.String(), "\x1b") {
			t.Errorf("%q: %q", args, result)
		}
	}
	mustMention(t, w.Ctl("scan"), 0, "secret in plain text: env.DB_PASSWORD")
	mustMention(t, w.StartCtl("install").Finish("n\n"), 1, `-    "db`, `"--agent", "cursor"`, "nothing was changed")
	mustMention(t, w.Ctl("install", "--yes", "--client", "emacs"), 2, "the clients are claude-desktop")
	mustMention(t, w.Ctl("install", "--yes", "--mode", "lax"), 2, "observe, enforce or contain")
	mustMention(t, w.Ctl("install", "--yes", "--http-listen", "example.com:80"), 2, "this machine alone")
	mustMention(t, w.Ctl("install", "--yes", "--policy", w.Write("bad.yaml", "rulez: []")), 1, "bad.yaml:1:1")
	mustMention(t, w.Ctl("install", "--yes", "--root", "absent"), 1, "cannot search --root")
	if w.Read(path) != text || w.Exists(w.GateHome) {
		t.Fatal("something was written")
	}

	if err := os.Chmod(path, 0o640); err != nil {
		t.Fatal(err)
	}
	terminal := w.Terminal("install")
	terminal.Expect("[y/N]")
	w.Write(path, strings.Replace(text, "{", `{"savedMeanwhile": 1,`, 1))
	terminal.Type("y\n")
	terminal.Expect("Checked: a test call")
	terminal.Expect("Restart: Cursor.")
	backups, _ := filepath.Glob(w.InGateHome("backups", "20*"))
	if now := w.Read(path); !strings.Contains(now, "savedMeanwhile") || !strings.Contains(now, "--agent") || len(backups) != 1 {
		t.Fatalf("with the backups %q, the file is %s", backups, now)
	}
	if info, err := os.Stat(backups[0]); err != nil || info.Mode() != 0o600 {
		t.Errorf("the backup: %v, %v", info, err)
	}
}

func TestInstallLeavesAloneWhatWouldBreak(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	files, entry := configs{}, `{"a": {"command": "a"}}`
	path, text := cursorConfig(w, `"v": {"url": "https://${env:HOST}/mcp"}, "w": {"url": "wss://a.example"}, "s": {"command": "npx -y s"}`)
	files[path] = text
	for name, text := range map[string]string{
		"../.gemini/settings.json":             "{\n  \"mcpServers\": {\"a\" 1}\n}",
		"team/.mcp.json":                       `{"mcpServers": ` + entry + `}`,
		"deep/box/.vscode/mcp.json":            `{"servers": ` + entry + `}`,
		"deep/box/.devcontainer.json":          `{"customizations": {"vscode": {"mcp": {"servers": ` + entry + `}}}}`,
		"team/node_modules/p/.cursor/mcp.json": `{"mcpServers": ` + entry + `}`,
	} {
		files[w.Write(name, text)] = text
	}
	mustMention(t, w.Person().Run("/bin/sh", "-c", "cd team && git init -q && git add .mcp.json && echo done"), 0, "done")
	mustMention(t, w.Ctl("install", "--yes", "--root", "."), 0, "Nothing to change", "Still unprotected",
		"uses a variable", "only http and https", "holds arguments", "line 2, column 22", "git tracks", "runs in a dev container", "has a dev container")
	files.mustBeOnDisk(t, w)
	mustMention(t, w.Ctl("install", "--yes", "--root", ".", "--include-shared"), 0, "Changed 2 files")
	w.MustCtl("uninstall", "--yes")
	files.mustBeOnDisk(t, w)
}

func TestInstallChangesNothingUnlessItWorks(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	path, text := cursorConfig(w, fixtureEntry(w)+`, "r": {"url": "https://a.example/mcp"}`)
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer taken.Close()
	mustMention(t, w.Ctl("install", "--yes", "--http-listen", taken.Addr().String()), 1, "no client's file was changed", "--http-listen")
	w.Bin = w.Install("agentctl")
	w.Write(filepath.Join(w.Bin, "agentgate"), "#!/bin/sh\necho wrong processor >&2\n")
	mustMention(t, w.Ctl("install", "--yes", "--http-listen", vacantAddress(t)), 1, "no client's file was changed", "wrong processor")
	if w.Read(path) != text || strings.Contains(w.Read(w.InGateHome("routes.json")), "a.example") {
		t.Error("something was left changed")
	}
}

func TestInstallPassesFlagsOnAndChangesThem(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	path, text := cursorConfig(w, `"a": {"command": "a"}`)
	policy := w.Write("team.yaml", harness.AllowAll)
	for _, step := range []struct{ given, want string }{
		{"--policy team.yaml --mode observe --no-network --no-network-best-effort", "--policy " + policy + " --mode observe --no-network --no-network-best-effort"},
		{"--mode enforce --no-network=false --allow-read ~/project", "--policy " + policy + " --mode enforce --no-network-best-effort --allow-read " + w.Project},
		{"--policy= --allow-read=", "--mode enforce --no-network-best-effort"},
	} {
		w.MustCtl(strings.Fields("install --yes " + step.given)...)
		if got := strings.Join(commandLines(t, path, w.Read(path))[0][1:], " "); got != "--name a --agent cursor "+step.want+" -- a" {
			t.Errorf("after %s, the entry is %s", step.given, got)
		}
	}
	shim := launchBare(w, commandLines(t, path, w.Read(path))[0]...)
	if shim.Wait() == 0 || !strings.Contains(shim.Stderr(), "/usr/bin:/bin") {
		t.Errorf("a missing command gives %q", shim.Stderr())
	}
	w.MustCtl("uninstall", "--yes")
	configs{path: text}.mustBeOnDisk(t, w)
}

func TestWrappedEntriesSurviveAnUpgrade(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	path, _ := cursorConfig(w, fixtureEntry(w))
	programs := []string{"agentgate", "agentgated", "agentctl"}
	old, linked := w.Install(programs...), w.Install()
	link := func(version string) {
		for _, program := range programs {
			_ = os.Remove(filepath.Join(linked, program))
			if err := os.Symlink(filepath.Join(version, program), filepath.Join(linked, program)); err != nil {
				t.Fatal(err)
			}
		}
	}
	link(old)
	w.Bin = linked
	w.MustCtl("install", "--yes")
	w.MustCtl("daemon", "stop")
	link(harness.BinDir())
	if err := os.RemoveAll(old); err != nil {
		t.Fatal(err)
	}
	w.MustCtl("daemon", "start") // on this world's free ports, which a bare environment would not give it
	callThroughEntry(t, w, commandLines(t, path, w.Read(path))[0])

	if err := os.RemoveAll(linked); err != nil {
		t.Fatal(err)
	}
	w.Bin = harness.BinDir()
	mustMention(t, w.Ctl("doctor"), 1, "agentgate is missing", "Fix: agentctl install --client cursor")
	mustMention(t, w.Ctl("install", "--yes"), 0, "point files at this shim")
	callThroughEntry(t, w, commandLines(t, path, w.Read(path))[0])
}
