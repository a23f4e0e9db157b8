package e2e_test

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/agentgate-mcp/agentgate/e2e/harness"
)

// expectResult fails unless a program exited with the code, having said all of these.
func expectResult(t *testing.T, result harness.Result, code int, says ...string) {
	t.Helper()
	if result.Code != code || slices.ContainsFunc(says, func(part string) bool { return !strings.Contains(result.Stdout+result.Stderr, part) }) {
		t.Errorf("want exit %d and %q, got %s", code, says, result)
	}
}

func runAgentgate(w *harness.World, args ...string) harness.Result {
	return w.Person().Run(append([]string{filepath.Join(w.Bin, "agentgate")}, args...)...)
}

func TestValidate(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	expectResult(t, w.Ctl("validate", "--strict"), 0, "policy.yaml is valid")

	w.Write("typo.yaml", "tools:\n  denny: [a]\nrules:\n  - {id: a, decision: alow}\n")
	expectResult(t, w.Ctl("validate", "typo.yaml"), 1, "typo.yaml:2:3: error", `"deny"`, "typo.yaml:4:23: error", `"allow"`)
	expectResult(t, w.Ctl("validate", "--json", "typo.yaml"), 1, `"valid":false`, `"line":2`)
	expectResult(t, w.Ctl("validate", "absent.yaml"), 1, "no such file")
	expectResult(t, w.Ctl("validate", "."), 1, "not a regular file")

	w.Write("shadowed.yaml", "rules:\n  - {id: all, tools: \"*\", decision: allow}\n  - {id: late, tools: rm, decision: deny}\n")
	expectResult(t, w.Ctl("validate", "shadowed.yaml"), 0, "shadowed.yaml:3:", "warning", `"all"`, "is valid: 2 rules")
	expectResult(t, w.Ctl("validate", "--strict", "shadowed.yaml"), 1, "warning")

	w.Write("keys/id", "")
	w.Write("logs/a", "")
	w.Write("folders.yaml", "rules:\n  - {id: a, paths: [keys/id, logs, logs/**, ., absent], decision: deny}\n")
	expectResult(t, w.Ctl("validate", "--strict", "folders.yaml"), 0, "is valid")
	w.Write("folders.yaml", "rules:\n  - {id: a, paths: keys, decision: deny}\n")
	expectResult(t, w.Ctl("validate", "--strict", "folders.yaml"), 1, "folders.yaml:2:20: warning", `"keys/**"`)

	w.Write("leak.yaml", "rules:\n  - {id: a, decision: "+policyToken+"}\n")
	if result := w.Ctl("validate", "leak.yaml"); result.Code != 1 || strings.Contains(result.Stdout+result.Stderr, policyToken) {
		t.Errorf("got %s", result)
	}

	w.Write("agentgate.policy.yml", "version: 2\n")
	expectResult(t, runAgentgate(w, "validate"), 1, "agentgate.policy.yml:1:10")
	w.Write("agentgate.yml", "control_port: 4001\nservers:\n  - {id: a, command: a}\n")
	expectResult(t, runAgentgate(w, "validate", "agentgate.yml"), 1, "control_port has no effect", "with 1 server", "agentgate.policy.yml:1:10")
	if w.Exists(w.GateHome) {
		t.Error("validating made a home")
	}
}

func TestPolicyInitAndTemplates(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	templates := w.CtlJSON("policy", "templates")
	if len(templates) != 12 {
		t.Errorf("there are %d templates", len(templates))
	}
	validate := []string{"validate", "--strict"}
	for _, template := range templates {
		validate = append(validate, w.Write(template.Get("name").Str()+".yaml", template.Get("source").Str()))
	}
	w.MustCtl(validate...)
	if w.MustCtl("policy", "templates", "ci") != w.Read("ci.yaml") {
		t.Error("a printed template differs from its source")
	}
	if w.MustCtl("policy", "schema") != w.Read(filepath.Join(harness.Repository(), "docs", "policy.schema.json")) {
		t.Error("the printed schema differs from the manual's")
	}
	expectResult(t, w.Ctl("policy", "init", "readonly"), 2, `"read-only"`)

	expectResult(t, w.Ctl("policy", "init", "ci", "--policy", "new/folder/p.yaml"), 0, "Wrote the ci template")
	mine := w.Write("new/folder/p.yaml", denyingAs("mine"))
	expectResult(t, w.Ctl("policy", "init", "--policy", mine), 1, "--force")
	expectResult(t, w.Ctl("policy", "init", "--policy", mine, "--force"), 0, mine+".bak-")
	if copies, _ := filepath.Glob(mine + ".bak-*"); len(copies) != 1 || w.Read(copies[0]) != denyingAs("mine") || w.Read(mine) != w.Read("balanced.yaml") {
		t.Errorf("the copies are %s", copies)
	}

	w.Policy(denyingAs("mine"))
	shim := w.Connect(w.Fixture(harness.Script{}).Wrapped()...)
	expectResult(t, w.Ctl("policy", "init", "deny-all", "--force"), 0, "rollback")
	mustBeRefused(t, shim.Call("getenv", harness.Args{"name": "HOME"}))
	w.MustCtl("policy", "rollback")
	mustBeRefused(t, shim.Call("echo", nil), `"mine"`)
}

func TestPolicyExplain(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	explain := func(args ...string) harness.Result { return w.Ctl(append([]string{"policy", "explain"}, args...)...) }
	expectResult(t, explain("read_text_file", "path=~/.ssh/id_rsa"), 0, "deny", "block-credential-files", w.InHome(".ssh", "id_rsa"))
	expectResult(t, explain("move_file", `{"source":"a","destination":"/srv/a"}`), 0, "require_approval", "Rules for "+w.InProject("a"), "Rules for /srv/a", "no match")
	expectResult(t, explain("--method", "resources/read", "file://"+w.InHome(".aws", "config")), 0, "block-credential-files")
	expectResult(t, explain("fetch", "url=https://example.com", "--label", "injection_suspected"), 0, "guard-sending-after-injection")
	expectResult(t, explain("read_file", "path="+w.InGateHome("audit.db")), 0, "self-protection")
	definition := w.Write("tool.json", `{"name":"frobnicate","annotations":{"readOnlyHint":true,"openWorldHint":false}}`)
	for want, args := range map[string][]string{"require_approval": nil, "allow": {"--definition", definition}} {
		if got := w.CtlJSON(append([]string{"policy", "explain", "frobnicate"}, args...)...)[0]; got.Get("decision").Str() != want {
			t.Errorf("with %s, got %s", args, got)
		}
	}
	if result := explain("post", "url=https://example.com/"+policyToken, "note=\x1b[2J"); strings.Contains(result.Stdout, policyToken) || strings.Contains(result.Stdout, "\x1b") {
		t.Errorf("got %q", result.Stdout)
	}
	expectResult(t, explain(), 2, "--event")
	expectResult(t, explain("a", "{broken"), 2, "not valid JSON")
	expectResult(t, explain("a", "path"), 2, "NAME=VALUE")
	expectResult(t, explain("--method", "prompts/get"), 2, "needs a name")
	expectResult(t, explain("a", "--method", "tool/call"), 2, `"tools/call"`)

	w.Policy(denyingAs("then"))
	w.Connect(w.Fixture(harness.Script{}).Wrapped()...).Call("echo", nil)
	event := string(w.AwaitJSON(harness.Where("rule", "then"), "log").Get("id"))
	expectResult(t, explain("--event", event, "--policy", w.Write("draft.yaml", harness.AllowAll)), 0, "allow", "deny, by rule then")
	expectResult(t, explain("--event", "9999"), 1, "no such record")
}

func TestPolicyTest(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	// The manual's first two examples are a policy and its cases.
	examples := regexp.MustCompile("(?s)```yaml\n(.*?)```").FindAllStringSubmatch(w.Read(filepath.Join(harness.Repository(), "docs", "policy-tools.md")), 2)
	w.Write("ci/policy.yaml", examples[0][1])
	w.Write("ci/cases.yaml", "\ufeff"+strings.ReplaceAll(examples[1][1], "\n", "\r\n"))
	expectResult(t, w.Ctl("policy", "test", "ci/cases.yaml"), 0, "4 of 4 cases passed")
	expectResult(t, w.Ctl("policy", "test", "ci/cases.yaml", "--policy", w.Write("open.yaml", harness.AllowAll)), 1, "ci/cases.yaml:", "expected deny, got allow")

	for cases, says := range map[string]string{
		`[{tool: create_ticket, expect: allow_with_transform, rule: other}]`:                          `expected the rule "other"`,
		`[{tool: create_ticket, arguments: {email: a}, expect: allow_with_transform, forwarded: {}}]`: `would get {"email":"hidden"}`,
		`[{tool: a, expcet: deny}]`:                     `"expect"`,
		`[{tool: a, prompt: b, expect: deny}]`:          "one call",
		`[{tool: a, arguments: [b], expect: deny}]`:     "must be a map",
		`[{tool: a, method: tool/call, expect: allow}]`: `"tools/call"`,
		`[]`: "no cases",
	} {
		expectResult(t, w.Ctl("policy", "test", w.Write("ci/bad.yaml", "policy: policy.yaml\ncases: "+cases)), 1, says)
	}
	if outcomes := w.CtlJSON("policy", "test", "ci/cases.yaml"); len(harness.Filter(outcomes, func(o harness.JSON) bool { return o.Get("passed").Bool() })) != 4 {
		t.Errorf("got %s", outcomes)
	}
	if w.Exists(w.GateHome) {
		t.Error("testing made a home")
	}
}

func TestPolicyReplay(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	w.Policy(harness.AllowAll)
	server := w.Fixture(harness.Script{})
	shim := w.Connect(server.Wrapped("--name", "files")...)
	shim.MustCall("write_file", harness.Args{"path": "a.txt", "content": "a"})
	shim.MustCall("read_file", harness.Args{"path": "a.txt"})
	shim.MustCall("echo", harness.Args{"text": policyToken})
	shim.Call("read_file", harness.Args{"path": w.InGateHome("audit.db")})
	replay := func(args ...string) harness.Result { return w.Ctl(append([]string{"policy", "replay"}, args...)...) }

	expectResult(t, replay("--check"), 0, "0 of 4 calls would change")
	draft := w.Write("draft.yaml", `defaults: {decision: allow}
rules:
  - {id: no-writes, risk: write, paths: "./*.txt", decision: deny}
  - {id: by-text, tools: echo, arguments: {text: "ghp_Z*"}, decision: deny}
`)
	expectResult(t, replay(draft), 0, "no-writes", w.InProject("a.txt"), "1 of 4 calls would change", "unknown", "1 cannot be judged")
	expectResult(t, replay(draft, "--check"), 1)
	expectResult(t, replay(draft, "--check", "--tool", "read_file"), 0, "0 of 2 calls")
	expectResult(t, replay(draft, "--limit", "1"), 0, "0 of 1 call ")
	expectResult(t, replay(draft, "--json"), 0, `"replayed":4,"changed":1,"unknown":1`)
	expectResult(t, replay(w.Write("broken.yaml", "rules: [{id: a}]")), 1, "broken.yaml:1:")
	if calls := server.Calls(); len(calls) != 3 || len(w.CtlJSON("policy", "history")) != 1 {
		t.Errorf("a replay ran or saved something: %s", calls)
	}
}

func TestPolicySuggest(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	expectResult(t, w.Ctl("policy", "suggest"), 1, "no recorded call")
	server := w.Fixture(harness.Script{})
	flags := []string{"--name", "files", "--agent", "coder", "--unattended"}
	watched := w.Connect(server.Wrapped(append(flags, "--mode", "observe")...)...)
	work := func(shim *harness.Shim) {
		shim.MustCall("read_file", harness.Args{"path": w.Write("src [old]/a.go", "a")})
		shim.MustCall("read_file", harness.Args{"path": w.Write(w.InHome("notes.txt"), "b")})
		shim.MustCall("write_file", harness.Args{"path": w.Write("out/a.txt", ""), "content": "c"})
		shim.MustCall("run", harness.Args{"argv": []string{"ls", "out"}})
	}
	work(watched)
	key := w.Write(w.InHome(".ssh", "id_rsa"), "key")
	watched.MustCall("read_file", harness.Args{"path": key})
	watched.MustCall("echo", harness.Args{"text": policyToken})

	source := w.MustCtl("policy", "suggest")
	if !strings.Contains(source, "Suggested from 4 calls") || !strings.Contains(source, "Left out: 2 calls") || strings.Contains(source, w.Root) {
		t.Errorf("got:\n%s", source)
	}
	draft := w.Write(w.InHome("draft.yaml"), source)
	w.MustCtl("validate", "--strict", draft)
	shim := w.Connect(server.Wrapped(append(flags, "--policy", draft)...)...)
	work(shim)
	shim.MustCall("read_file", harness.Args{"path": w.Write("src [old]/deeper/b.go", "b")})
	mustBeRefused(t, shim.Call("read_file", harness.Args{"path": key}), "block-credential-files")
	mustBeRefused(t, shim.Call("read_file", harness.Args{"path": w.InHome("diary.txt")}), "defaults")
	mustBeRefused(t, shim.Call("write_file", harness.Args{"path": "src [old]/a.go", "content": ""}), "defaults")
	mustBeRefused(t, shim.Call("run", harness.Args{"argv": []string{"touch", "out/b"}}), "defaults")
}
