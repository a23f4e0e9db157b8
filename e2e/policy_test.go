package e2e_test

import (
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/agentgate-mcp/agentgate/e2e/harness"
)

// policyToken is split so that no scanner takes this file for a leak.
const policyToken = "ghp_" + "Zk4Qw8Rt2Ym6Hn1Bv5Xc9Ls3Df7Gj0Pa4Ue8"

// mustBeRefused fails unless AgentGate refused, saying all of these.
func mustBeRefused(t *testing.T, reply harness.Message, says ...string) {
	t.Helper()
	if !reply.Refused() || slices.ContainsFunc(says, func(part string) bool { return !strings.Contains(reply.Text(), part) }) {
		t.Errorf("got %s, want a refusal with %q", reply, says)
	}
}

func TestPolicyRefusalExplainsItself(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	w.Policy(`
version: 1
rules:
  - {id: own-reads, agents: coder, tools: read_file, paths: "${PROJECT_ROOT}/**", decision: allow}
  - {id: no-others, description: Stay in the project., tools: read_file, decision: deny}
`)
	outside := w.Write(w.InHome("diary"), "private")
	w.Write("app/notes", "shared")
	server := w.Fixture(harness.Script{})
	shim := w.Connect(server.Wrapped("--agent", "coder", "--project-root", "app")...)

	if got := shim.MustCall("read_file", harness.Args{"path": "app/notes"}); got != "shared" {
		t.Errorf("read %q", got)
	}
	reply := shim.Call("read_file", harness.Args{"path": "app/../../diary"})
	record := w.AwaitJSON(harness.Where("decision", "deny"), "log")
	mustBeRefused(t, reply, `[AgentGate] Denied by rule "no-others": Stay in the project.`, outside, "ask the user", "(event "+string(record.Get("id"))+")")

	impostor := w.Shim(server.Wrapped()...)
	impostor.Name = "coder"
	impostor.Greet()
	mustBeRefused(t, impostor.Call("read_file", harness.Args{"path": "app/notes"}), "no-others")
	if calls := server.Calls(); len(calls) != 1 {
		t.Errorf("the server got %s", calls)
	}
}

func TestPolicyJudgesEachOfAThousandPaths(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	w.Policy("rules:\n  - {id: project, paths: ./**, decision: allow}\n")
	shim := w.Connect(w.Fixture(harness.Script{}).Wrapped()...)
	paths := make([]string, 1000)
	for i := range paths {
		paths[i] = w.InProject("src", strconv.Itoa(i))
	}
	shim.MustCall("echo", harness.Args{"paths": paths})
	paths[999] = "src/../../diary"
	mustBeRefused(t, shim.Call("echo", harness.Args{"paths": paths}), w.InHome("diary"))
	expectResult(t, w.Ctl("policy", "replay", w.Write("draft.yaml", harness.AllowAll)), 0, "1 of 2 calls would change")
}

func TestPolicyTransformationsReachTheServerAndTheRecord(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	w.Policy(`
version: 1
rules:
  - id: scrub
    tools: echo
    decision: allow_with_transform
    transformations:
      - {redact_field: people.*.email, replace_with: hidden}
      - {redact_field: notes.1}
      - {redact_field: absent}
      - {redact_secrets: true, replace_with: gone}
`)
	const sent = `{"n":9007199254740993, "people":[{"email":"ada@example.com","age":1.0}],"notes":["kept","door code 4711"],"text":"use ` + policyToken + ` now"}`
	const want = `{"n":9007199254740993, "people":[{"email":"hidden","age":1.0}],"notes":["kept","[REDACTED]"],"text":"use gone now"}`
	server := w.Fixture(harness.Script{})
	w.Connect(server.Wrapped()...).MustCall("echo", sent)

	if got := server.Calls()[0].Get("params.arguments"); got != want {
		t.Errorf("the server got %s", got)
	}
	record := w.AwaitJSON(harness.Where("decision", "allow_with_transform"), "log")
	changes := record.Get("changes").Strings()
	if !slices.Equal(changes, []string{"redact:people.0.email", "redact:notes.1", "redact_secrets"}) || !strings.Contains(string(record.Get("arguments")), "hidden") {
		t.Errorf("the record is %s", record)
	}
	w.AssertNotStored(policyToken, "ada@example.com", "door code")
}

func TestPolicyRateLimitIsSharedAndSaysWhenToRetry(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	const limited = "defaults: {decision: allow}\nrules:\n  - {id: sparingly, tools: echo, rate_limit: {calls: 3, per: 1h}, decision: allow}\n"
	w.Policy(limited)
	server := w.Fixture(harness.Script{})
	first, second := w.Connect(server.Wrapped()...), w.Connect(server.Wrapped()...)

	first.MustCall("echo", nil)
	var burst []harness.JSON
	for range 10 {
		burst = append(burst, second.Begin("echo", nil))
	}
	for i, id := range burst {
		if reply := second.Await(id); i >= 2 {
			mustBeRefused(t, reply, `Denied by rule "sparingly"`, "3 per 1h is reached; retry in ")
		}
	}
	if calls := server.Calls(); len(calls) != 3 {
		t.Errorf("%d calls ran", len(calls))
	}
	first.MustCall("getenv", harness.Args{"name": "HOME"})

	w.Policy(strings.Replace(limited, "calls: 3", "calls: 4", 1))
	harness.Eventually(t, "the raised limit", func() bool { return !first.Call("echo", nil).Failed() })
	mustBeRefused(t, first.Call("echo", nil), "4 per 1h")
}

func TestPolicyDefaultIsBalanced(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	w.Write(w.InHome(".ssh", "id_ed25519"), "key")
	w.Write("policy.yaml", harness.AllowAll)
	w.Write("agentgate.policy.yml", harness.AllowAll)
	server := w.Fixture(harness.Script{})
	shim := w.Connect(server.Wrapped("--unattended")...)

	shim.MustCall("write_file", harness.Args{"path": "main.go", "content": "package main"})
	shim.MustCall("read_file", harness.Args{"path": w.Write(w.InHome("notes"), "notes")})
	mustBeRefused(t, shim.Call("read_file", harness.Args{"path": "../.ssh/id_ed25519"}), "block-credential-files")
	for _, leak := range []harness.Args{{"text": policyToken}, {policyToken: 1}, {"password": "Tr0ub4dor&3xq9"}, {"text": `password="Tr0ub4dor&3xq9"`}} {
		mustBeRefused(t, shim.Call("echo", leak), "block-secret-exfiltration", "exempt")
	}
	mustBeRefused(t, shim.Call("write_file", harness.Args{"path": ".git/hooks/pre-commit", "content": ""}), "ask-self-running-files")
	mustBeRefused(t, shim.Call("run", harness.Args{"argv": []string{"true"}}), "defaults")
	if calls := server.Calls(); len(calls) != 2 {
		t.Errorf("the server got %s", calls)
	}
}
