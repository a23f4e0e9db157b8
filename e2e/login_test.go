package e2e_test

import (
	"bufio"
	"crypto/rand"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/agentgate-mcp/agentgate/e2e/harness"
)

const askToLogIn = "agentctl login tracker"

// tracker is a world with one saved route, to a server that wants OAuth.
type tracker struct {
	*harness.World
	*authority
	t      *testing.T
	local  string // what a client dials
	client *http.Client
}

func newTracker(t *testing.T) *tracker {
	t.Parallel()
	s := &tracker{World: harness.New(t), authority: newAuthority(t), t: t}
	s.Policy(harness.AllowAll)
	s.client = s.Client().HTTP()
	s.local = strings.TrimSpace(s.MustCtl("routes", "add", "Tracker", s.resource))
	return s
}

// postCall makes one tool call, with no session. Any goroutine may use it.
func postCall(t *testing.T, client *http.Client, address, tool string, header ...string) (status int, reply harness.Message) {
	t.Helper()
	body := fmt.Sprintf(`{"jsonrpc":"2.0","id":%q,"method":"tools/call","params":{"name":%q,"arguments":{}}}`, rand.Text(), tool)
	request, _ := http.NewRequestWithContext(t.Context(), http.MethodPost, address, strings.NewReader(body))
	request.Header = http.Header{"Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"}}
	for pair := range slices.Chunk(header, 2) {
		request.Header.Set(pair[0], pair[1])
	}
	response, err := client.Do(request)
	if err != nil {
		t.Error(err)
		return 0, reply
	}
	defer response.Body.Close()
	text, _ := io.ReadAll(response.Body)
	if _, event, isStream := strings.Cut(string(text), "data: "); isStream {
		text = []byte(strings.TrimSpace(event))
	}
	return response.StatusCode, harness.ParseMessage(text)
}

func (s *tracker) expectAt(address, want string) {
	s.t.Helper()
	status, reply := postCall(s.t, s.client, address, "whoami")
	if refused := strings.Contains(want, "login"); status != http.StatusOK || reply.Refused() != refused || !strings.Contains(reply.Text(), want) {
		s.t.Errorf("got status %d and %s, want %q", status, reply, want)
	}
}

func (s *tracker) expect(want string) {
	s.t.Helper()
	s.expectAt(s.local, want)
}

func (s *tracker) browse(link string) (status int, page string) {
	s.t.Helper()
	response, err := http.Get(link) //nolint:noctx // a browser
	if err != nil {
		s.t.Fatal(err)
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(response.Body)
	return response.StatusCode, string(body)
}

// tryLogin runs agentctl login, and follows its link if it gives one.
func (s *tracker) tryLogin(input string, args ...string) harness.Result {
	s.t.Helper()
	p := s.StartCtl(append([]string{"login", "--print"}, args...)...)
	_, _ = p.Stdin.WriteString(input)
	_ = p.Stdin.Close()
	if link, _ := bufio.NewReader(p.Stdout).ReadString('\n'); link != "" {
		if status, page := s.browse(strings.TrimSpace(link)); status == http.StatusTeapot {
			s.t.Fatal(page)
		}
	}
	return p.Finish("")
}

func (s *tracker) login(args ...string) {
	s.t.Helper()
	if result := s.tryLogin("", args...); result.Code != 0 {
		s.t.Fatal(result)
	}
}

func (s *tracker) expectState(want string) {
	s.t.Helper()
	status := s.CtlJSON("status")[0]
	alerts := harness.Filter(status.Get("alerts").List(), harness.Where("fix", askToLogIn))
	if got := status.Get("proxy.routes.0.login").Str(); got != want || (len(alerts) == 1) != (want == "needed") {
		s.t.Errorf("want the login %s in %s", want, status)
	}
}

func (s *tracker) loginFiles() []string {
	files, _ := filepath.Glob(s.InGateHome("logins", "*.json"))
	return files
}

func TestLoginThroughTheBrowser(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	w.Env["BROWSER"] = w.Write(w.InHome("browser"), "#!/bin/sh\nprintf %s \"$1\" >\"$0.new\" && mv \"$0.new\" \"$0.link\"\n")
	w.Policy(harness.AllowAll)
	s := &tracker{World: w, authority: newAuthority(t), t: t, client: w.Client().HTTP()}
	s.local = strings.TrimSpace(w.MustCtl("routes", "add", "Tracker", s.resource))
	connect := func() (*mcp.ClientSession, error) {
		client := mcp.NewClient(&mcp.Implementation{Name: "e2e", Version: "1"}, nil)
		return client.Connect(t.Context(), &mcp.StreamableClientTransport{Endpoint: s.local, HTTPClient: s.client}, nil)
	}

	s.expectState("none")
	if _, err := connect(); err == nil || !strings.Contains(err.Error(), askToLogIn) {
		t.Errorf("connecting with no login gave %v", err)
	}
	s.expect("The call was not run: the server needs a login")
	s.expectState("needed")

	login := w.StartCtl("login", "Tracker")
	harness.Eventually(t, "the browser to open", func() bool { return w.Exists(w.InHome("browser.link")) })
	link, _ := url.Parse(w.Read(w.InHome("browser.link")))
	if status, _ := s.browse(link.Query().Get("redirect_uri") + "?code=stray&state=stray"); status != http.StatusBadRequest {
		t.Errorf("a stray visit got the status %d", status)
	}
	if _, page := s.browse(link.String()); !strings.Contains(page, "logged in") {
		t.Errorf("the browser shows %q", page)
	}
	if result := login.Finish(""); result.Code != 0 {
		t.Fatal(result)
	}
	s.expectState("active")

	session, err := connect()
	if err != nil {
		t.Fatal(err)
	}
	defer session.Close()
	if result, err := session.CallTool(t.Context(), &mcp.CallToolParams{Name: "whoami"}); err != nil || result.Content[0].(*mcp.TextContent).Text != "read" {
		t.Errorf("got %+v, %v", result, err)
	}
	for path, want := range map[string]os.FileMode{s.loginFiles()[0]: 0o600, w.InGateHome("routes.json"): 0o600, w.InGateHome("logins"): 0o700} {
		if info, err := os.Stat(path); err != nil || info.Mode().Perm() != want {
			t.Errorf("%s is %v, %v", path, info, err)
		}
	}
	if len(harness.Filter(w.Records(), harness.Where("kind", "control", "method", "login"))) != 1 {
		t.Error("the login is not in the audit log")
	}
}

func TestTwoProxiesRenewALoginOnce(t *testing.T) {
	s := newTracker(t)
	s.login("tracker")
	second := s.Person().Start(filepath.Join(s.Bin, "agentgate"), "--listen", "127.0.0.1:0", "--routes", s.InGateHome("routes.json"))
	second.AwaitStderr("/mcp/tracker")
	defer func() {
		second.Signal(syscall.SIGTERM)
		second.Wait()
	}()
	other := regexp.MustCompile(`http://\S+/mcp/tracker`).FindString(second.Stderr()) + "/" + path.Base(s.local)

	const rounds, callsEach = 3, 4
	for range rounds {
		s.with(func() { clear(s.access) })
		var calls sync.WaitGroup
		for _, address := range slices.Repeat([]string{s.local, other}, callsEach) {
			calls.Go(func() { s.expectAt(address, "read") })
		}
		calls.Wait()
	}
	s.with(func() {
		if s.refreshes != rounds || s.runs != 2*rounds*callsEach {
			t.Errorf("%d refreshes and %d runs", s.refreshes, s.runs)
		}
	})
	s.MustCtl("daemon", "stop")
	s.expectAt(other, "read")
}

func TestLoginOutlastsAnOutageButNotRevocation(t *testing.T) {
	s := newTracker(t)
	s.login("tracker")
	s.with(func() { clear(s.access); s.down = true })
	s.expect("login cannot be renewed: its authorization server answered with status 503")
	s.expectState("active")
	s.with(func() { s.down = false })
	s.expect("read")

	s.with(s.endGrants)
	s.expect(askToLogIn)
	s.expect(askToLogIn)
	s.expectState("needed")
	s.with(func() {
		if s.refreshes != 2 {
			t.Errorf("%d refreshes; a grant that has ended is tried once", s.refreshes)
		}
	})
	s.login("tracker")
	s.expect("read")

	s.Write(s.loginFiles()[0], `{"tokens":`)
	s.expect(askToLogIn)
	s.login("tracker")
	s.expect("read")
}

func TestLogoutAndRemovalRevoke(t *testing.T) {
	s := newTracker(t)
	ended := func(times int) {
		t.Helper()
		s.with(func() {
			if want := slices.Repeat([]string{"refresh_token", "access_token"}, times); !slices.Equal(s.revoked, want) || len(s.loginFiles()) > 0 {
				t.Errorf("revoked %v, and kept %v", s.revoked, s.loginFiles())
			}
		})
	}
	s.login("tracker")
	s.MustCtl("logout", "tracker")
	ended(1)
	s.expect(askToLogIn)

	shared := strings.TrimSpace(s.MustCtl("routes", "add", "Tracker", s.resource, "--agent", "zed"))
	s.login("Tracker")
	s.MustCtl("routes", "remove", "tracker")
	s.expectAt(shared, "read")
	s.MustCtl("routes", "remove", "tracker-2")
	ended(2)
}

func TestLoginWithARegisteredClient(t *testing.T) {
	s := newTracker(t)
	const secret = "s3cret-of-the-client"
	redirect := "http://" + freeAddress(t) + "/back"
	s.with(func() {
		s.metadata, s.clients["ours"] = harness.Args{"registration_endpoint": ""}, oauthClient{secret, redirect}
	})
	if result := s.tryLogin("", "tracker"); result.Code != 1 || !strings.Contains(result.Stderr, "--client-id") {
		t.Errorf("with no registration: %s", result)
	}
	if result := s.tryLogin(secret+"\r\n", "tracker", "--client-id", "ours", "--client-secret-stdin", "--redirect-url", redirect, "--scope", "read,admin"); result.Code != 0 {
		t.Fatal(result)
	}
	s.with(func() { clear(s.access) })
	s.expect("admin read")

	s.with(s.endGrants)
	s.expect(askToLogIn)
	s.login("tracker")
	s.expect("admin read")
	if places := s.Stored(secret); !slices.Equal(places, s.loginFiles()) {
		t.Errorf("the client's secret is in %v", places)
	}
	s.MustCtl("logout", "tracker")
	s.with(func() {
		if len(s.refresh) > 0 {
			t.Error("the refresh token was not revoked")
		}
	})
}

func freeAddress(t *testing.T) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	return listener.Addr().String()
}

func TestLoginAsksForWhatACallLacked(t *testing.T) {
	s := newTracker(t)
	s.with(func() { s.anonymousPing, s.claims = true, strings.TrimSuffix(s.resource, "mcp") })
	s.expect(askToLogIn)
	s.login("tracker")
	s.expectAt(s.local+"?needs=write", "needs a login that grants more")
	s.expect("read")
	s.expectState("needed")
	s.login("tracker")
	s.expectAt(s.local+"?needs=write", "read write")
}

func TestFailedLoginSaysWhyAndKeepsTheOldOne(t *testing.T) {
	s := newTracker(t)
	s.login("tracker")
	for want, settings := range map[string]authoritySettings{
		"access_denied":             {denies: true},
		"gave no token: 503":        {down: true},
		"meant for another address": {claims: s.issuer},
		"does not implement PKCE":   {metadata: harness.Args{"code_challenge_methods_supported": []string{}}},
		"login page is refused":     {metadata: harness.Args{"authorization_endpoint": "file://localhost/page"}},
		"over 1 MiB":                {metadata: harness.Args{"padding": strings.Repeat("x", 1<<20)}},
	} {
		s.with(func() { s.authoritySettings = settings })
		if result := s.tryLogin("", "tracker"); result.Code != 1 || !strings.Contains(result.Stderr, want) || strings.Contains(result.Stderr, "\x1b") {
			t.Errorf("want %q, got %s", want, result)
		}
	}
	s.expect("read")
	if result := s.Ctl("login", "trakcer"); result.Code != 1 || !strings.Contains(result.Stderr, "the routes are tracker") {
		t.Error(result)
	}
}

func TestNoOneElseBorrowsALogin(t *testing.T) {
	s := newTracker(t)
	s.login("tracker")
	bare, secret := path.Split(s.local)
	otherSecret := path.Base(strings.TrimSpace(s.MustCtl("routes", "add", "other", s.resource)))
	for _, attempt := range [][]string{{bare}, {bare + otherSecret}, {s.local, "Origin", "https://page.example"}} {
		if status, reply := postCall(t, s.client, attempt[0], "whoami", attempt[1:]...); status != http.StatusForbidden {
			t.Errorf("%v got status %d and %s", attempt, status, reply)
		}
	}
	if status, _ := postCall(t, s.client, s.local, "whoami", "Authorization", "Bearer its-own"); status != http.StatusUnauthorized {
		t.Errorf("a caller's own token got the status %d", status)
	}

	copied := s.Write("routes.json", s.Read(s.InGateHome("routes.json")))
	stranger := s.Person().Start(filepath.Join(s.Bin, "agentgate"), "--listen", "127.0.0.1:0", "--routes", copied)
	stranger.AwaitStderr("/mcp/tracker")
	if status, _ := postCall(t, s.client, regexp.MustCompile(`http://\S+/mcp/tracker`).FindString(stranger.Stderr())+"/"+secret, "whoami"); status != http.StatusUnauthorized {
		t.Errorf("another routes file got the status %d", status)
	}
	stranger.Signal(syscall.SIGTERM)
	stranger.Wait()

	if _, reply := postCall(t, s.client, bare, "whoami", "X-Agentgate-Secret", secret); reply.Text() != "read" {
		t.Errorf("the secret in a header got %s", reply)
	}
	s.with(func() {
		if s.runs != 1 {
			t.Errorf("%d calls ran", s.runs)
		}
	})
}

func TestTokensAndRouteSecretsStayInTheirFiles(t *testing.T) {
	s := newTracker(t)
	s.login("tracker")
	secret := path.Base(s.local)
	_, leaked := postCall(t, s.client, s.local, "leak")
	s.with(func() { clear(s.access); s.down = true })
	_, failed := postCall(t, s.client, s.local, "whoami")

	agent := s.Client()
	shim := agent.Connect(s.Fixture(harness.Script{}).Wrapped()...)
	shim.Call("fetch", harness.Args{"url": s.local})
	for _, arguments := range []harness.Args{
		{"path": s.loginFiles()[0]},
		{"path": s.InGateHome("routes.json")},
		{"command": askToLogIn},
		{"command": "agentctl logout tracker"},
		{"command": "agentctl routes add x " + s.resource},
		{"command": "agentgate --listen :0 --mode observe --routes ~/.agentgate/routes.json"},
	} {
		if reply := shim.Call("run", arguments); !strings.Contains(reply.Text(), "self-protection") {
			t.Errorf("%v got %s", arguments, reply)
		}
	}
	for _, command := range [][]string{{"login", "tracker"}, {"logout", "tracker"}, {"routes", "add", "Tracker", s.resource}, {"routes", "remove", "tracker"}} {
		if result := agent.Ctl(command...); result.Code != 1 || !strings.Contains(result.Stderr, "confirmation typed at a terminal") {
			t.Errorf("%v from beneath a client: %s", command, result)
		}
	}

	shown := s.MustCtl("status") + s.MustCtl("status", "--json") + s.MustCtl("log", "--all", "--json") + leaked.String() + failed.String()
	s.MustCtl("daemon", "stop")
	homes := map[string][]string{secret: {s.InGateHome("routes.json")}}
	s.with(func() {
		for _, token := range s.issued {
			homes[token] = s.loginFiles()
		}
	})
	for value, want := range homes {
		if places := s.Stored(value); !slices.Equal(places, want) || strings.Contains(shown, value) {
			t.Errorf("%s is in %v, or in %s", value, places, shown)
		}
	}
}
