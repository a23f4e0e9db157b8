//go:build full

package e2e_test

import (
	"os"
	"strings"
	"testing"

	"github.com/agentgate-mcp/agentgate/e2e/harness"
)

func TestOneRuleHoldsTheRealFilesystemServerInTheProject(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	w.Project = w.InHome("my app [é]")
	w.Policy("version: 1\nrules:\n  - {id: project, paths: \"${PROJECT_ROOT}/**\", decision: allow}\n")
	diary, inside := w.Write(w.InHome("diary"), "private"), w.Write("README.md", "readme")
	w.Write(w.InHome("other", "deep", "x"), "")
	w.Write(w.InHome("my app [é]-old", "diary"), "private")
	for link, to := range map[string]string{"link": diary, "up": "..", "deep": w.InHome("other", "deep"), "dangling": w.InHome("new")} {
		if err := os.Symlink(to, w.InProject(link)); err != nil {
			t.Fatal(err)
		}
	}
	server := append([]string{"--"}, harness.Node(t, "mcp-server-filesystem", w.Home)...)
	shim := w.Connect(server...)
	edits := func(from, to string) []harness.Args { return []harness.Args{{"oldText": from, "newText": to}} }

	unguarded := w.Connect(append([]string{"--dry-run"}, server...)...)
	for _, path := range []string{
		diary, "~/diary", "diary", "other/../diary", w.Project + "/../diary", w.Project + "-old/diary",
		w.Project + "/link", w.Project + "/up/diary", "my app [é]/link",
	} {
		if got := unguarded.Call("read_text_file", harness.Args{"path": path}).Text(); got != "private" {
			t.Errorf("the server itself does not open %s: %s", path, got)
		}
		mustBeRefused(t, shim.Call("read_text_file", harness.Args{"path": path}))
		mustBeRefused(t, shim.Call("read_multiple_files", harness.Args{"paths": []string{inside, path}}))
		mustBeRefused(t, shim.Call("edit_file", harness.Args{"path": path, "edits": edits("private", "changed")}))
		mustBeRefused(t, shim.Call("move_file", harness.Args{"source": path, "destination": w.InProject("taken")}))
	}
	// The server looks for a relative path in its own folder, even if the project has one of that name.
	for _, path := range []string{"README.md", "new", "~/new", w.Project + "/dangling", w.Project + "/deep/new", w.Project + "/deep/../new"} {
		mustBeRefused(t, shim.Call("move_file", harness.Args{"source": inside, "destination": path}))
		mustBeRefused(t, shim.Call("write_file", harness.Args{"path": path, "content": ""}))
	}
	if w.Read(diary) != "private" || w.Exists(w.InHome("new")) || w.Exists(w.InHome("README.md")) {
		t.Error("a file outside the project was changed")
	}

	for _, name := range []string{"a b.txt", "résumé.md", "cafe\u0301", "[slug].tsx", "{a,b} (1)*.txt", "100%25.txt", ".hidden"} {
		path := w.InProject(name)
		shim.MustCall("write_file", harness.Args{"path": path + ".new", "content": "one"})
		shim.MustCall("move_file", harness.Args{"source": path + ".new", "destination": path})
		shim.MustCall("edit_file", harness.Args{"path": "~/my app [é]/" + name, "edits": edits("one", "two")})
		both := shim.MustCall("read_multiple_files", harness.Args{"paths": []string{path, "my app [é]/README.md"}})
		if got := shim.MustCall("read_text_file", harness.Args{"path": path}); got != "two" || !strings.Contains(both, "readme") {
			t.Errorf("%s holds %q, and both files %q", name, got, both)
		}
	}
}

func TestBalancedAsksNothingOfTheRealFilesystemServer(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	shim := w.Connect(append([]string{"--unattended", "--"}, harness.Node(t, "mcp-server-filesystem", w.Project)...)...)
	file, folder := harness.Args{"path": "src/a.txt"}, harness.Args{"path": w.Project}
	called := map[string]bool{}
	for _, c := range []struct {
		tools     string
		arguments harness.Args
	}{
		{"create_directory", harness.Args{"path": "src"}},
		{"write_file", harness.Args{"path": "a.txt", "content": "one"}},
		{"move_file", harness.Args{"source": "a.txt", "destination": "src/a.txt"}},
		{"edit_file", harness.Args{"path": "src/a.txt", "edits": []harness.Args{{"oldText": "one", "newText": "/two"}}}},
		{"read_file read_text_file read_media_file get_file_info", file},
		{"read_multiple_files", harness.Args{"paths": []string{"src/a.txt"}}},
		{"list_directory list_directory_with_sizes directory_tree", folder},
		{"search_files", harness.Args{"path": w.Project, "pattern": "**/*.txt"}},
		{"list_allowed_directories", harness.Args{}},
	} {
		for tool := range strings.FieldsSeq(c.tools) {
			shim.MustCall(tool, c.arguments)
			called[tool] = true
		}
	}
	if tools := shim.Tools(); len(tools) != len(called) {
		t.Errorf("called %d of %q", len(called), tools)
	}
}
