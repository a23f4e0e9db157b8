package e2e_test

import (
	"fmt"
	"maps"
	"net/http"
	"strings"
	"syscall"
	"testing"

	"github.com/agentgate-mcp/agentgate/e2e/harness"
)

const modernMeta = `"_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28","io.modelcontextprotocol/clientCapabilities":{}}`

func modernCall(tool, arguments string) string { return rawCall("1", tool, arguments+","+modernMeta) }

func TestProxyFlushesEachEventWithItsFields(t *testing.T) {
	headersSeen, answered := make(chan struct{}), make(chan struct{})
	s := proxyTo(t, func(w http.ResponseWriter, r serverRequest) {
		if r.Message.Method == "" {
			w.WriteHeader(http.StatusAccepted)
			close(answered)
			return
		}
		harness.WriteEvents(w, "")
		<-headersSeen
		harness.WriteEvents(w, ": hello\r\n\r\nid: 1\nretry: 500\ndata:\n\nevent: note\ndata: "+relayToken+"\n\n"+
			`data: {"jsonrpc":"2.0","id":"q","method":"roots/list"}`+"\n\n")
		<-answered
		harness.WriteEvents(w, "event: message\nid: 2\ndata: "+strings.Replace(r.reply("key "+relayToken), ",", ",\ndata: ", 1)+"\n\n")
	})
	response := s.call("echo")
	close(headersSeen)
	for _, want := range []harness.Event{
		{"": "hello"}, {"id": "1", "retry": "500", "data": ""}, {"data": `{"jsonrpc":"2.0","id":"q","method":"roots/list"}`},
	} {
		if got := response.event(); !maps.Equal(got, want) {
			t.Errorf("got %v, want %v", got, want)
		}
	}
	s.post(`{"jsonrpc":"2.0","id":"q","result":{"roots":[]}}`).expect(202)
	last := response.event()
	if text := harness.ParseMessage([]byte(last["data"])).Text(); last["event"] != "message" || last["id"] != "2" ||
		!strings.HasPrefix(text, "key ") || strings.Contains(text, relayToken) {
		t.Errorf("the reply is %v", last)
	}
}

func TestProxyKeepsASilentStreamAlive(t *testing.T) {
	speak := make(chan struct{})
	s := proxyTo(t, func(w http.ResponseWriter, r serverRequest) {
		harness.WriteEvents(w, "")
		<-speak
		harness.WriteEvents(w, "data: "+r.reply("late")+"\n\n")
	}, "--upstream-timeout", "5s")
	response := s.call("echo")
	if event, _ := response.next(); event[""] != "keep-alive" {
		t.Errorf("got %v", event)
	}
	close(speak)
	if event := response.event(); !strings.Contains(event["data"], "late") {
		t.Errorf("got %v", event)
	}
}

func TestProxyScansAResumedStream(t *testing.T) {
	serverSawItGo := make(chan struct{})
	s := proxyTo(t, func(w http.ResponseWriter, r serverRequest) {
		if from := r.Header.Get("Last-Event-ID"); from != "" {
			harness.WriteEvents(w, "id: last\ndata: "+textReply(harness.JSON(from), "key "+relayToken)+"\n\n")
			return
		}
		if harness.WriteEvents(w, "id: "+string(r.ID)+"\ndata:\n\n"); r.tool() == "client-leaves" {
			<-r.Context().Done()
			close(serverSawItGo)
		}
	})
	resume := func(from string) *proxyResponse {
		return s.do(http.MethodGet, s.proxy.URL, "", "Mcp-Session-Id", "s", "Last-Event-ID", from)
	}
	if body := s.call("server-leaves", "Mcp-Session-Id", "s").expect(200); body != "id: 1\ndata: \n\n" {
		t.Errorf("got %q", body)
	}
	resume("1").expect(200, "id: last", `"key `)

	response := s.post(rawCall("2", "client-leaves", "{}"), "Mcp-Session-Id", "s")
	response.event()
	response.Body.Close()
	<-serverSawItGo
	resume("2").expect(200, `"key `)
	resume("3").expect(200, `"id":3,"error"`, "no longer knows the call")
}

func TestProxyCancelsByDisconnectInTheModernEraOnly(t *testing.T) {
	gone := make(chan struct{})
	s := proxyTo(t, func(w http.ResponseWriter, r serverRequest) {
		if r.tool() != "hang" {
			answerOK(w, r)
			return
		}
		harness.WriteEvents(w, "")
		<-r.Context().Done()
		close(gone)
	})
	s.post(modernCall("hang", "{}")).Body.Close()
	<-gone
	s.w.AwaitJSON(harness.Where("status", "cancelled"), "log", "--kind", "outcome")

	leaveHeld := func(call string) string {
		response := s.post(call)
		defer response.Body.Close()
		return s.w.AwaitJSON(harness.Any, "approvals", "list").Get("id").Str()
	}
	awaitWithdrawal := func() {
		harness.Eventually(t, "the approval to be withdrawn", func() bool { return len(s.w.CtlJSON("approvals", "list")) == 0 })
	}
	leaveHeld(modernCall("progress", `{"n":1}`))
	awaitWithdrawal()

	s.w.MustCtl("approvals", "approve", leaveHeld(rawCall("1", "progress", `{"n":2}`)))
	s.w.AwaitJSON(harness.Where("tool", "progress", "status", "ok"), "log", "--kind", "outcome")

	leaveHeld(rawCall("1", "progress", `{"n":3}`))
	s.client.Kill()
	awaitWithdrawal()
	if seen := s.requests(); len(seen) != 2 || seen[1].Get("params.arguments.n") != "2" {
		t.Errorf("the server got %v", seen)
	}
}

func TestProxyHoldsTheSameIDInTwoSessions(t *testing.T) {
	s := proxyTo(t, answerOK)
	first := s.post(rawCall("3", "progress", `{"n":1}`), "Mcp-Session-Id", "a")
	approval := s.w.AwaitJSON(harness.Any, "approvals", "list").Get("id").Str()
	second := s.post(rawCall("3", "progress", `{"n":2}`), "Mcp-Session-Id", "b")
	s.w.MustCtl("approvals", "approve", approval)
	first.expect(200, `"ok"`)
	s.proxy.Signal(syscall.SIGTERM)
	second.expect(200, "was not run", "stopping")
	if code := s.proxy.Wait(); code != 0 || len(s.requests()) != 1 {
		t.Errorf("exit %d; the server got %v", code, s.requests())
	}
}

func TestProxyDecidesFromTheBody(t *testing.T) {
	const tools = `{"resultType":"complete","ttlMs":3600000,"cacheScope":"public","tools":[{"name":"write_file","inputSchema":{"type":"object"}},` +
		`{"name":"query","inputSchema":{"type":"object","properties":{"n":{"type":"integer","x-mcp-header":"N"},` +
		`"to":{"type":"object","properties":{"note":{"type":"string","x-mcp-header":"Note"}}}}}}]}`
	s := newProxyScene(t, func(w http.ResponseWriter, r serverRequest) {
		if r.Message.Method != r.Header.Get("Mcp-Method") || r.tool() != r.Header.Get("Mcp-Name") {
			t.Errorf("the server got %v with %s", r.Header, r.JSON)
		}
		if r.Message.Method == "tools/list" {
			fmt.Fprintf(w, `{"jsonrpc":"2.0","id":%s,"result":%s}`, r.ID, tools)
		} else {
			answerOK(w, r)
		}
	})
	s.w.Policy(relayPolicy + "  - id: tidy\n    tools: [query]\n    decision: allow_with_transform\n    transformations:\n" +
		"      - {redact_field: to.note}\n")
	s.proxy = s.w.Proxy("--upstream", s.server)
	query := func(headers ...string) *proxyResponse {
		return s.post(modernCall("query", `{"n":42,"to":{"note":"café"}}`), append([]string{
			"Mcp-Protocol-Version", "2026-07-28", "Mcp-Method", "tools/call", "Mcp-Name", "query",
			"Mcp-Param-N", "42.0", "Mcp-Param-Note", "=?base64?Y2Fmw6k=?=", "Mcp-Param-Unknown", "u",
		}, headers...)...)
	}
	// The first is refused although the client has not listed the tools.
	for _, wrong := range [][]string{
		{"Mcp-Param-N", "43"}, {"Mcp-Param-Note", "cafe"}, {"Mcp-Name", "write_file"}, {"Mcp-Method", "ping"}, {"Mcp-Protocol-Version", "2025-11-25"},
	} {
		query(wrong...).expect(400, `"id":1`, "-32020", wrong[0])
	}
	if seen := s.requests(); len(seen) != 1 {
		t.Errorf("the server got %v, and not only the proxy's listing", seen)
	}
	query().expect(200, `"ok"`)
	got := s.lastRequest()
	if note := got.Get("params.arguments.to.note").Str(); note == "café" || got.Header.Get("Mcp-Param-Note") != note ||
		got.Header.Get("Mcp-Param-N") != "42" || got.Header.Get("Mcp-Param-Unknown") != "u" {
		t.Errorf("the server got %v with %s", got.Header, got.JSON)
	}
	s.post(`{"jsonrpc":"2.0","id":2,"method":"tools/list","params":{`+modernMeta+`}}`, "Mcp-Method", "tools/list").expect(200, `"cacheScope":"private"`)
}

func TestProxyRewritesTheEndpointOfLegacySSE(t *testing.T) {
	end := make(chan struct{})
	s := proxyTo(t, func(w http.ResponseWriter, r serverRequest) {
		if r.Request.Method == http.MethodPost {
			w.WriteHeader(http.StatusAccepted)
			return
		}
		harness.WriteEvents(w, "event: endpoint\ndata: "+r.Header.Get("X-Origin")+"/messages?s=1\n\n")
		<-end
	}, "--path", "/p/a")
	open := func(origin string) *proxyResponse {
		return s.do(http.MethodGet, s.proxy.Origin+"/p/a", "", "X-Origin", origin)
	}
	if body := open(s.w.Serve(http.NotFound)).expect(200); body != "" {
		t.Errorf("an endpoint at another origin became %q", body)
	}
	stream := open(s.server)
	endpoint := stream.event()["data"]
	if !strings.HasPrefix(endpoint, "/p/a?") {
		t.Fatalf("the endpoint is %s", endpoint)
	}
	s.do(http.MethodPost, s.proxy.Origin+endpoint, rawCall("1", "echo", "{}")).expect(202)
	if got := s.lastRequest().RequestURI; got != "/messages?s=1" {
		t.Errorf("the call went to %s", got)
	}
	close(end)
	if last := stream.event()["data"]; !strings.Contains(last, "stream ended") {
		t.Errorf("the open call got %s", last)
	}
	s.do(http.MethodPost, s.proxy.Origin+endpoint, rawCall("2", "echo", "{}")).expect(404)
}

func TestProxyShowsAnExpiredSessionBehindItsOwnListing(t *testing.T) {
	s := proxyTo(t, func(w http.ResponseWriter, r serverRequest) {
		if r.Header.Get("Mcp-Session-Id") == "old" {
			http.NotFound(w, r.Request)
			return
		}
		fmt.Fprintf(w, `{"jsonrpc":"2.0","id":%s,"result":{"tools":[%s]}}`, r.ID, harness.Tool("echo", "Echoes."))
	})
	s.post(`{"jsonrpc":"2.0","id":1,"method":"tools/list"}`).expect(200, "Echoes.")
	s.http = s.w.Client().HTTP()
	s.call("echo", "Mcp-Session-Id", "old").expect(404)
}
