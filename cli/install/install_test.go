package install

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/agentgate-mcp/agentgate/cli/survey"
	"github.com/agentgate-mcp/agentgate/internal/home"
	"github.com/agentgate-mcp/agentgate/internal/routes"
)

func source(path string) survey.Source {
	return survey.Source{Client: "claude-code", Path: path, Lists: []string{"s"}, TakesHook: filepath.Ext(path) == ".json"}
}

func emptyProxy() *survey.Proxy {
	return &survey.Proxy{File: &routes.File{}, Settings: routes.Address{Listen: "127.0.0.1:17880", Path: "/mcp"}}
}

func changesTo(t testing.TB, f *survey.File, proxy *survey.Proxy) []*Change {
	f.Mode = 0o600
	plan, err := Plan([]*survey.File{f}, proxy, Options{Shim: "agentgate", Flags: Flags{{Name: "mode", Values: []string{"enforce"}}}})
	if err != nil {
		t.Fatal(err)
	}
	return plan.Changes
}

func describe(f *survey.File) (entries []string) {
	for _, e := range f.Entries() {
		entries = append(entries, fmt.Sprintf("%s %q %q", e.Key, e.Command(), e.URL.Text()))
	}
	return entries
}

// FuzzInstallAndUninstall has no backup to fall back on, as after a user's edit.
func FuzzInstallAndUninstall(f *testing.F) {
	for _, seed := range []string{
		"", "// none", "//\x88", "/* none */", "/* open", `{"s":{"a":{"command":"x"},"b":{"url":"https://b.example"},"c":{"command":["y"]}}}`,
		"\ufeff{\r\n\"hooks\": {},\r\n\"s\": {\"a\": {\"args\": [\r\n\"--\", // c\r\n], \"command\": \"x\",},},\r\n}",
		`{"hooks":{"PreToolUse":[{"hooks":[]}]},"s":{"a":{"command":{"path":"x","args":[]}},"a":{"transport":{"command":"z"}}}}`,
		"[s.a]\ncommand = 'x' # c\n[s]\nb = {command = \"y\", args = [\"1\"]}\nc.url = \"http://c.example\"\nd.command = \"z\"",
	} {
		f.Add(seed, strings.HasPrefix(seed, "[s"))
	}
	f.Fuzz(func(t *testing.T, text string, isTOML bool) {
		src, proxy := source(map[bool]string{true: "absent.toml", false: "absent.json"}[isTOML]), emptyProxy()
		before := survey.Parse(src, survey.Content{Text: text})
		changes := changesTo(t, before, proxy)
		if len(changes) == 0 || slices.ContainsFunc(before.Entries(), (*survey.Entry).IsWrapped) {
			return
		}
		installed := survey.Parse(src, changes[0].After)
		if installed.Err != nil || len(changesTo(t, installed, proxy)) > 0 {
			t.Fatalf("%q does not parse (%v), or a second install changes it", installed.Text, installed.Err)
		}
		removal := &Removal{proxy: proxy, receipts: map[string]receipt{src.Path: {Added: changes[0].added}}}
		after := survey.Parse(src, removal.plan(installed).After)
		if after.Err != nil || after.Hook() != nil || !slices.Equal(describe(after), describe(before)) {
			t.Fatalf("%q\nis undone to %q (%v)", installed.Text, after.Text, after.Err)
		}
	})
}

func TestAChangeThatWasNotShownIsNotMade(t *testing.T) {
	path := filepath.Join(t.TempDir(), "config.toml")
	write := func(text string) {
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	write("s.a.command = 'a'\n")
	change, newer := changesTo(t, survey.Read(source(path)), emptyProxy())[0], "s.a.command = 'a'\ns.b.command = 'b'\n"
	write(newer)
	if err := change.Apply(home.Dir(t.TempDir())); !errors.Is(err, errChanged) || survey.Read(source(path)).Text != newer {
		t.Errorf("got %v", err)
	}
	if err := os.Truncate(path, survey.MaxFileBytes+1); err != nil {
		t.Fatal(err)
	}
	if err := survey.Read(source(path)).Err; err == nil || !strings.Contains(err.Error(), "limit of 64 MiB") {
		t.Errorf("a file past the limit gives %v", err)
	}
}

func TestPurgeSparesTheUsersHome(t *testing.T) {
	folder := t.TempDir()
	if err := Purge(home.Dir(folder), folder); err == nil {
		t.Error("it was deleted")
	}
}
