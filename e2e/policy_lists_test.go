package e2e_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/agentgate-mcp/agentgate/e2e/harness"
)

const listsPolicy = `
methods: {deny: ["sampling/*", logging/setLevel, notifications/message]}
tools: {allow: ["docs.*"], deny: ["*.purge"]}
prompts: {deny: "internal-*", case_insensitive: true}
resources: {allow_schemes: [file, db], deny: ["*/private/*", "db://hr/*"]}
`

func listsScript() harness.Script {
	each := func(format string, names ...string) (entries []string) {
		for _, name := range names {
			entries = append(entries, fmt.Sprintf(format, name))
		}
		return entries
	}
	return harness.Script{
		PageSize:  2,
		Tools:     each(`{"name":%q,"inputSchema":{"type":"object"},"future":1.0}`, "docs.purge", "mail.send", "docs.get", "shell", "docs.bundle"),
		Prompts:   each(`{"name":%q}`, "review", "Internal-plan", "summarise"),
		Resources: each(`{"name":"r","uri":%q}`, "file:///srv/%70rivate/a", "file:///srv/a", "https://example.com/a", "db://sales/q1"),
		Templates: each(`{"name":"t","uriTemplate":%q}`, "db://hr/{table}", "db://sales/{table}", "https://{host}/"),
		Results: map[string]string{
			"docs.bundle": `{"content":[{"type":"text","text":"kept text"},{"type":"resource_link","name":"l","uri":"db://hr/salaries"},` +
				`{"type":"resource","resource":{"uri":"file:///srv/private/a","text":"hidden body"}},{"type":"resource","resource":{"uri":"file:///srv/a","text":"kept body"}}]}`,
			"summarise":   `{"messages":[{"role":"user","content":{"type":"resource","resource":{"uri":"db://hr/salaries","text":"hidden body"}}}]}`,
			"file:///srv": `{"contents":[{"uri":"file:///srv/private/a","text":"hidden body"},{"uri":"file:///srv/a","text":"kept body"}]}`,
		},
	}
}

func listed(shim *harness.Shim, method, member, identity string) string {
	var names []string
	for _, entry := range shim.List(method, member) {
		names = append(names, entry.Get(identity).Str())
	}
	return strings.Join(names, " ")
}

func TestListsHideAndRefuse(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	w.Policy(listsPolicy)
	for _, w.Era = range harness.Eras {
		server := w.Fixture(listsScript())
		shim := w.Connect(server.Wrapped()...)
		emptied, next := shim.Do("tools/list", nil).Get("result"), shim.Do("tools/list", `{"cursor":"2"}`).Get("result")
		if emptied.Get("tools") != "[]" || emptied.Get("nextCursor").Str() != "2" || next.Get("tools.0.future") != "1.0" {
			t.Errorf("%s: the pages are %s and %s", w.Era, emptied, next)
		}
		for got, want := range map[string]string{
			listed(shim, "tools/list", "tools", "name"):                                  "docs.get docs.bundle",
			listed(shim, "prompts/list", "prompts", "name"):                              "review summarise",
			listed(shim, "resources/list", "resources", "uri"):                           "file:///srv/a db://sales/q1",
			listed(shim, "resources/templates/list", "resourceTemplates", "uriTemplate"): "db://sales/{table}",
		} {
			if got != want {
				t.Errorf("%s: listed %q, want %q", w.Era, got, want)
			}
		}

		complete := func(ref string) string { return `{"ref":` + ref + `,"argument":{"name":"a","value":""}}` }
		before := len(server.Received())
		for _, c := range [][3]string{
			{"tools/call", `{"name":"docs.purge"}`, "tools.deny"},
			{"tools/call", `{"name":"shell"}`, "tools.allow"},
			{"prompts/get", `{"name":"INTERNAL-plan"}`, "prompts.deny"},
			{"resources/read", `{"uri":"file:///srv/x/../%70rivate/a"}`, "resources.deny"},
			{"resources/read", `{"uri":"https://example.com/%zz"}`, "resources.allow_schemes"},
			{"resources/subscribe", `{"uri":"db://hr/salaries"}`, "resources.deny"},
			{"subscriptions/listen", `{"notifications":{"resourceSubscriptions":["file:///srv/a","db://hr/salaries"]}}`, "resources.deny"},
			{"completion/complete", complete(`{"type":"ref/prompt","name":"Internal-plan"}`), "prompts.deny"},
			{"completion/complete", complete(`{"type":"ref/resource","uri":"db://hr/{table}"}`), "resources.deny"},
			{"logging/setLevel", `{"level":"debug"}`, "methods.deny"},
		} {
			reply := shim.Do(c[0], c[1])
			if mustBeRefused(t, reply, c[2]); (reply.Get("error") == "") != (c[0] == "tools/call") {
				t.Errorf("%s is refused in the wrong form: %s", c[0], reply)
			}
		}
		if reply := shim.Do("completion/complete", complete(`{"type":"ref/resource","uri":"db://sales/{table}"}`)); reply.Failed() {
			t.Errorf("got %s", reply)
		}
		if arrived := server.Received()[before:]; len(arrived) != 1 {
			t.Errorf("%s: the server got %s", w.Era, arrived)
		}
	}
}

func TestListsHideEmbeddedAndLinkedResources(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	w.Policy(listsPolicy)
	shim := w.Connect(w.Fixture(listsScript()).Wrapped()...)
	for kept, reply := range map[string]harness.Message{
		`"kept text"`: shim.Call("docs.bundle", nil),
		"left out":    shim.Do("prompts/get", `{"name":"summarise"}`),
		`"kept body"`: shim.Do("resources/read", `{"uri":"file:///srv"}`),
	} {
		if text := string(reply.JSON); reply.Failed() || !strings.Contains(text, kept) || strings.Contains(text, "hidden body") || strings.Contains(text, "salaries") {
			t.Errorf("got %s", reply)
		}
	}
	w.AwaitJSON(harness.Where("kind", "finding", "uri", "file:///srv/private/a"), "log", "--all")
}

func TestMethodsListStopsTheServerToo(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	w.Policy(listsPolicy)
	server := w.Fixture(listsScript())
	shim := w.Connect(server.Wrapped()...)

	server.Say(`{"jsonrpc":"2.0","id":"s1","method":"sampling/createMessage","params":{"messages":[],"maxTokens":1}}`)
	server.Say(`{"jsonrpc":"2.0","method":"notifications/message","params":{"level":"info","data":"chatter"}}`)
	server.Say(`{"jsonrpc":"2.0","id":"s2","method":"roots/list"}`)
	if first := shim.Next(); first.Method != "roots/list" {
		t.Errorf("the client got %s", first)
	}
	mustBeRefused(t, server.AwaitReceived(harness.Where("id", "s1")), "methods.deny")
	shim.AwaitStderr(`"direction":"server->client","decision":"blocked"`)
}

func TestClientsAreToldWhenAnEditChangesAList(t *testing.T) {
	t.Parallel()
	for _, era := range harness.Eras {
		t.Run(string(era), func(t *testing.T) {
			t.Parallel()
			w := harness.New(t)
			w.Era = era
			w.Policy(listsPolicy)
			shim := w.Connect(w.Fixture(listsScript()).Wrapped()...)
			shim.List("prompts/list", "prompts")
			shim.List("resources/list", "resources")
			if era == harness.Modern {
				shim.Request("subscriptions/listen", `{"notifications":{"toolsListChanged":true,"promptsListChanged":true,"resourcesListChanged":true}}`)
				shim.AwaitMethod("notifications/subscriptions/acknowledged")
			}

			w.Policy(strings.NewReplacer(`"docs.*"`, `"docs.*", shell`, "internal-*", "review").Replace(listsPolicy))
			shim.AwaitMethod("notifications/tools/list_changed")
			shim.AwaitMethod("notifications/prompts/list_changed")
			if tools := shim.Tools(); !slices.Equal(tools, []string{"docs.get", "shell", "docs.bundle"}) {
				t.Errorf("the tools are now %q", tools)
			}
			shim.MustCall("shell", nil)
			if others := shim.Unread(); len(others) > 0 {
				t.Errorf("the client also got %s", others)
			}
		})
	}
}
