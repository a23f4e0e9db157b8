package routes_test

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/agentgate-mcp/agentgate/internal/home"
	"github.com/agentgate-mcp/agentgate/internal/login"
	"github.com/agentgate-mcp/agentgate/internal/routes"
)

func load(t *testing.T, content string) (*routes.File, error) {
	t.Helper()
	file := filepath.Join(t.TempDir(), "routes.json")
	if err := os.WriteFile(file, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return routes.Load(file)
}

func TestLoadReadsBothForms(t *testing.T) {
	f, err := load(t, "\ufeff{\"routes\":{\r\n"+`"a":"https://a.example/mcp?k=1","b":{"url":"http://b.example","agent":"zed"}}}`)
	if err != nil || f.Routes["a"].URL != "https://a.example/mcp?k=1" || f.Routes["b"].Agent != "zed" {
		t.Fatalf("got %+v, %v", f, err)
	}
}

func TestLoadNamesTheMistake(t *testing.T) {
	for content, want := range map[string]string{
		`{"routes":{"a":"ftp://user:hunter2@a"}}`:                         `route "a": its URL`,
		`{"routes":{"a":{"url":"http://a","agnet":"x"}}}`:                 "agnet",
		`{"routes":{"a":{"url":"http://a","mode":"off"}}}`:                `not "off"`,
		`{"routes":{"a":{"url":"http://a","headers":{"K":"hunter2\n"}}}}`: `header "K"`,
		`{"routes":{"a/b":"http://a"}}`:                                   `"a/b"`,
		`{"listen":"0.0.0.0:80"}`:                                         "this machine alone",
		`{"routes":{"a":"http://a","a":"http://b"}}`:                      "duplicate",
	} {
		if _, err := load(t, content); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: got %v, want %q", content, err, want)
		}
	}
}

func TestSavedRoutes(t *testing.T) {
	dir := home.Dir(t.TempDir())
	update := func(change func(*routes.File)) {
		t.Helper()
		if err := routes.Update(dir, func(f *routes.File) error { change(f); return nil }); err != nil {
			t.Fatal(err)
		}
	}
	const upstream = "https://example.com/mcp"
	var ids []string
	for _, agent := range []string{"cursor", "zed", "cursor"} {
		update(func(f *routes.File) {
			ids = append(ids, f.Add(routes.Route{Name: "My Docs", URL: upstream, Agent: agent}))
		})
	}
	if got := strings.Join(ids, " "); got != "my-docs my-docs-2 my-docs" {
		t.Errorf("the ids are %s", got)
	}
	if info, err := os.Stat(dir.Routes()); err != nil || runtime.GOOS != "windows" && info.Mode().Perm() != 0o600 {
		t.Errorf("the file is %v, %v", info, err)
	}

	f, err := routes.Saved(dir)
	if err != nil {
		t.Fatal(err)
	}
	second := f.Routes["my-docs-2"]
	local := f.Address(routes.Address{Listen: ":17880", Path: "mcp/"}).URL("my-docs-2", second)
	if id, _ := f.Find(local); id != "my-docs-2" || local != "http://127.0.0.1:17880/mcp/my-docs-2/"+second.Secret || second.Secret == f.Routes["my-docs"].Secret {
		t.Errorf("%s leads to %q", local, id)
	}

	login := login.For(dir, upstream).Path
	if err := os.MkdirAll(filepath.Dir(login), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(login, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	for i, id := range ids[:2] {
		update(func(f *routes.File) { f.Remove(id) })
		if _, err := os.Stat(login); (err == nil) != (i == 0) {
			t.Errorf("after removing %s, the login gives %v", id, err)
		}
	}
}
