package policy

import (
	"testing"

	pb "github.com/agentgate-mcp/agentgate/proto/agentgate/v1"
)

func TestListsOnlyPolicy(t *testing.T) {
	w := newWorld(t)
	b := w.bind(`
methods: {allow: [], deny: [], strict: false, case_insensitive: false}
tools:
  allow: ["term.*", "fs/**"]
  deny: ["*danger*"]
resources:
  allow_schemes: [file, local]
  deny_schemes: [http, https]
  normalize: true
prompts:
  deny: [Secret-*]
  case_insensitive: true
metadata: {tools: 0, schemes: [], generated_at: "", note: x}
`)
	w.expect(b, allow, `
		term.run {"command":"ls"}
		fs/a/b {}
		resources/read FILE:///a
		resources/read notes
		prompts/get review`)
	w.expect(b, deny, `
		mail.send {}
		Term.run {}
		term.a/b {}
		fs/a/danger/b {}
		resources/read HTTPS://evil.test/%zz
		resources/subscribe s3://bucket/a
		resources/read note:42
		prompts/get SECRET-plan`)
}

func TestListsAndRulesTogether(t *testing.T) {
	w := newWorld(t)
	b := w.bind("version: 1\ntools: {allow: [read_file, write_file]}\nrules: [{id: a, paths: /etc/**, decision: deny}, {id: b, tools: other, decision: allow}]")
	w.expect(b, allow, `read_file {"path":"/a"}`)
	w.expect(b, deny, `
		read_file {"paths":["/a","/etc/x"]}
		other {}
		prompts/get review`)
}

func TestResourceLists(t *testing.T) {
	w := newWorld(t)
	w.expect(w.bind(`resources: {deny: ["file://*/.ssh/*", "https://evil.test/*", "file:///my%20files/*", "*.pem"]}`), deny, `
		resources/read file:///home/u/.ssh/id_rsa
		resources/read file:///home/u/%2essh/id_rsa
		resources/read file:///home/u/%252essh/id_rsa
		resources/read file:/home/u/x/../.ssh/id_rsa
		resources/read https://u@EVIL.test.:443
		resources/read file:///my files/a
		resources/read file:///a.pem?x`)
	for _, normalize := range []string{"true", "false"} {
		b := w.bind(`resources: {allow_schemes: [file, https], allow: ["file:///docs/**", "https://*.good.test/*", 'https://a.test/x\?y=%20'], normalize: ` + normalize + `}`)
		w.expect(b, allow, `
			resources/read file:///docs/a/b
			resources/read https://a.good.test/x
			resources/read https://a.test/x?y=%20`)
		w.expect(b, deny, `
			resources/read file:///docs/../etc/passwd
			resources/read file:///docs/%2e%2e/etc/passwd
			resources/read https://evil.test#.good.test/x
			resources/read https://a.good.test/x/y
			resources/read https://other.test/`)
		w.expect(b, map[string]string{"true": allow, "false": deny}[normalize], `resources/read file://LOCALHOST/%64ocs/a`)
	}
	if got := w.judge(w.bind("tools: {}"), "resources/read HTTPS://A.test:443/a/../b%20c?Q").Normalized; got != "https://a.test/b%20c?Q" {
		t.Errorf("normalized: %s", got)
	}
}

func TestMethods(t *testing.T) {
	w := newWorld(t)
	for source, decisions := range map[string]map[string]string{
		"methods: {strict: true}":        {"initialize": allow, "server/discover": allow, "notifications/initialized": allow, "tools/list": deny},
		"methods: {allow: [tools/*]}":    {"initialize": allow, "tools/list": allow, "prompts/list": deny},
		"methods: {deny: ['sampling*']}": {"sampling/createMessage": deny, "roots/list": allow},
		"version: 1":                     {"tools/list": allow, "custom/thing": allow},
	} {
		for method, want := range decisions {
			for _, fromServer := range []bool{false, true} {
				if v := w.bind(source).Judge(&Request{Method: method, FromServer: fromServer}); v.Decision != want {
					t.Errorf("%s: %s: %s", source, method, v.Reason)
				}
			}
		}
	}
}

func TestListsShowWhatCouldBeAllowed(t *testing.T) {
	const tools, prompts = pb.ListKind_LIST_KIND_TOOLS, pb.ListKind_LIST_KIND_PROMPTS
	const resources, templates, embedded = pb.ListKind_LIST_KIND_RESOURCES, pb.ListKind_LIST_KIND_RESOURCE_TEMPLATES, pb.ListKind_LIST_KIND_EMBEDDED
	w := newWorld(t)
	byRules := w.bind(rules(deny, `
		paths: /secret/**, decision: deny
		risk: destructive, decision: deny
		tools: "*_file", paths: /docs/**, decision: allow
		tools: mine, agents: someone-else, decision: allow
		tools: "send", decision: require_approval
		methods: resources/read, paths: /docs/**, decision: allow`))
	byLists := w.bind(`{resources: {allow: ["db://a/*"], deny_schemes: https}, prompts: {deny: hidden}}`)
	for _, c := range []struct {
		b     *Bound
		kind  pb.ListKind
		name  string
		shown bool
	}{
		{byRules, tools, "read_file", true},
		{byRules, tools, "send", true},
		{byRules, tools, "delete_file", false},
		{byRules, tools, "mine", false},
		{byRules, prompts, "review", false},
		{byRules, resources, "file:///docs/a", true},
		{byRules, resources, "file:///other", false},
		{byRules, embedded, "file:///other", true},
		{byRules, embedded, "file:///secret/a", false},
		{byRules, templates, "file:///{path}", true},
		{byLists, templates, "db://{name}/{table}", true},
		{byLists, templates, "db://b/{table}", false},
		{byLists, templates, "https://{x}", false},
		{byLists, embedded, "db://b/t", false},
		{byLists, prompts, "hidden", false},
		{byLists, prompts, "review", true},
	} {
		if c.b.Shows(w.who, c.kind, c.name) != c.shown {
			t.Errorf("%s %s: want shown %v", c.kind, c.name, c.shown)
		}
		completion := &Request{Who: w.who, Method: "completion/complete", Name: c.name}
		if c.kind == templates {
			completion.Name, completion.URIs = "", []string{c.name}
		}
		if (c.kind == templates || c.kind == prompts) && (c.b.Judge(completion).Decision == allow) != c.shown {
			t.Errorf("completing %s: want allowed %v", c.name, c.shown)
		}
	}
}

func FuzzURI(f *testing.F) {
	f.Add(`HTTPS://u@[::1]:0443/a/%2e%2e\b?%zz#`)
	f.Fuzz(func(t *testing.T, written string) {
		if u := parseURI(written); u.scheme != "" && parseURI(u.String()).scheme != u.scheme {
			t.Errorf("%q loses its scheme as %q", written, u)
		}
		normalPattern(written)
	})
}
