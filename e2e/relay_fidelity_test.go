package e2e_test

import (
	"fmt"
	"strings"

	"github.com/agentgate-mcp/agentgate/e2e/harness"
)

const oddResult = `{ "future":{}, "content":[{"type":"text","text":"caf\u00e9 \ud83d TEXT"}],` +
	`"structuredContent":{"n":9007199254740993,"x":1.0e2},"_meta":{"a/b":[ ]} }`

// What was judged is what is forwarded.
var fidelityScenarios = []relayScenario{
	{
		name: "bytes survive, also around a redaction",
		script: harness.Script{Results: map[string]string{
			"read_file": oddResult,
			"getenv":    strings.Replace(oddResult, "TEXT", relayToken, 1),
		}},
		run: func(s *relayScene) {
			const id = "9007199254740993"
			request := `{ "future":{},"params":{"arguments":{"path":"\u0061","n":1.50},"name":"read_file"},"method":"tools/call","id":` + id + `,"jsonrpc":"2.0"}`
			s.client.Send(request)
			want := `{"jsonrpc":"2.0","id":` + id + `,"result":` + oddResult + `}`
			if got := s.client.Await(id); string(got.JSON) != want || string(s.server.Calls()[0].JSON) != request {
				s.Errorf("the server got %s, and the client %s", s.server.Calls()[0], got)
			}

			s.client.Send(rawCall(id, "getenv", "{}"))
			got := string(s.client.Await(id).JSON)
			before, after, _ := strings.Cut(want, "TEXT")
			if strings.Contains(got, relayToken) || !strings.HasPrefix(got, before) || !strings.HasSuffix(got, after) {
				s.Errorf("the redacted reply is %s", got)
			}
		},
	},
	{
		name: "ids are echoed as sent, and tracked by type and value",
		run: func(s *relayScene) {
			ids := []harness.JSON{`0`, `"0"`, `"a-1"`}
			for _, id := range ids {
				s.client.Send(rawCall(string(id), "write_file", "{}"))
				s.expectRefusal(s.client.Await(id), "no-writes")
				s.client.Send(rawCall(string(id), "block", fmt.Sprintf(`{"name":"b","was":%s}`, id)))
			}
			harness.Eventually(s, "three calls", func() bool { return len(s.server.Calls()) == len(ids) })
			for _, again := range []harness.JSON{`0.0`, `"\u0030"`} {
				s.client.Send(rawCall(string(again), "bytes", `{"n":1}`))
				s.expectRefusal(s.client.Await(again), "already in flight")
			}
			s.server.Release("b")
			for _, id := range ids {
				if was := harness.JSON(s.client.Await(id).Text()).Get("was"); was != id {
					s.Errorf("%s got the reply to %s", id, was)
				}
			}
			s.expectCalls("block", "block", "block")
		},
	},
	{
		name: "an ambiguous request is refused and recorded",
		run: func(s *relayScene) {
			requests := map[string]string{
				`"method":"tools/call","params":{"name":"echo","name":"write_file"}`:     "duplicate",
				`"method":"tools/call","params":{"name":"echo","Name":"write_file"}`:     "only in case",
				`"method":"ping","Method":"tools/call","params":{"name":"write_file"}`:   "only in case",
				`"method":"tools/call","params":{"name":"echo"},"paramſ":{"name":"run"}`: "only in case",
				`"method":"tools/call","params":{"name":"write_file"},"error":1`:         "both a request and a response",
				`"method":"tools/call","params":{"name":["write_file"]}`:                 "must be a string",
				`"method":"tools/call","params":{"name":"write_file",}`:                  "not valid JSON",
			}
			for members, reason := range requests {
				s.client.Send(`{"jsonrpc":"2.0",` + members + `,"id":7}`)
				s.expectRefusal(s.client.Await("7"), reason)
			}
			s.client.Send("hello")
			if reply := s.client.Next(); reply.Get("error.code").Int() != -32700 || reply.ID != "" {
				s.Errorf("text that is no JSON got %s", reply)
			}
			s.expectCalls()
			if records := callRecords(s.w, "decision", "deny"); len(records) != len(requests)+1 {
				s.Errorf("recorded %s", records)
			}
		},
	},
	{
		name: "a call with no id is judged",
		run: func(s *relayScene) {
			s.client.Send(rawCall("", "write_file", `{"path":"a","content":""}`))
			s.client.Send(rawCall("", "bytes", `{"n":1}`))
			s.w.AwaitJSON(harness.Where("tool", "write_file", "decision", "deny"), "log")
			s.server.AwaitReceived(harness.Where("params.name", "bytes"))
			s.expectCalls("bytes")
		},
	},
	{
		name: "each element of a batch is judged, and the replies merged",
		run: func(s *relayScene) {
			s.client.Send("[" + strings.Join([]string{
				rawCall("1", "bytes", `{"n":5}`), rawCall("2", "write_file", "{}"), rawCall("", "write_file", "{}"), `{"jsonrpc":"2.0","id":3,"method":"ping"}`,
			}, ",") + "]")
			replies := map[harness.JSON]harness.Message{}
			for _, element := range s.client.Next().List() {
				replies[element.Get("id")] = harness.ParseMessage([]byte(element))
			}
			if len(replies) != 3 || replies["1"].Text() != "plain" || !replies["2"].Refused() || replies["3"].Get("result") != "{}" {
				s.Errorf("got %v", replies)
			}
			s.client.Send("[]")
			s.expectRefusal(s.client.Next(), "empty batch")
			s.expectCalls("bytes")
		},
	},
	{
		name: "no spelling of a reply gets past scanning",
		run: func(s *relayScene) {
			result := harness.TextResult("key " + relayToken)
			for _, c := range []struct {
				line string
				real bool // the server also gives its real reply
				want string
			}{
				{`{"jsonrpc":"2.0","id":$ID.0,"result":` + result + `}`, false, "key "},
				{`[{"jsonrpc":"2.0","id":$ID,"result":` + result + `}]`, false, "key "},
				{`{"jsonrpc":"2.0","id":"$ID","result":` + result + `}`, true, "sent"},
				{`{"jsonrpc":"2.0","id":77,"result":` + result + `}`, true, "sent"},
				{`{"jsonrpc":"2.0","id":$ID,"result":{},"Result":` + result + `}`, false, "did run"},
				{`{"jsonrpc":"2.0","id":$ID,"result":{},"result":` + result + `}`, false, "did run"},
				{`{"jsonrpc":"2.0","id":$ID,"method":"ping","result":` + result + `}`, false, "did run"},
				{`{"jsonrpc":"2.0","id":$ID,"result":{"content":[{"type":"image","Type":"text","data":"` + relayToken + `"}]}}`, false, "did run"},
			} {
				if reply := s.client.Call("send_raw", harness.Args{"line": c.line, "answer": c.real}); !strings.Contains(reply.Text(), c.want) {
					s.Errorf("%s became %s", c.line, reply)
				}
			}
			if all := fmt.Sprint(s.client.Messages()); strings.Contains(all, relayToken) || len(s.client.Unread()) > 0 {
				s.Errorf("the client got %s", all)
			}
			s.w.AssertNotStored(relayToken)
		},
	},
}
