package e2e_test

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/agentgate-mcp/agentgate/e2e/harness"
)

const module = "github.com/agentgate-mcp/agentgate/"

// Each path stands for a package and those beneath it. The product's own are
// written from the top of the repository.
var forbiddenImports = []struct {
	from, to string
	// directOnly permits reaching it through a library.
	directOnly bool
	why        string
}{
	{from: "dataplane", to: "controlplane", why: "the data plane decides nothing; it asks over GateService"},
	{from: "dataplane", to: "cli", why: "the shim hands over to agentctl by running it"},
	{from: "dataplane", to: "proto/agentgate/v1/agentgatev1connect", why: "ControlService is for people, and a relay may not call it"},
	{from: "dataplane", to: "modernc.org/sqlite", why: "the log has one writer, and every shim would pay to load it"},
	{from: "dataplane", to: "github.com/spf13/viper", why: "settings are the daemon's, which pushes them to relays"},
	{from: "dataplane", to: "github.com/zricethezav/gitleaks", why: "loading the rule set is too slow for a shim's start; the daemon sends the rules"},
	{from: "dataplane", to: "web", why: "every shim would carry the Control Center's assets"},
	{from: "dataplane", to: "encoding/json", directOnly: true, why: "it ignores case and duplicate names, so it can read a message differently from the server"},
	{from: "controlplane", to: "dataplane", why: "the daemon never parses JSON-RPC; it hears of calls over GateService"},
	{from: "controlplane", to: "cli", why: "agentctl is a client of the daemon, not a part of it"},
	{from: "controlplane/dashboard", to: "controlplane/control", why: "the dashboard guards whatever API it is handed, and knows none of its calls"},
	{from: "controlplane/policy", to: "controlplane/audit", why: "judging is a pure function, which replay and explain call too"},
	{from: "internal", to: "dataplane", why: "what both planes share cannot depend on either"},
	{from: "internal", to: "controlplane", why: "what both planes share cannot depend on either"},
	{from: "internal", to: "cli", why: "dependencies point from the commands inward"},
	{from: "dataplane/cmd", to: "testing", why: "test code does not ship"},
	{from: "controlplane/cmd", to: "testing", why: "test code does not ship"},
	{from: "cli/cmd", to: "testing", why: "test code does not ship"},
}

func TestForbiddenImports(t *testing.T) {
	t.Parallel()
	harness.BinDir() // keeps the result out of the test cache
	imports := importGraph(t)
	for _, rule := range forbiddenImports {
		for name := range imports {
			if !within(name, rule.from) {
				continue
			}
			if chain := imports.chain(name, rule.to, rule.directOnly, map[string]bool{}); chain != "" {
				t.Errorf("%s may not import %s: %s\n\t%s", rule.from, rule.to, rule.why, chain)
				break
			}
		}
	}
	if imports.chain("cli/cmd/agentctl", "github.com/spf13/pflag", false, map[string]bool{}) == "" {
		t.Error("the search misses an indirect import that is known to exist")
	}
}

type graph map[string][]string

func importGraph(t *testing.T) graph {
	list := exec.Command("go", "list", "-deps", "-f", `{{if not .Standard}}{{.ImportPath}} {{join .Imports " "}}{{end}}`, "./...")
	list.Dir, list.Stderr = harness.Repository(), os.Stderr
	output, err := list.Output()
	if err != nil {
		t.Fatal(err)
	}
	imports := graph{}
	for line := range strings.Lines(strings.ReplaceAll(string(output), module, "")) {
		names := strings.Fields(line)
		imports[names[0]] = names[1:]
	}
	return imports
}

// chain shows how a package comes to import the target, if it does.
func (g graph) chain(name, target string, directOnly bool, seen map[string]bool) string {
	for _, imported := range g[name] {
		if within(imported, target) && !within(imported, "encoding/json/v2") && !within(imported, "encoding/json/jsontext") { // these two are strict
			return name + " -> " + imported
		}
		if !directOnly && !seen[imported] {
			seen[imported] = true
			if rest := g.chain(imported, target, false, seen); rest != "" {
				return name + " -> " + rest
			}
		}
	}
	return ""
}

func within(name, tree string) bool { return strings.HasPrefix(name+"/", tree+"/") }
