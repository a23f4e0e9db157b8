package e2e_test

import (
	"slices"
	"testing"

	"github.com/agentgate-mcp/agentgate/e2e/harness"
)

func TestDiscoverAllowsExactlyWhatWasOffered(t *testing.T) {
	t.Parallel()
	names := []string{"plain", "get_*", "a?", "[ab]", "{x,y}", "!not", "ns/tool", `back\slash`, `say "hi": #1`, " padded", "${HOME}", "null", "é😀"}
	for _, era := range []struct {
		name  string
		flags []string
		shape harness.Script
	}{
		{"legacy", nil, harness.Script{LegacyOnly: true, Banner: "starting up"}},
		{"modern", []string{"--protocol-version", "2026-07-28"}, harness.Script{}},
		{"lsp", []string{"--server-framing", "lsp"}, harness.Script{LSP: true}},
	} {
		t.Run(era.name, func(t *testing.T) {
			t.Parallel()
			w := harness.New(t)
			script := era.shape
			script.PageSize, script.Resources = 2, []string{`{"name":"r","uri":"db://notes/a?b=[1]"}`}
			script.Templates = []string{`{"name":"t","uriTemplate":"db://sales/{table}"}`}
			for _, name := range names {
				script.Tools = append(script.Tools, harness.Tool(name, "A tool."))
			}
			source := w.MustCtl(append([]string{"discover"}, w.Fixture(script).Wrapped(era.flags...)...)...)
			w.MustCtl("validate", "--strict", w.Policy(source))

			script.LSP, script.Prompts = false, []string{`{"name":"added"}`}
			for _, lookalike := range []string{"get_keys", "ab", "a", "x", "not", "padded", "ns/other"} {
				script.Tools = append(script.Tools, harness.Tool(lookalike, "A tool."))
			}
			shim := w.Connect(w.Fixture(script).Wrapped()...)
			if shown := shim.Tools(); !slices.Equal(shown, names) {
				t.Errorf("the client is shown %q under:\n%s", shown, source)
			}
			shim.MustCall("get_*", nil)
			mustBeRefused(t, shim.Call("get_keys", nil))
			mustBeRefused(t, shim.Do("prompts/get", harness.Args{"name": "added"}))
			for uri, refused := range map[string]bool{"db://notes/a?b=[1]": false, "db://sales/q1": false, "db://notes/b": true, "db://sales/q1/x": true} {
				if reply := shim.Do("resources/read", harness.Args{"uri": uri}); reply.Refused() != refused {
					t.Errorf("%s: %s", uri, reply)
				}
			}
			if got := listed(shim, "resources/templates/list", "resourceTemplates", "uriTemplate"); got != "db://sales/{table}" {
				t.Errorf("the templates are %q", got)
			}
		})
	}
}

func TestDiscoverSaysWhyItFailed(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	expectResult(t, w.Ctl("discover"), 2, "after --")
	expectResult(t, w.Ctl("discover", "--help"), 0, "--timeout", "--json")
	expectResult(t, w.Ctl("discover", "--bogus", "--", "true"), 2, "--bogus")
	expectResult(t, w.Ctl("discover", "--", "no-such-server"), 1, "no-such-server")
	expectResult(t, w.Ctl("discover", "--", "true"), 1, "stopped before")
	expectResult(t, w.Ctl("discover", "--timeout", "100ms", "--", "sleep", "600"), 1, "within 100ms")
	failing := w.Fixture(harness.Script{Errors: map[string]string{"tools/list": `{"code":-32603,"message":"down"}`}})
	if result := w.Ctl(append([]string{"discover"}, failing.Wrapped()...)...); result.Code != 1 || result.Stdout != "" {
		t.Errorf("a failed listing gave %s", result)
	}
}
