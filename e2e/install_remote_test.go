package e2e_test

import (
	"context"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/agentgate-mcp/agentgate/e2e/harness"
)

// entryHeaders sends what a client's entry lists under "headers".
type entryHeaders struct {
	values map[string]harness.JSON
	base   http.RoundTripper
}

func (h entryHeaders) RoundTrip(request *http.Request) (*http.Response, error) {
	request = request.Clone(request.Context())
	for name, value := range h.values {
		request.Header.Set(name, value.Str())
	}
	return h.base.RoundTrip(request)
}

// keyedServer is a remote server whose one tool gives its name, to whoever has its key.
func keyedServer(t *testing.T, name string) string {
	server := mcp.NewServer(&mcp.Implementation{Name: name, Version: "1"}, nil)
	mcp.AddTool(server, &mcp.Tool{Name: "get_name"}, func(context.Context, *mcp.CallToolRequest, map[string]string) (*mcp.CallToolResult, any, error) {
		return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: name}}}, nil, nil
	})
	handler := mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, nil)
	remote := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer "+name {
			http.Error(w, "wrong key", http.StatusForbidden)
			return
		}
		handler.ServeHTTP(w, r)
	}))
	t.Cleanup(remote.Close)
	return remote.URL
}

func TestInstalledRemoteEntriesServeCalls(t *testing.T) {
	t.Parallel()
	urls := map[string]string{"cursor": keyedServer(t, "cursor"), "claude-code": keyedServer(t, "claude-code")}
	w := harness.New(t)
	paths := map[string]string{"cursor": w.InHome(".cursor", "mcp.json"), "claude-code": w.InHome(".claude.json")}
	for client, path := range paths {
		w.Write(path, `{"mcpServers": {"docs": {"type": "http", "url": "`+urls[client]+`", "headers": {"Authorization": "Bearer `+client+`"}}}}`)
	}
	call := func(client string, arguments harness.Args) string {
		entry := harness.JSON(w.Read(paths[client])).Get("mcpServers.docs")
		headers := entryHeaders{entry.Get("headers").Members(), w.Client().HTTP().Transport}
		transport := &mcp.StreamableClientTransport{Endpoint: entry.Get("url").Str(), HTTPClient: &http.Client{Transport: headers}}
		session, err := mcp.NewClient(&mcp.Implementation{Name: client, Version: "1"}, nil).Connect(t.Context(), transport, nil)
		if err != nil {
			t.Fatal(err)
		}
		defer session.Close()
		result, err := session.CallTool(t.Context(), &mcp.CallToolParams{Name: "get_name", Arguments: arguments})
		if err != nil {
			t.Fatal(err)
		}
		return result.Content[0].(*mcp.TextContent).Text
	}
	for _, path := range []string{"/mcp", "/moved"} {
		address := vacantAddress(t)
		mustMention(t, w.Ctl("install", "--yes", "--http-listen", address, "--http-path", path), 0, "the proxy listens on "+address)
		for client := range paths {
			if got := call(client, harness.Args{}); got != client || !strings.Contains(w.Read(paths[client]), address+path+"/docs") {
				t.Errorf("%s reaches %q through %s", client, got, w.Read(paths[client]))
			}
		}
	}
	token := "ghp_" + "Hk4Tq9Zr2Lm7Xv5Bn8Wc3Yd6Fs1Jp0Ae4UgN"
	w.Policy("version: 1\nrules: [{id: no-secrets, contains_secrets: true, decision: deny}]\ndefaults: {decision: allow}\n")
	harness.Eventually(t, "the new policy", func() bool { return strings.Contains(call("cursor", harness.Args{"q": token}), `rule "no-secrets"`) })
	if calls := harness.Filter(w.Records(), harness.Where("kind", "call", "tool", "get_name", "server", "docs", "agent", "claude-code")); len(calls) != 2 {
		t.Errorf("Claude Code's two calls left %s", calls)
	}
	mustMention(t, w.Ctl("doctor"), 0, "Fix: agentctl service install")
	w.MustCtl("uninstall", "--yes")
	if got := call("cursor", harness.Args{"q": token}); got != "cursor" {
		t.Errorf("after uninstalling: %s", got)
	}
}
