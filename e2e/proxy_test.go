package e2e_test

import (
	"compress/gzip"
	"fmt"
	"io"
	"iter"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/agentgate-mcp/agentgate/e2e/harness"
)

// A proxyScene is a proxy in front of a hand-written server, and a client that speaks raw HTTP.
type proxyScene struct {
	*testing.T
	w      *harness.World
	server string
	proxy  *harness.Proxy
	client *harness.Client
	http   *http.Client

	mu   sync.Mutex
	seen []serverRequest
}

type serverRequest struct {
	*http.Request
	harness.Message
}

type serverHandler func(http.ResponseWriter, serverRequest)

// newProxyScene starts the server, and not yet the proxy.
func newProxyScene(t *testing.T, handler serverHandler) *proxyScene {
	t.Parallel()
	s := &proxyScene{T: t, w: harness.New(t)}
	s.w.Policy(relayPolicy)
	s.server = s.w.Serve(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		request := serverRequest{r, harness.ParseMessage(body)}
		s.mu.Lock()
		s.seen = append(s.seen, request)
		s.mu.Unlock()
		handler(w, request)
	})
	s.client = s.w.Client()
	s.http = s.client.HTTP()
	return s
}

func proxyTo(t *testing.T, handler serverHandler, flags ...string) *proxyScene {
	s := newProxyScene(t, handler)
	s.proxy = s.w.Proxy(append(flags, "--upstream", s.server+"/mcp")...)
	return s
}

func (r serverRequest) tool() string { return r.Get("params.name").Str() }

func (r serverRequest) reply(text string) string { return textReply(r.ID, text) }

func textReply(id harness.JSON, text string) string {
	return `{"jsonrpc":"2.0","id":` + string(id) + `,"result":` + harness.TextResult(text) + `}`
}

func answerOK(w http.ResponseWriter, r serverRequest) {
	w.Header().Set("Content-Type", "application/json")
	fmt.Fprint(w, r.reply("ok"))
}

func (s *proxyScene) requests() []serverRequest {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.seen)
}

func (s *proxyScene) lastRequest() serverRequest { return s.requests()[len(s.requests())-1] }

// A proxyResponse has its headers; its body is read on demand.
type proxyResponse struct {
	*http.Response
	s    *proxyScene
	next func() (harness.Event, bool)
}

// do takes headers as names, each followed by its value.
func (s *proxyScene) do(method, url, body string, headers ...string) *proxyResponse {
	s.Helper()
	request, err := http.NewRequestWithContext(s.Context(), method, url, strings.NewReader(body))
	if err != nil {
		s.Fatal(err)
	}
	request.Header = http.Header{"Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"}}
	for pair := range slices.Chunk(headers, 2) {
		request.Header.Set(pair[0], pair[1])
	}
	request.Host = request.Header.Get("Host")
	client := *s.http
	client.Timeout = harness.Patience
	response, err := client.Do(request) //nolint:bodyclose // the test's context ends it
	if err != nil {
		s.Fatal(err)
	}
	next, stop := iter.Pull(harness.Events(response.Body))
	s.Cleanup(stop)
	return &proxyResponse{response, s, next}
}

func (s *proxyScene) post(body string, headers ...string) *proxyResponse {
	s.Helper()
	return s.do(http.MethodPost, s.proxy.URL, body, headers...)
}

func (s *proxyScene) call(tool string, headers ...string) *proxyResponse {
	s.Helper()
	return s.post(rawCall("1", tool, "{}"), headers...)
}

// expect reads the whole response, and checks its status and that it holds each text.
func (r *proxyResponse) expect(status int, texts ...string) string {
	r.s.Helper()
	content, err := io.ReadAll(r.Body)
	body := string(content)
	if err != nil || r.StatusCode != status || slices.ContainsFunc(texts, func(text string) bool { return !strings.Contains(body, text) }) {
		r.s.Errorf("got %d %.500q (%v), want %d with %q", r.StatusCode, body, err, status, texts)
	}
	if strings.Contains(body, relayToken) {
		r.s.Errorf("the client got a secret: %.500s", body)
	}
	return body
}

func (r *proxyResponse) event() harness.Event {
	r.s.Helper()
	for {
		if event, more := r.next(); !more {
			r.s.Fatal("the stream ended")
		} else if event[""] != "keep-alive" {
			return event
		}
	}
}

func TestProxyKeepsStatusesHeadersAndQueries(t *testing.T) {
	const credential = "c0rrect-h0rse-battery"
	const unknownSession = `{"jsonrpc":"2.0","id":null,"error":{"code":-32001,"message":"Session not found"}}`
	s := newProxyScene(t, func(w http.ResponseWriter, r serverRequest) {
		w.Header().Set("X-Request-Id", "r1")
		w.Header().Set("Set-Cookie", "node=a; Domain=example.com; Path=/")
		switch {
		case r.Request.Method == http.MethodGet:
			w.WriteHeader(http.StatusMethodNotAllowed)
		case r.Request.Method == http.MethodDelete:
			w.WriteHeader(http.StatusNoContent)
		case r.Header.Get("Mcp-Session-Id") == "old":
			w.WriteHeader(http.StatusNotFound)
			fmt.Fprint(w, unknownSession)
		case r.tool() == "login":
			w.Header().Set("WWW-Authenticate", `Bearer scope="a"`)
			http.Error(w, "log in", http.StatusUnauthorized)
		case r.tool() == "crash":
			http.Error(w, "the key is "+relayToken, http.StatusInternalServerError)
		case r.ID == "":
			w.WriteHeader(http.StatusAccepted)
		default:
			answerOK(w, r)
		}
	})
	s.proxy = s.w.Proxy("--upstream", s.server+"/v1/a%2Fb?api_key="+credential+"&readonly=1", "--log-allowed")

	response := s.do(http.MethodPost, s.proxy.URL+"?readonly=0&more=1", rawCall("1", "echo", "{}"),
		"Authorization", "Bearer "+credential, "X-Api-Key", "k", "Connection", "X-Hop", "X-Hop", "1")
	response.expect(200, `"ok"`)
	if got := s.lastRequest(); got.RequestURI != "/v1/a%2Fb?api_key="+credential+"&readonly=1&more=1" || "http://"+got.Host != s.server ||
		got.Header.Get("Authorization") != "Bearer "+credential || got.Header.Get("X-Api-Key") != "k" || got.Header.Get("X-Hop") != "" {
		t.Errorf("the server got %s %s %v", got.Host, got.RequestURI, got.Header)
	}
	if response.Header.Get("X-Request-Id") != "r1" || response.Header.Get("Set-Cookie") != "node=a; Path=/mcp" {
		t.Errorf("the client got %v", response.Header)
	}
	if body := s.call("echo", "Mcp-Session-Id", "old").expect(404); body != unknownSession {
		t.Errorf("an expired session got %s", body)
	}
	response = s.call("login")
	if body := response.expect(401); body != "log in\n" || response.Header.Get("WWW-Authenticate") != `Bearer scope="a"` {
		t.Errorf("a challenge became %q, %v", body, response.Header)
	}
	s.call("crash").expect(500, "the key is")
	s.post(`{"jsonrpc":"2.0","method":"notifications/initialized"}`).expect(202)
	s.do(http.MethodGet, s.proxy.URL, "").expect(405)
	s.do(http.MethodDelete, s.proxy.URL, rawCall("1", "write_file", "{}"), "Mcp-Session-Id", "s").expect(204)
	if got := s.lastRequest(); got.JSON != "" || got.Header.Get("Mcp-Session-Id") != "s" {
		t.Errorf("a DELETE arrived as %v %s", got.Header, got.JSON)
	}
	s.w.AssertNotStored(credential, relayToken)
}

func TestProxyScansCompressedReplies(t *testing.T) {
	s := proxyTo(t, func(w http.ResponseWriter, r serverRequest) {
		body := r.reply("key " + relayToken)
		w.Header().Set("Content-Encoding", "gzip")
		switch r.tool() {
		case "events":
			w.Header().Set("Content-Type", "text/event-stream")
			body = "data: " + body + "\n\n"
		case "unasked":
			w.Header().Set("Content-Encoding", "br")
		}
		packer := gzip.NewWriter(w)
		defer packer.Close()
		fmt.Fprint(packer, body)
	})
	s.call("json", "Accept-Encoding", "br, gzip").expect(200, `"key `)
	s.call("events").expect(200, `"key `)
	s.call("unasked").expect(200, "cannot be scanned")
	s.call("json", "Content-Encoding", "gzip").expect(415)
}

func TestProxyExplainsAFailingServer(t *testing.T) {
	s := proxyTo(t, func(w http.ResponseWriter, r serverRequest) {
		switch r.tool() {
		case "slow":
			<-r.Context().Done()
		case "cut-json":
			w.Header().Set("Content-Length", "1000")
			fmt.Fprint(w, `{"jsonrpc":`)
		case "cut-stream":
			harness.WriteEvents(w, `data: {"jsonrpc":`)
			panic(http.ErrAbortHandler)
		case "page":
			fmt.Fprint(w, "<html>"+relayToken)
		case "other-id":
			fmt.Fprint(w, textReply("2", relayToken))
		case "long-page":
			http.Error(w, strings.Repeat("x", 65<<10), http.StatusBadGateway)
		case "long-header":
			w.Header().Set("X-Long", strings.Repeat("x", 65<<10))
		default:
			answerOK(w, r)
		}
	}, "--upstream-timeout", "3s")
	for tool, text := range map[string]string{
		"slow": "did not answer within 3s", "cut-json": "closed the connection", "cut-stream": "closed the connection",
		"page": "not JSON-RPC", "other-id": "held no reply", "long-header": "headers exceeded",
	} {
		s.call(tool).expect(200, `"id":1,"error"`, text, "may have taken effect")
	}
	s.call("long-page").expect(502, `"The server answered 502 Bad Gateway"`)
	s.call("echo").expect(200, `"ok"`)

	closed, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	closed.Close()
	s.proxy = s.w.Proxy("--upstream", "http://user:"+relayToken+"@"+closed.Addr().String()+"/?key="+relayToken)
	s.call("echo").expect(200, `"id":1,"error"`, "was not run", "cannot be reached")
	s.do(http.MethodGet, s.proxy.URL, "").expect(502, "cannot be reached")
	s.proxy = s.w.Proxy("--upstream", strings.Replace(s.server, "http:", "https:", 1))
	s.call("echo").expect(200, "was not run", "cannot be reached", "HTTP response to HTTPS client")
	s.w.AssertNotStored(relayToken)
}

func TestProxyRefusesALargeBody(t *testing.T) {
	s := newProxyScene(t, answerOK)
	s.w.Config("limits: {message_bytes: 200000}")
	s.proxy = s.w.Proxy("--upstream", s.server)
	s.post(rawCall("1", "echo", `{"text":"`+strings.Repeat("x", 200000)+`"}`)).expect(413, `"id":1`, "limit")
	if s.call("echo").expect(200, `"ok"`); len(s.requests()) != 1 {
		t.Errorf("the server got %d requests, want only the small one", len(s.requests()))
	}
}

func TestProxyFollowsRedirectsWithinAnOrigin(t *testing.T) {
	s := proxyTo(t, func(w http.ResponseWriter, r serverRequest) {
		switch {
		case r.tool() == "away":
			http.Redirect(w, r.Request, r.Header.Get("X-Away"), http.StatusTemporaryRedirect)
		case r.URL.Path == "/mcp" || r.tool() == "loop":
			http.Redirect(w, r.Request, "/mcp/", http.StatusTemporaryRedirect)
		default:
			answerOK(w, r)
		}
	})
	s.call("echo").expect(200, `"ok"`)
	s.call("loop").expect(200, "more than 5 times")
	away := s.w.Serve(func(http.ResponseWriter, *http.Request) { t.Error("another origin was called") })
	s.call("away", "X-Away", away).expect(200, "another origin")
}

func TestProxyKeepsWebPagesOut(t *testing.T) {
	const page = "http://localhost:6274"
	s := proxyTo(t, answerOK, "--allow-origins", "https://a.example,"+page+"/")
	for _, headers := range [][]string{
		{"Host", "rebound.example"}, {"Origin", "https://b.example"}, {"Origin", "http://localhost:1"}, {"Origin", "null"}, {"Sec-Fetch-Site", "cross-site"},
	} {
		s.call("echo", headers...).expect(403)
	}
	s.call("echo", "X-Long", strings.Repeat("x", 73<<10)).expect(431)
	s.do(http.MethodPut, s.proxy.URL, "{}").expect(405)
	s.do(http.MethodPost, s.proxy.URL+"/other", "{}").expect(404)
	preflight := s.do(http.MethodOptions, s.proxy.URL, "", "Origin", page, "Access-Control-Request-Headers", "mcp-session-id")
	if preflight.expect(204); preflight.Header.Get("Access-Control-Allow-Headers") != "mcp-session-id" || len(s.requests()) > 0 {
		t.Errorf("the preflight got %v, and the server %v", preflight.Header, s.requests())
	}
	response := s.call("echo", "Origin", page)
	if response.expect(200, `"ok"`); response.Header.Get("Access-Control-Allow-Origin") != page || s.lastRequest().Header.Get("Origin") != "" {
		t.Errorf("the page got %v, and the server %v", response.Header, s.lastRequest().Header)
	}
}

func TestProxyRefusesBadFlags(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	const listen, upstream = "--listen 127.0.0.1:0 ", " --upstream http://127.0.0.1:1"
	for flags, text := range map[string]string{
		listen: "--upstream URL or --routes FILE", upstream: "needs --listen", "--listen 0.0.0.0:0" + upstream: "this machine alone",
		listen + "--upstream example.com": "whole http or https", listen + upstream + " --allow-origins *": "not an origin",
		listen + upstream + " --no-network": "sandbox", listen + upstream + " -- cat": "no command",
	} {
		result := w.Client().Run(append([]string{harness.Bin("agentgate")}, strings.Fields(flags)...)...)
		if result.Code != 2 || !strings.Contains(result.Stderr, text) {
			t.Errorf("%s: %s", flags, result)
		}
	}
}

func TestProxyFollowsItsRoutesFile(t *testing.T) {
	s := newProxyScene(t, answerOK)
	save := func(routes string) string {
		return s.w.Write("routes.json", "\ufeff"+strings.ReplaceAll(`{"routes":{`+routes+`}}`, "SERVER", s.server))
	}
	s.w.Write("open.yaml", harness.AllowAll)
	file := save(`"a":"SERVER/a"`)
	s.proxy = s.w.Proxy("--routes", file)
	call := func(path, tool string) *proxyResponse {
		return s.do(http.MethodPost, s.proxy.URL+path, rawCall("1", tool, "{}"), "X-Key", "theirs")
	}
	call("/a", "write_file").expect(200, "no-writes")
	call("/b", "echo").expect(404)
	call("", "echo").expect(404)

	save(`"b":{"url":"SERVER/b","name":"tracker","agent":"zed","policy":"open.yaml","headers":{"X-Key":"ours"}}`)
	call("/a", "echo").expect(404)
	call("/b", "write_file").expect(200, `"ok"`)
	if got := s.lastRequest(); got.URL.Path != "/b" || got.Header.Get("X-Key") != "ours" || len(callRecords(s.w, "server", "tracker", "agent", "zed")) != 1 {
		t.Errorf("the server got %s %v; recorded %s", got.URL, got.Header, callRecords(s.w))
	}
	s.do(http.MethodPost, s.proxy.URL+"/b", rawCall("1", "write_file", string(harness.Encode(harness.Args{"path": file})))).expect(200, "[AgentGate] ")

	save(`"broken`)
	call("/b", "echo").expect(200, `"ok"`)
	s.proxy.AwaitStderr("the routes stay as they were")
}

func TestProxyJoinsAClientsSession(t *testing.T) {
	s := proxyTo(t, answerOK)
	s.client.Connect(s.w.Fixture(harness.Script{}).Wrapped()...).MustCall("echo", nil)
	s.call("same").expect(200)
	other := s.w.Client()
	s.http = other.HTTP()
	s.call("other").expect(200)
	session := func(tool string) string { return callRecords(s.w, "tool", tool)[0].Get("session").Str() }
	if session("same") != session("echo") || session("other") == session("echo") {
		t.Errorf("recorded %s", callRecords(s.w))
	}
	connections := func() int { return len(s.w.CtlJSON("status")[0].Get("connections").List()) }
	before := connections()
	other.Kill()
	harness.Eventually(t, "the ended client's connection to close", func() bool { return connections() == before-1 })
}
