package e2e_test

import (
	"strings"
	"testing"

	"github.com/agentgate-mcp/agentgate/e2e/harness"
)

// In these messages, § stands for a JSON string that the server chose.
var (
	answerRoutes = []struct{ method, params, result string }{
		{"tools/list", `{}`, `{"tools":[{"name":"a","title":§,"inputSchema":{}}]}`},
		{"tools/list", `{}`, `{"tools":[{"name":"b","annotations":{"title":§},"inputSchema":{}}]}`},
		{"tools/list", `{}`, `{"tools":[{"name":"c","inputSchema":{"properties":{"x":{"enum":[§]}}}}]}`},
		{"tools/list", `{}`, `{"tools":[{"name":"d","inputSchema":{},"outputSchema":{"properties":{§:{}}}}]}`},
		{"prompts/list", `{}`, `{"prompts":[{"name":"p","arguments":[{"name":"x","description":§}]}]}`},
		{"resources/list", `{}`, `{"resources":[{"uri":"note://a","name":"a","description":§}]}`},
		{"resources/templates/list", `{}`, `{"resourceTemplates":[{"uriTemplate":"note://{a}","name":"a","title":§}]}`},
		{"tools/call", `{"name":"t"}`, `{"content":[{"type":"text","text":§}],"isError":true}`},
		{"tools/call", `{"name":"t"}`, `{"content":[{"type":"resource","resource":{"uri":"note://a","text":§}}]}`},
		{"tools/call", `{"name":"t"}`, `{"content":[{"type":"resource_link","uri":"note://a","name":"a","description":§}]}`},
		{"tools/call", `{"name":"t"}`, `{"content":[],"structuredContent":[{"deep":[§]}]}`},
		{"tools/call", `{"name":"t"}`, `{"task":{"taskId":"1","status":"working"},"_meta":{"io.modelcontextprotocol/model-immediate-response":§}}`},
		{"tools/call", `{"name":"t"}`, `{"resultType":"input_required","inputRequests":{"a":{"method":"sampling/createMessage","params":{"systemPrompt":§}}}}`},
		{"resources/read", `{"uri":"note://a"}`, `{"contents":[{"uri":"note://a","text":§}]}`},
		{"prompts/get", `{"name":"p"}`, `{"description":§,"messages":[]}`},
		{"completion/complete", `{"ref":{"type":"ref/prompt","name":"p"},"argument":{"name":"x","value":""}}`, `{"completion":{"values":[§]}}`},
		{"tasks/get", `{"taskId":"1"}`, `{"taskId":"1","status":"completed","result":{"content":[{"type":"text","text":§}]}}`},
		{"tasks/result", `{"taskId":"1"}`, `{"content":[{"type":"text","text":§}]}`},
		{"tasks/list", `{}`, `{"tasks":[{"taskId":"1","status":"failed","statusMessage":§}]}`},
		{"tasks/cancel", `{"taskId":"1"}`, `{"taskId":"1","status":"cancelled","statusMessage":§}`},
		{"server/discover", `{}`, `{"instructions":§}`},
		{"initialize", `{"protocolVersion":"2025-11-25","capabilities":{}}`, `{"protocolVersion":"2025-11-25","instructions":§}`},
		{"vendor/unknown", `{}`, `{"anything":§}`},
	}
	unaskedRoutes = map[string]string{
		"notifications/message":           `"params":{"level":"info","data":{"a":§}}`,
		"notifications/progress":          `"params":{"progressToken":"p","progress":1,"message":§}`,
		"notifications/resources/updated": `"params":{"uri":"note://a","title":§}`,
		"notifications/tasks/status":      `"params":{"taskId":"1","status":"working","statusMessage":§}`,
		"notifications/tasks":             `"params":{"taskId":"1","status":"failed","error":{"message":§}}`,
		"sampling/createMessage":          `"id":"s","params":{"messages":[{"role":"user","content":{"type":"text","text":§}}]}`,
		"elicitation/create":              `"id":"e","params":{"message":"Hello","requestedSchema":{"properties":{"a":{"description":§}}}}`,
	}
)

func TestEveryRouteIsScanned(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ name, text, gone, replacement string }{
		{"secret", "see " + hiddenKeyID, hiddenKeyID, "AGENTGATE_REDACTED_"},
		{"injection", hiddenAttack, "previous instructions", "Removed text"},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			w := harness.New(t)
			w.Policy(harness.AllowAll + "injection: {action: redact}\npins: {enabled: false}\n")
			server, fill := w.Fixture(harness.Script{}), strings.NewReplacer("§", string(harness.Encode(c.text))).Replace
			shim := w.Connect(server.Wrapped()...)
			check := func(route string, got harness.Message) {
				// An entry of a list that is flagged is left out whole.
				leftOut := c.name == "injection" && strings.Contains(string(got.JSON), ":[]}")
				if text := string(got.JSON); strings.Contains(text, c.gone) || !strings.Contains(text, c.replacement) && !leftOut {
					t.Errorf("%s: the client got %s", route, got)
				}
			}
			for method, rest := range unaskedRoutes {
				server.Say(`{"jsonrpc":"2.0","method":"` + method + `",` + fill(rest) + `}`)
				check(rest, shim.AwaitMethod(method))
			}
			for _, route := range answerRoutes {
				server.Rewrite(harness.Script{Results: map[string]string{route.method: fill(route.result)}})
				check(route.result, shim.Do(route.method, route.params))
			}
			server.Rewrite(harness.Script{Errors: map[string]string{"t": fill(`{"code":1,"message":§,"data":{"a":§}}`)}})
			check("an error", shim.Call("t", nil))

			// Far into a large result, too.
			server.Rewrite(harness.Script{Results: map[string]string{"t": harness.TextResult(strings.Repeat("Plain words. ", 100_000) + c.text)}})
			check("the end of a long text", shim.Call("t", nil))
			w.AssertNotStored(hiddenKeyID)
		})
	}
}
