package policy

import (
	"bytes"
	"encoding/json/v2"
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"

	"github.com/agentgate-mcp/agentgate/internal/document"
	pb "github.com/agentgate-mcp/agentgate/proto/agentgate/v1"
)

const rulesPolicy = `# A comment.
version: 1

defaults:
  decision: deny

rules:
  # Another.
  - id: own-reads
    description: The agent reads its project.
    agents: ["claude-code"]
    tools: ["read_file", "list_directory"]
    paths: ["${PROJECT_ROOT}/**"]
    decision: allow

  - id: writes
    tools: ["write_file"]
    decision: require_approval
    approval_ttl_seconds: 120

  - id: leaks
    tools: ["network.*", "fetch"]
    contains_secrets: true
    decision: deny
`

func TestAPolicyAsPeopleSaveIt(t *testing.T) {
	w := newWorld(t)
	for _, source := range []string{
		rulesPolicy, document.BOM + rulesPolicy, strings.ReplaceAll(rulesPolicy, "\n", "\r\n"), strings.ReplaceAll(rulesPolicy, "\n", "\r"),
		strings.TrimSpace(rulesPolicy), "%YAML 1.2\n---\n" + rulesPolicy + "...\n", "# Above.\n---\n" + rulesPolicy, strings.ReplaceAll(rulesPolicy, "\n", " \t\n"),
	} {
		if _, problems := Parse([]byte(source)); len(problems) > 0 {
			t.Errorf("%.30q: %v", source, problems)
			continue
		}
		b := w.bind(source)
		w.expect(b, allow, `read_file {"path":"$P/README.md"}`)
		w.expect(b, ask, `write_file {"path":"/a"}`)
		w.expect(b, deny, `read_file {"path":"/a"}`)
		if v := w.judge(b, `network.request {"url":"https://a.test","body":"TOPSECRET"}`); v.Rule != "leaks" {
			t.Errorf("%+v", v)
		}
	}
}

func TestAnchors(t *testing.T) {
	w := newWorld(t)
	b := w.bind(`
x-shared: &shared {tools: &readers [read_file], decision: allow}
rules:
  - {<<: *shared, id: a, paths: /secret, decision: deny}
  - {id: b, tools: *readers, decision: allow}`)
	w.expect(b, deny, `read_file {"path":"/secret"}`)
	w.expect(b, allow, `read_file {"path":"/other"}`)
}

func aliasBomb() string {
	var source strings.Builder
	source.WriteString("x-0: &a0 [x, x]\n")
	for i := 1; i < 60; i++ {
		fmt.Fprintf(&source, "x-%d: &a%[1]d [*a%d, *a%[2]d]\n", i, i-1)
	}
	return source.String()
}

func TestProblems(t *testing.T) {
	const rule = "rules:\n  - id: a\n    decision: allow\n"
	for source, want := range map[string]string{
		"":                                                            "error 1:1 empty",
		"# only a comment\n":                                          "error 1:1 empty",
		"tools:\n  denny: [a]":                                        `error 2:3 Did you mean "deny"?`,
		"version: 2":                                                  "error 1:10 Use 1.",
		"version: 1\nversion: 1":                                      "error 2:1 Remove one",
		"version: 1\n---\nversion: 1":                                 "error 3: more than one",
		"version: 1\nservers: []":                                     "error 1:1 gateway config",
		"rules: [":                                                    "error 1: not valid YAML",
		"rules: {id: a}":                                              "error 1:8 must be a list",
		"a: \xff":                                                     "error 1:4 UTF-8",
		"rules:\n  - id: a":                                           "error 2:5 has no decision",
		"rules:\n  - id: a\n    decision: alow":                       `error 3:15 Did you mean "allow"?`,
		rule + "    path: /a":                                         `error 4:5 Did you mean "paths"?`,
		rule + "    paths: '/a/[b'":                                   "error 4:12 bad pattern",
		rule + "    paths: ${PROJECT_ROT}/a":                          `error 4:12 Did you mean "PROJECT_ROOT"?`,
		rule + "    paths: $HOME/a":                                   "error 4:12 ${HOME}",
		rule + "    paths: /a/${HOME}":                                "error 4:12 first folder",
		rule + "    commands: cat ${X}":                               "error 4:15 not set",
		rule + "    tools: [!write_file]":                             "error 4: quotes",
		rule + "    tools: *_file":                                    "error 4:12 quotes",
		rule + "    description:":                                     "error 4: has no value",
		"defaults:\n\tdecision: deny":                                 "error 2: not tabs",
		"version:\u00a01\nrules: []":                                  "error 1: no-break spaces",
		rule + "    tools: ''":                                        "error 4:12 empty",
		rule + "    hosts: https://a.test":                            "error 4:12 Leave out the scheme",
		rule + "    risk: [reed]":                                     `error 4:12 Did you mean "read"?`,
		rule + "    rate_limit: {calls: 1, per: 60}":                  "error 4:33 such as 30s",
		rule + "    transformations: [{redact_field: a}]":             "error 3:15 allow_with_transform",
		rule + "  - id: a\n    decision: deny":                        "error 4:9 already used on line 2",
		rule + "secrets: {patterns: [{id: a, pattern: '('}]}":         "error 4:39 RE2",
		rule + "sandbox: [{allow_hosts: []}]":                         "error 4:11 allow_hosts is empty",
		rule + "sandbox: [{allow_bins: []}]":                          "error 4:11 allow_bins is empty",
		rule + "sandbox: [{allow_write: []}]":                         "error 4:11 files is empty",
		rule + "sandbox: [{allow_read: data}]":                        "error 4:24 absolute",
		rule + "    tools: " + strings.Repeat("a", MaxPatternBytes+1): "error 4:12 longer than",
		rule + "    tools: [" + strings.Repeat("'{a,b,c,d}{a,b,c,d}{a,b,c,d}{a,b,c,d}',", MaxPatterns/256+1) + "]": "error 4: more than 200000 patterns",
		strings.Repeat("a: b\n", document.MaxKeys+1):                                                               "error 1001: more than 1000 keys",
		aliasBomb():                              "error aliases",
		"a: " + strings.Repeat("[", 100_000):     "error 1: nested too deeply",
		strings.Repeat("- ", 100_000):            "error 1: nested too deeply",
		strings.Repeat("#", document.MaxBytes+1): "error 1:1 larger than",

		rule + "  - {id: b, tools: x, decision: deny}":                             `warning 4:5 is shadowed: "a"`,
		rule + "    paths: /a/**\n  - {id: b, paths: /a/b/*, decision: deny}":      `warning 5:5 is shadowed: "a"`,
		rule + "    paths: /a/**\n  - {id: b, paths: '**/.env', decision: deny}":   `warning 5:5 partly shadowed`,
		rule + "    tools: read_*\n  - {id: b, tools: read_file, decision: allow}": "warning 5:5 can never match",
		rule + "    tools: read_*\n  - {id: b, paths: '**/.env', decision: deny}":  `warning 5:5 partly shadowed`,
		rule + "    risk: read\n  - {id: b, paths: ~/.ssh/**, decision: deny}":     `warning 5:5 partly shadowed`,
		"rules: [{id: a, commands: [rm, mv, 'mv *'], decision: deny}]":             `warning 1:28 "rm{, *}"`,
		rule + "    tools: read_.*":                                                "warning 4:12 regular expression",
		rule + "    methods: tools/list":                                           "warning 2:5 can never match",
		rule + "    tools: [a, '!*']":                                              "warning 2:5 can never match",
		rule + "    tools: a\ntools: {deny: a}":                                    "warning 2:5 can never match",
		rule + "    paths: []":                                                     "warning 2:5 holds for every call",
		rule + "    session: privat_data":                                          `warning 4:14 Did you mean "private_data"?`,
		rule + "    tools: '@(a|b)'":                                               "warning 4:12 {a,b}",
		rule + "injection: {exempt: [{signals: nonsense}]}":                        "warning 4:32 Use one of",
		rule + "    tools: a, b":                                                   "warning 4:12 as a list",
		"tools: {deny: mcp__git__push}":                                            "warning 1:15 own name",
		"tools: {allow: []}":                                                       "warning 1:8 every tool is allowed",
		"tools: {strict: true}":                                                    "warning 1:17 all tools are refused",
		"tools: {allow: '*'}":                                                      "warning 1:16 allows all tools",
		"tools: {deny: Bash}":                                                      "warning 1:15 capitals",
		"version: 1\nresources: {allow_schemes: smtp}":                             "warning 2:28 any host",
		"pins: {enabled: false}":                                                   "warning 1:1 denies every call",
	} {
		p, problems := Parse([]byte(source))
		if len(problems) != 1 {
			t.Errorf("%.120s\n\tgot %.400v", source, problems)
			continue
		}
		problem, kind := problems[0], "error"
		if problem.Warning {
			kind = "warning"
		}
		got := fmt.Sprintf("%s %d:%d %s %s", kind, problem.Line, problem.Column, problem.Message, problem.Suggestion)
		parts := strings.SplitN(want, " ", 3)
		start := strings.Join(parts[:len(parts)-1], " ")
		if !strings.HasPrefix(got, start) || !strings.Contains(got, parts[len(parts)-1]) || problem.Suggestion == "" || (p != nil) != problem.Warning {
			t.Errorf("%.120s\n\tgot  %.300s\n\twant %s", source, got, want)
		}
	}
}

func TestProblemsAreBounded(t *testing.T) {
	if p, problems := Parse([]byte("rules: [" + strings.Repeat("{}, ", 500) + "]")); p != nil || len(problems) != document.MaxProblems {
		t.Errorf("got %d problems", len(problems))
	}
}

func TestSettings(t *testing.T) {
	w := newWorld(t)
	b := w.bind(`
version: 1
hints:
  - {tools: lookup, risk: read, arguments: {where: path}, labels: []}
  - {servers: crm, arguments: {note: text}, outward: false}
secrets:
  in_results: block
  overrides: [{servers: vault, tools: get_*, in_results: off}, {servers: vault, in_results: redact}]
  patterns: [{id: ticket, pattern: 'TK-\d{8}', keywords: TK-}]
  exempt: [{values: test-value}, {servers: jira, rules: ticket}]
injection:
  thresholds: {prompts: 3}
  classifier: {url: "http://127.0.0.1:1/c", timeout: 2s, threshold: 0.7}
pins: {except: dev-*}
sandbox:
  - {no_network: true}
  - {servers: files, allow_read: ["~/docs/**"], allow_write: "${PROJECT_ROOT}"}`)
	if h := b.Hints("crm", "lookup"); len(h.Arguments) != 2 || *h.Outward || h.Labels == nil || h.Risk[0] != pb.RiskRead || b.Hints("a", "b") != nil {
		t.Errorf("hints: %+v", h)
	}
	if got := []string{b.SecretAction("vault", "get_key"), b.SecretAction("vault", ""), b.SecretAction("a", "get_key")}; !slices.Equal(got, []string{"off", "redact", "block"}) {
		t.Errorf("secret actions: %v", got)
	}
	if b.Pins("dev-a") || !b.Pins("a") || len(b.Secrets("a").ExemptRules) > 0 {
		t.Error("an exception reaches the wrong server")
	}
	for got, want := range map[proto.Message]proto.Message{
		b.Secrets("jira"): &pb.SecretPolicy{
			Patterns: []*pb.SecretRule{{Id: "ticket", Pattern: `TK-\d{8}`, Keywords: []string{"tk-"}}}, ExemptRules: []string{"ticket"}, ExemptValues: []string{"test-value"},
		},
		b.Injection("a"):   &pb.InjectionPolicy{Action: "flag", PromptsThreshold: 3, Classifier: &pb.Classifier{Url: "http://127.0.0.1:1/c", TimeoutMs: 2000, Threshold: 0.7}},
		b.Sandbox("files"): &pb.Sandbox{NoNetwork: true, AllowRead: []string{w.home + "/docs"}, AllowWrite: []string{w.project}},
	} {
		if !proto.Equal(got, want) {
			t.Errorf("got %v, want %v", got, want)
		}
	}
}

var update = flag.Bool("update", false, "rewrite docs/policy.schema.json")

func TestSchema(t *testing.T) {
	const file = "../../docs/policy.schema.json"
	if *update {
		if err := os.WriteFile(file, Schema(), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if saved, _ := os.ReadFile(file); !bytes.Equal(saved, Schema()) {
		t.Error("docs/policy.schema.json is stale; run go test ./controlplane/policy -run TestSchema -update")
	}
	type node struct {
		Description string           `json:"description"`
		Properties  map[string]*node `json:"properties"`
		Items       *node            `json:"items"`
	}
	var root node
	if err := json.Unmarshal(Schema(), &root); err != nil || root.Properties["rules"].Items.Properties["paths"] == nil {
		t.Fatalf("the schema lacks rules.paths: %v", err)
	}
	pages := manual(t)
	reference := pages["policy.md"] + pages["inspection.md"] + pages["injection.md"] + pages["containment.md"]
	var check func(n *node)
	check = func(n *node) {
		for key, property := range n.Properties {
			if property.Description == "" || !strings.Contains(reference, key+":") && !strings.Contains(reference, "`"+key+"`") {
				t.Errorf("%s has no description, or is not in the manual", key)
			}
			if check(property); property.Items != nil {
				check(property.Items)
			}
		}
	}
	check(&root)
}

func FuzzParse(f *testing.F) {
	f.Add(rulesPolicy)
	f.Add("x-a: &a {b: [c]}\nrules: [{<<: *a, id: a, paths: ['!~/{a,b}/[c]*/'], hosts: '::/0', decision: deny}]\nresources: {deny: 'a://%2a*'}")
	w := newWorld(f)
	f.Fuzz(func(t *testing.T, source string) {
		p, problems := Parse([]byte(source))
		if failed := slices.ContainsFunc(problems, func(p *pb.Problem) bool { return !p.Warning }); failed != (p == nil) {
			t.Fatalf("policy %v with problems %v", p != nil, problems)
		}
		if p != nil {
			p.Bind(w.place).Shows(w.who, pb.ListKind_LIST_KIND_RESOURCES, "file:///a")
		}
	})
}

func TestOnlyTheFirstRulesAreCheckedForShadowing(t *testing.T) {
	source := []byte("version: 1\nrules:\n")
	for i := range maxShadowing + 1 {
		source = fmt.Appendf(source, "- {id: r%d, tools: t%[1]d, decision: allow}\n", i)
	}
	for hidden, warnings := range map[int]int{maxShadowing - 1: 1, maxShadowing: 0} {
		if _, problems := Parse(fmt.Appendf(nil, "%s- {id: last, tools: t%d, decision: deny}", source, hidden)); len(problems) != warnings {
			t.Errorf("behind rule %d: %v", hidden, problems)
		}
	}
}
