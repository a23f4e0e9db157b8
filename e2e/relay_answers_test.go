package e2e_test

import (
	"fmt"
	"slices"
	"strings"

	"github.com/agentgate-mcp/agentgate/e2e/harness"
)

// Every request gets exactly one answer, unless it was cancelled.
var answerScenarios = []relayScenario{
	{
		name: "a large result arrives whole",
		run: func(s *relayScene) {
			const size = 5 << 20
			if got := len(s.client.MustCall("bytes", harness.Args{"n": size})); got != size {
				s.Errorf("got %d bytes", got)
			}
			s.expectCalls("bytes")
		},
	},
	{
		name:   "a message over a limit gets its error, and the connection lives",
		config: "limits:\n  message_bytes: 200000\n  depth: 20\n",
		run: func(s *relayScene) {
			s.expectRefusal(s.client.Call("bytes", harness.Args{"n": 1 << 20}), "did run", "200000 bytes")
			deep := strings.Repeat("[", 20) + strings.Repeat("]", 20)
			s.expectRefusal(s.client.Call("send_raw", harness.Args{"line": `{"jsonrpc":"2.0","result":` + deep + `,"id":$ID}`}), "did run", "20 levels")
			for arguments, reason := range map[string]string{`"` + strings.Repeat("x", 1<<20) + `"`: "200000 bytes", deep: "20 levels"} {
				s.client.Send(`{"jsonrpc":"2.0","method":"tools/call","params":{"name":"run","arguments":{"id":1,"a":` + arguments + `}},"id":"last"}`)
				s.expectRefusal(s.client.Await(`"last"`), "not passed on", reason)
			}
			s.expectCalls("bytes", "send_raw")
		},
	},
	{
		name: "parallel calls each get one answer and one record",
		eras: harness.Eras,
		run: func(s *relayScene) {
			var ids []harness.JSON
			for i := range 50 {
				ids = append(ids, s.client.Begin([]string{"bytes", "write_file"}[i%2], harness.Args{"n": i}))
			}
			for i, id := range ids {
				if reply := s.client.Await(id); reply.Refused() != (i%2 == 1) || i%2 == 0 && len(reply.Text()) != i {
					s.Errorf("call %d got %s", i, reply)
				}
			}
			if records := callRecords(s.w); len(records) != len(ids) {
				s.Errorf("%d records", len(records))
			}
			s.expectCalls(slices.Repeat([]string{"bytes"}, 25)...)
		},
	},
	{
		name: "a cancelled call gets no answer",
		run: func(s *relayScene) {
			id := s.client.Begin("block", `{"name":"b"}`)
			s.server.AwaitReceived(harness.Where("params.name", "block"))
			s.client.Cancel(id)
			s.server.AwaitReceived(harness.Where("params.requestId", string(id)))
			s.server.Release("b")
			s.w.AwaitJSON(harness.Where("kind", "outcome", "status", "cancelled"), "log", "--kind", "outcome")
			s.expectCalls("block")
		},
	},
	{
		name: "a held call shows progress, lets others pass, and can be cancelled",
		eras: harness.Eras,
		run: func(s *relayScene) {
			cancelled := s.client.Begin("progress", `{"steps":9}`)
			s.w.AwaitJSON(harness.Any, "approvals", "list")
			s.client.Cancel(cancelled)
			harness.Eventually(s, "the approval to be withdrawn", func() bool { return len(s.w.CtlJSON("approvals", "list")) == 0 })

			held := s.client.Request("tools/call", `{"name":"progress","arguments":{"steps":2},"_meta":{"progressToken":"p"}}`)
			last := s.client.AwaitMethod("notifications/progress").Get("params")
			s.client.MustCall("bytes", `{"n":1}`)
			s.w.MustCtl("approvals", "approve", s.w.AwaitJSON(harness.Any, "approvals", "list").Get("id").Str())
			s.client.Await(held)
			for range s.client.Unread() {
				next := s.client.AwaitMethod("notifications/progress").Get("params")
				if next.Get("progress").Int() <= last.Get("progress").Int() {
					s.Errorf("%s followed %s", next, last)
				}
				last = next
			}
			if last.Get("progress") != last.Get("total") {
				s.Errorf("progress ended at %s", last)
			}
			s.expectCalls("bytes", "progress")
		},
	},
	{
		name: "a server's own request gets an answer, also when the client's is broken",
		run: func(s *relayScene) {
			for id, reply := range map[string]string{"1": `{"roots":[]}`, "2": `{"roots":[],"roots":[]}`} {
				s.client.MustCall("send_raw", harness.Args{"line": `{"jsonrpc":"2.0","id":` + id + `,"method":"roots/list"}`, "answer": true})
				s.client.Reply(s.client.AwaitMethod("roots/list").ID, reply)
				if got := s.server.AwaitReceived(harness.Where("id", id)); got.Refused() != (id == "2") {
					s.Errorf("%s reached the server as %s", reply, got)
				}
			}
		},
	},
}

// A refusal explains itself, and lists leave out what would be refused.
var refusalScenarios = []relayScenario{
	{
		name: "a refusal names the rule, the target and the event",
		eras: harness.Eras,
		run: func(s *relayScene) {
			reply := s.client.Call("write_file", harness.Args{"path": "a", "content": ""})
			s.expectRefusal(reply, `[AgentGate] Denied by rule "no-writes": `, "Nothing is written here", string(callRecords(s.w)[0].Get("id")))
			if modern := reply.Get("result.resultType").Str() == "complete"; !reply.Get("result.isError").Bool() || modern != (s.w.Era == harness.Modern) {
				s.Errorf("a tool's refusal is %s", reply)
			}
			reply = s.client.Do("resources/read", `{"uri":"file:///srv/payroll/may.csv"}`)
			s.expectRefusal(reply, "no-payroll", "/srv/payroll/may.csv")
			if reply.Get("error.code").Int() != -31001 || reply.Get("error.data.rule").Str() != "no-payroll" {
				s.Errorf("another method's refusal is %s", reply)
			}
			if reply = s.client.Do("tools/call", `{"name":"write_file","task":{}}`); reply.Get("error") == "" {
				s.Errorf("a caller that awaits a task got %s", reply)
			}
			s.expectCalls()
		},
	},
	{
		name:   "lists and results leave out what the policy hides",
		policy: "tools:\n  deny: [run, exit]\nresources:\n  deny: [\"*payroll*\"]\n",
		eras:   harness.Eras,
		script: harness.Script{
			PageSize:  1,
			Resources: []string{`{"uri":"file:///payroll","name":"a"}`, `{"uri":"file:///notes","name":"b"}`},
			Results: map[string]string{"getenv": `{"content":[{"type":"resource_link","uri":"file:///notes","name":"b"},` +
				`{"type":"resource","resource":{"uri":"file:///payroll","text":"salaries"}}]}`},
		},
		run: func(s *relayScene) {
			if tools := s.client.Tools(); slices.Contains(tools, "run") || !slices.Contains(tools, "spawn_stubborn") {
				s.Errorf("listed %q", tools)
			}
			shown := fmt.Sprint(s.client.List("resources/list", "resources"), s.client.Call("getenv", nil))
			if strings.Count(shown, "file:///notes") != 2 || strings.Contains(shown, "payroll") || strings.Contains(shown, "salaries") {
				s.Errorf("showed %s", shown)
			}
			s.expectRefusal(s.client.Call("run", nil))
			s.expectRefusal(s.client.Do("resources/subscribe", `{"uri":"file:///payroll"}`))
			s.expectRefusal(s.client.Do("completion/complete", `{"ref":{"type":"ref/resource","uri":"file:///payroll"},"argument":{"name":"a","value":""}}`))
			s.expectRefusal(s.client.Do("subscriptions/listen", `{"notifications":{"resourceSubscriptions":["file:///payroll"]}}`))
			s.expectCalls("getenv")
		},
	},
	{
		name:   "methods are screened in both directions",
		policy: "methods:\n  deny: [prompts/list, sampling/*, acme/*]\n",
		run: func(s *relayScene) {
			s.expectRefusal(s.client.Do("prompts/list", nil))
			s.expectRefusal(s.client.Do("acme/launch", nil))
			s.client.MustCall("send_raw", harness.Args{"line": `{"jsonrpc":"2.0","id":"s","method":"sampling/createMessage","params":{}}`, "answer": true})
			s.expectRefusal(s.server.AwaitReceived(harness.Where("id", "s")))
			s.expectCalls("send_raw")
		},
	},
	{
		name: "a client that asked hears when the policy changes a list",
		eras: harness.Eras,
		run: func(s *relayScene) {
			if s.w.Era == harness.Modern {
				s.client.Request("subscriptions/listen", `{"notifications":{"toolsListChanged":true}}`)
				s.client.AwaitMethod("notifications/subscriptions/acknowledged")
			}
			s.w.Policy(harness.AllowAll)
			s.client.AwaitMethod("notifications/tools/list_changed")
			if tools := s.client.Tools(); !slices.Contains(tools, "write_file") {
				s.Errorf("listed %q", tools)
			}
		},
	},
}
