package e2e_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/agentgate-mcp/agentgate/e2e/harness"
)

// relayTransports connect a greeted client to the scene's server, each in its own way.
var relayTransports = map[string]func(*relayScene) *harness.Conn{
	"stdio": func(s *relayScene) *harness.Conn { return s.w.Connect(s.server.Wrapped()...).Conn },
	"http":  func(s *relayScene) *harness.Conn { return s.w.Dial(s.w.Proxy("--upstream", s.server.Remote()).URL) },
	"sse":   func(s *relayScene) *harness.Conn { return s.w.DialSSE(s.w.Proxy("--upstream", s.server.Remote()).URL) },
}

// A relayScenario must hold over every transport.
type relayScenario struct {
	name   string
	config string
	policy string // relayPolicy if it is empty
	script harness.Script
	eras   []harness.Era // the legacy one if it is empty
	run    func(*relayScene)
}

type relayScene struct {
	*testing.T
	w      *harness.World
	server *harness.Fixture
	client *harness.Conn
}

const relayPolicy = `version: 1
defaults:
  decision: allow
rules:
  - id: no-writes
    description: Nothing is written here
    tools: [write_file]
    decision: deny
  - id: ask-first
    tools: [progress]
    decision: require_approval
  - id: no-payroll
    methods: [resources/read]
    paths: ["/srv/payroll/**"]
    decision: deny
`

const relayToken = "ghp_" + "Zq8Lm3Xv9Kd2Rb7Ty5WnHc4Fg6Js1Pa0UeYo"

func TestRelay(t *testing.T) {
	t.Parallel()
	for transport, connect := range relayTransports {
		for _, scenario := range slices.Concat(fidelityScenarios, answerScenarios, refusalScenarios) {
			if scenario.policy == "" {
				scenario.policy = relayPolicy
			}
			if scenario.eras == nil {
				scenario.eras = []harness.Era{harness.Legacy}
			}
			for _, era := range scenario.eras {
				if transport == "sse" && era == harness.Modern {
					continue // that era has no such transport
				}
				t.Run(strings.Join([]string{transport, scenario.name, string(era)}, "/"), func(t *testing.T) {
					t.Parallel()
					s := &relayScene{T: t, w: harness.New(t)}
					s.w.Era = era
					s.w.Policy(scenario.policy)
					if scenario.config != "" {
						s.w.Config(scenario.config)
					}
					s.server = s.w.Fixture(scenario.script)
					s.client = connect(s)
					scenario.run(s)
				})
			}
		}
	}
}

// rawCall is a tool call with exactly this id, or with none.
func rawCall(id, tool, arguments string) string {
	if id != "" {
		id = `"id":` + id + ","
	}
	return `{"jsonrpc":"2.0",` + id + `"method":"tools/call","params":{"name":"` + tool + `","arguments":` + arguments + `}}`
}

// expectRefusal checks that AgentGate answered, with all of these texts.
func (s *relayScene) expectRefusal(reply harness.Message, texts ...string) {
	s.Helper()
	if !reply.Refused() || slices.ContainsFunc(texts, func(text string) bool { return !strings.Contains(reply.Text(), text) }) {
		s.Errorf("got %s, want a refusal with %q", reply, texts)
	}
}

// expectCalls checks that the connection lives, that nothing else has come back,
// and which tools the server has been asked for until now.
func (s *relayScene) expectCalls(want ...string) {
	s.Helper()
	s.client.MustCall("echo", nil)
	var got []string
	for _, call := range s.server.Calls() {
		got = append(got, call.Get("params.name").Str())
	}
	if !slices.Equal(got, append(want, "echo")) {
		s.Errorf("the server was asked for %q, want %q and a last echo", got, want)
	}
	if extra := s.client.Unread(); len(extra) > 0 {
		s.Errorf("the client also got %s", extra)
	}
}

// callRecords are the audit records of calls, for one tool or for all.
func callRecords(w *harness.World, pathsAndValues ...string) []harness.JSON {
	return harness.Filter(w.CtlJSON("log", "--limit", "1000"), harness.Where(append(pathsAndValues, "kind", "call")...))
}
