package e2e_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/agentgate-mcp/agentgate/e2e/harness"
)

func gatewayEntry(id string, server *harness.Fixture) string {
	return fmt.Sprintf("  - id: %s\n    transport: stdio\n    command: %q\n    args: [%q]\n", id, server.Command[0], server.Command[1])
}

func TestStartRunsAGatewayConfig(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	w.Env["GREETING"] = "inherited"
	server := w.Fixture(harness.Script{})
	w.Write("gate/rules/p.yml", "version: 1\nrules:\n  - {id: ours, agents: coder, servers: files, decision: allow}\n")
	config := w.Write("gate/gateway.yml", "version: 1\ncontrol_port: 4001\ndb_path: ./a.sqlite\npolicy: ./rules/p.yml\nservers:\n"+
		gatewayEntry("files", server)+"    env: {GREETING: set, PORT: 080, TOKEN: "+policyToken+"}\n")

	shim := w.Connect("start", "--agent", "coder", "gate/gateway.yml")
	for name, want := range map[string]string{"GREETING": "set", "PORT": "080", "HOME": w.Home} {
		if got := shim.MustCall("getenv", harness.Args{"name": name}); got != want {
			t.Errorf("%s is %q", name, got)
		}
	}
	shim.AwaitStderr("gateway.yml:2: control_port has no effect. Set ui.listen")
	shim.AwaitStderr("gateway.yml:3: db_path has no effect")
	mustBeRefused(t, shim.Call("write_file", harness.Args{"path": config, "content": ""}), "self-protection")
	mustBeRefused(t, w.Connect("start", config).Call("echo", nil), "defaults")
	expectResult(t, runAgentgate(w, "audit", "verify", config), 0, "OK:")
	w.AssertNotStored(policyToken)
}

func TestStartPicksAServer(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	expectResult(t, runAgentgate(w, "start"), 1, "agentgate.yml", "no such file")
	first, second := w.Fixture(harness.Script{}), w.Fixture(harness.Script{})
	w.Write("agentgate.policy.yml", harness.AllowAll)
	w.Write("agentgate.yml", "servers:\n"+gatewayEntry("first", first)+gatewayEntry("second", second)+
		"  - {id: remote, transport: http, url: \"http://127.0.0.1/mcp\"}\n")

	w.Connect("start", "--name", "second").MustCall("echo", nil)
	if len(first.Received()) != 0 || len(second.Calls()) != 1 {
		t.Errorf("the first got %s, and the second %s", first.Received(), second.Calls())
	}
	mustBeRefused(t, w.Connect("start", "--name", "first", "--policy", w.Write("other.yml", denyingAs("flag"))).Call("echo", nil), `"flag"`)
	expectResult(t, runAgentgate(w, "start"), 2, "first, second, remote")
	expectResult(t, runAgentgate(w, "start", "--name", "secnd"), 2, `"second"`)
	expectResult(t, runAgentgate(w, "start", "--name", "remote"), 2, "add --listen")
	expectResult(t, runAgentgate(w, "start", "--name", "first", "--listen", "127.0.0.1:0"), 2, "leave out --listen")
	expectResult(t, runAgentgate(w, "start", "agentgate.policy.yml"), 1, "not a gateway config")
	expectResult(t, runAgentgate(w, "start", w.Write("typo.yml", "servers:\n  - {id: a, comand: b}\n")), 1, "typo.yml:2:13", `"command"`)
}

func TestStartServesAnHTTPServer(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	upstream := httptest.NewServer(http.HandlerFunc(func(reply http.ResponseWriter, _ *http.Request) {
		reply.Header().Set("Content-Type", "application/json")
		fmt.Fprint(reply, `{"jsonrpc":"2.0","id":1,"result":{"messages":[]}}`)
	}))
	defer upstream.Close()
	w.Write("agentgate.policy.yml", "prompts: {deny: internal}\n")
	w.Write("agentgate.yml", "servers:\n  - {id: remote, transport: http, url: \""+upstream.URL+"\"}\n")
	proxy := w.Client().Start(filepath.Join(w.Bin, "agentgate"), "start", "--listen", "127.0.0.1:0")
	proxy.AwaitStderr("/mcp")
	address := regexp.MustCompile(`http://\S+/mcp`).FindString(proxy.Stderr())

	for prompt, want := range map[string]string{"review": `"messages":[]`, "internal": "prompts.deny"} {
		request := `{"jsonrpc":"2.0","id":1,"method":"prompts/get","params":{"name":"` + prompt + `"}}`
		reply, err := http.Post(address, "application/json", strings.NewReader(request))
		mustAll(t, err)
		body, err := io.ReadAll(reply.Body)
		if mustAll(t, err, reply.Body.Close()); !strings.Contains(string(body), want) {
			t.Errorf("%s: got %s", prompt, body)
		}
	}
	w.AwaitJSON(harness.Where("server", "remote", "decision", "deny"), "log")
	proxy.Signal(syscall.SIGTERM)
	proxy.Wait()
}

// Every flag in the manual's tables for mcp-firewall is one of ours, or names its replacement.
func TestEveryFlagOfMCPFirewallIsAnswered(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	help := runAgentgate(w, "--help").Stdout
	_, page, _ := strings.Cut(w.Read(filepath.Join(harness.Repository(), "docs", "migrating.md")), "## From mcp-firewall")
	flags, flag := 0, regexp.MustCompile(`--[a-z-]+`)
	for _, cell := range regexp.MustCompile("(?m)^\\| `--[^|]*").FindAllString(page, -1) {
		for _, name := range flag.FindAllString(cell, -1) {
			if flags++; !slices.Contains(flag.FindAllString(help, -1), name) {
				expectResult(t, runAgentgate(w, name), 2, name+" is not a flag of agentgate: ")
			}
		}
	}
	if flags < 50 {
		t.Errorf("only %d flags were found in the manual", flags)
	}
}
