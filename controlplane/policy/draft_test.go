package policy

import (
	"fmt"
	"strings"
	"testing"

	"github.com/agentgate-mcp/agentgate/internal/document"
)

func (w *world) draft(source, call, decision string) (*Draft, error) {
	r, _ := w.request(w.bind(source), call)
	return DraftRule([]byte(source), w.place, r, decision, "Approved\nby a test.")
}

func (w *world) drafted(source, call, decision string) *Bound {
	w.Helper()
	draft, err := w.draft(source, call, decision)
	if err != nil {
		w.Fatalf("%v in:\n%s", err, source)
	}
	return w.bind(string(draft.Source))
}

func TestDraftedRulesAreNarrow(t *testing.T) {
	w := newWorld(t)
	template, _ := Template(DefaultTemplate)
	b := w.drafted(template.Source, `write_file {"path":"~/other/a [1].txt"}`, allow)
	w.expect(b, allow, `write_file {"path":"~/other/b"}`)
	w.expect(b, ask, `
		write_file {"path":"~/b"}
		write_file {"path":"~/other/.git/config"}
		delete_file {"path":"~/other/b"}`)

	b = w.drafted(template.Source, `write_file {"path":"~/a"}`, allow)
	w.expect(b, ask, `write_file {"path":"~/b"}`)

	b = w.drafted(template.Source, `write_file {"path":"$P/.git/config"}`, allow)
	w.expect(b, ask, `write_file {"path":"$P/.git/hooks/pre-commit"}`)

	b = w.drafted(template.Source, `$ npm run test -- a`, allow)
	w.expect(b, allow, `$ npm run test`)
	w.expect(b, ask, `
		$ npm run testing
		$ npm run test; rm x`)
	w.expect(b, deny, `$ npm run test ~/.ssh/id_rsa`)

	b = w.drafted(template.Source, `execute_sql {"sql":"select 1"}`, allow)
	w.expect(b, ask, `execute_sql {"sql":"drop table t"}`)

	b = w.drafted(template.Source, `fetch {"url":"https://a.test/x"}`, deny)
	w.expect(b, deny, `fetch {"url":"https://a.test/y"}`)
	w.expect(b, allow, `fetch {"url":"https://b.test"}`)
}

func TestDraftKeepsLaterDenialsAndTransformations(t *testing.T) {
	w := newWorld(t)
	b := w.drafted(rules(deny, `
		tools: write_file, decision: require_approval, transformations: [{redact_field: note}]
		paths: "**/.env", decision: deny`), `write_file {"path":"$P/a"}`, allow)
	w.expect(b, transform, `write_file {"path":"$P/a"}`)
	w.expect(b, ask, `write_file {"path":"$P/.env"}`)
}

func TestDraftRefusals(t *testing.T) {
	w := newWorld(t)
	template, _ := Template(DefaultTemplate)
	var many strings.Builder
	many.WriteString(`"/a/0/x"`)
	for i := range MaxDraftPatterns {
		fmt.Fprintf(&many, `,"/a/%d/x"`, i+1)
	}
	for call, want := range map[string]string{
		`read_file {"path":"~/.ssh/id_rsa"}`:            "does not override",
		`$ npm $X`:                                      "cannot be read",
		`write_file {"path":"/srv/a/TOPSECRET"}`:        "secret",
		`write_files {"paths":[` + many.String() + `]}`: "more than 20",
	} {
		if _, err := w.draft(template.Source, call, allow); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v", call, err)
		}
	}
}

func TestDraftOnlyAddsText(t *testing.T) {
	w := newWorld(t)
	const call = `write_file {"path":"/srv/a/b"}`
	draft, err := w.draft(rulesPolicy, call, allow)
	w.must(err)
	const want = `  # Approved by a test.
  - id: allow-files-write-file
    agents: ["claude-code"]
    servers: ["files"]
    tools: ["write_file"]
    paths: ["/srv/a/**"]
    risk: [write]
    decision: allow

`
	expected := strings.Replace(rulesPolicy, "  - id: writes", want+"  - id: writes", 1)
	if string(draft.Source) != expected {
		t.Errorf("got:\n%s", draft.Source)
	}
	windows := func(text string) string { return document.BOM + strings.ReplaceAll(text, "\n", "\r\n") }
	if draft, err = w.draft(windows(rulesPolicy), call, allow); err != nil || string(draft.Source) != windows(expected) {
		t.Errorf("with a BOM and CRLF: %v", err)
	}
	for _, source := range []string{
		"version: 1", "version: 1\nrules: [] # none\npins: {enabled: true}\n", "rules:\n\n# Pins.\npins: {enabled: true}",
		"rules:\n- id: a\n  tools: x\n  decision: deny\n\n# Pins.\npins: {enabled: true}",
		"rules: [{id: é, tools: x, decision: deny}, {id: b, decision: require_approval}]",
		"rules: [\n  {id: a, tools: [x], decision: deny},\n]", `{"version": 1, "rules": [{"id": "a", "tools": "x", "decision": "deny"}]}`,
	} {
		w.expect(w.drafted(source, call, allow), allow, call)
	}
	w.expect(w.drafted("tools: {deny: x}", call, deny), allow, `other {}`)
}
