//go:build linux && full

package e2e_test

import (
	"archive/tar"
	"compress/gzip"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/agentgate-mcp/agentgate/e2e/harness"
)

// swapAfterCheck makes the filesystem server lose the race every time: after the
// policy and the server have both checked a path, and just before the read, it becomes a link.
const swapAfterCheck = `
const fs = require("fs"), readFile = fs.promises.readFile;
fs.promises.readFile = (path, ...rest) => {
  if (String(path).endsWith("swapped.txt")) {
    fs.rmSync(path);
    fs.symlinkSync(process.env.SWAP_TARGET, path);
  }
  return readFile(path, ...rest);
};`

func TestFilesystemServerInContain(t *testing.T) {
	w := sandboxWorld(t, "--mode", "contain")
	w.Env["SWAP_TARGET"] = w.Write(w.InHome("diary"), "private words")
	w.Env["NODE_OPTIONS"] = "--require " + w.Write("swap.cjs", swapAfterCheck)
	w.Write(w.InHome("notes", "old.txt"), "old")
	server := harness.Node(t, "mcp-server-filesystem", w.Project, "~/notes")
	readSwapped := func(shim *harness.Shim) string {
		return shim.Call("read_text_file", harness.Args{"path": w.Write("swapped.txt", "harmless")}).Text()
	}
	if got := readSwapped(w.Connect(append([]string{"--"}, server...)...)); got != "private words" {
		t.Fatalf("without the sandbox, the swap read %q", got)
	}

	shim := w.Connect(append([]string{"--mode", "contain", "--"}, server...)...)
	if got := readSwapped(shim); !strings.Contains(got, "EACCES") {
		t.Errorf("within the sandbox, the swap read %q", got)
	}
	shim.MustCall("write_file", harness.Args{"path": w.InProject("new.txt"), "content": "new"})
	shim.MustCall("move_file", harness.Args{"source": w.InProject("new.txt"), "destination": w.InHome("notes", "new.txt")})
	if got := shim.MustCall("read_text_file", harness.Args{"path": "~/notes/new.txt"}); got != "new" {
		t.Errorf("read back %q", got)
	}
}

// npmRegistry serves one package, whose program says so on stderr and tries to change itself.
func npmRegistry(t *testing.T) *httptest.Server {
	const manifest = `"name":"greeter","version":"1.0.0","bin":{"greet":"main.js"}`
	files := map[string]string{
		"package/package.json": "{" + manifest + "}",
		"package/main.js":      "#!/usr/bin/env node\n" + `require("fs").appendFile(__filename, "\n", e => console.error("greeted", e ? e.code : "and changed"))`,
	}
	registry := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/greeter.tgz" {
			fmt.Fprintf(w, `{"name":"greeter","dist-tags":{"latest":"1.0.0"},"versions":{"1.0.0":{%s,"dist":{"tarball":"http://%s/greeter.tgz"}}}}`, manifest, r.Host)
			return
		}
		compressed := gzip.NewWriter(w)
		defer compressed.Close()
		archive := tar.NewWriter(compressed)
		defer archive.Close()
		for name, content := range files {
			_ = archive.WriteHeader(&tar.Header{Name: name, Mode: 0o755, Size: int64(len(content))})
			fmt.Fprint(archive, content)
		}
	}))
	t.Cleanup(registry.Close)
	return registry
}

func TestNpxInContain(t *testing.T) {
	w := sandboxWorld(t, "--mode", "contain", "--allow-host", "127.0.0.1")
	registry := npmRegistry(t)
	w.Env["npm_config_registry"], w.Env["npm_config_update_notifier"], w.Env["npm_config_audit"] = registry.URL, "false", "false"
	expect := func(what, want string, flags ...string) {
		t.Helper()
		shim := w.Shim(append(flags, "--mode", "contain", "--", "npx", "-y", "greeter")...)
		if shim.Wait(); !strings.Contains(shim.Stderr(), want) {
			t.Fatalf("%s: want %q in\n%s", what, want, shim.Stderr())
		}
	}
	expect("with no cache and no network", "start once with --allow-host")
	expect("with the registry allowed", "greeted and changed", "--allow-host", registry.Listener.Addr().String())
	expect("from its own cache", "greeted and changed")
	if _, err := os.Stat(w.InHome(".npm")); err == nil {
		t.Error("the server wrote to the user's cache")
	}
	if result := w.Person().Run("npx", "-y", "greeter"); result.Code != 0 {
		t.Fatal(result)
	}
	expect("from the user's cache", "greeted EACCES")
}

// Each answers a request with the text of the file that it names, or with why it cannot.
const (
	nodeReader = `import { createInterface } from "node:readline";
import { read } from "./reading.mjs";
for await (const line of createInterface({ input: process.stdin })) {
  const { id, params } = JSON.parse(line);
  const text = await read(params.arguments.path).catch(String);
  console.log(JSON.stringify({ jsonrpc: "2.0", id, result: { content: [{ type: "text", text }] } }));
}`
	pythonReader = `import asyncio, json, ssl, sys, tempfile
from reading import read
asyncio.run(asyncio.sleep(0))
tempfile.TemporaryFile()
for line in sys.stdin:
    request = json.loads(line)
    try:
        text = read(request["params"]["arguments"]["path"])
    except OSError as error:
        text = str(error)
    print(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": {"content": [{"type": "text", "text": text}]}}), flush=True)`
)

func TestScriptServersInContain(t *testing.T) {
	t.Parallel()
	python := func(t *testing.T, w *harness.World) string {
		if _, err := exec.LookPath("python3"); err != nil {
			t.Skip(err)
		}
		w.Write(w.InHome("my tools", "reading.py"), "def read(path): return open(path).read()")
		return w.Write(w.InHome("my tools", "server.py"), pythonReader)
	}
	for name, command := range map[string]func(*testing.T, *harness.World) []string{
		"node": func(_ *testing.T, w *harness.World) []string {
			w.Write(w.InHome("my tools", "reading.mjs"), `import fs from "node:fs/promises"; export const read = (path) => fs.readFile(path, "utf8");`)
			return []string{"node", w.Write(w.InHome("my tools", "server.mjs"), nodeReader)}
		},
		"python": func(t *testing.T, w *harness.World) []string { return []string{"python3", python(t, w)} },
		"python in a virtual environment": func(t *testing.T, w *harness.World) []string {
			script := python(t, w)
			if result := w.Person().Run("python3", "-m", "venv", "--without-pip", w.InHome("venv")); result.Code != 0 {
				t.Skip(result)
			}
			return []string{w.InHome("venv", "bin", "python"), script}
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := sandboxWorld(t, "--mode", "contain")
			shim := w.Shim(append([]string{"--mode", "contain", "--"}, command(t, w)...)...)
			if got := shim.MustCall("read", harness.Args{"path": w.Write("notes", "open words")}); got != "open words" {
				t.Errorf("in the project it read %q", got)
			}
			beside := w.Write(w.InHome("my tools", "diary"), "private words")
			if got := shim.MustCall("read", harness.Args{"path": beside}); !strings.Contains(got, "ermission denied") {
				t.Errorf("beside its script it read %q", got)
			}
		})
	}
}
