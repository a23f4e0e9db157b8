package dashboard

import (
	"compress/gzip"
	"encoding/json/v2"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/fstest"
	"testing/synctest"
	"time"
)

const (
	rpc    = "/agentgate.v1.ControlService/GetStatus"
	stream = "/agentgate.v1.ControlService/WatchState"
)

func start(t *testing.T, listen, fixedToken string) *Dashboard {
	t.Helper()
	api := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, err := io.Copy(io.Discard, r.Body); err != nil {
			w.WriteHeader(http.StatusRequestEntityTooLarge)
		}
		if r.URL.Path == stream {
			_ = http.NewResponseController(w).Flush()
			<-r.Context().Done()
		}
	})
	d, err := New(Options{Listen: listen, FixedToken: fixedToken, API: api})
	if err != nil {
		t.Fatal(err)
	}
	served := make(chan error)
	go func() { served <- d.Serve() }()
	t.Cleanup(func() {
		_ = d.Close()
		if err := <-served; err != nil {
			t.Errorf("Serve: %v", err)
		}
	})
	return d
}

func post(d *Dashboard, path string, body io.Reader, headers ...string) *httptest.ResponseRecorder {
	request := httptest.NewRequest(http.MethodPost, d.URL()+path, body)
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	if host := request.Header.Get("Host"); host != "" {
		request.Host = host
	}
	response := httptest.NewRecorder()
	d.server.Handler.ServeHTTP(response, request)
	return response
}

// signIn returns the token, or nothing if the code is refused.
func signIn(d *Dashboard, code string) string {
	var body map[string]string
	_ = json.UnmarshalRead(post(d, "/sign-in", strings.NewReader(`{"code":"`+code+`"}`)).Body, &body)
	return body["token"]
}

func TestACodeBuysOneToken(t *testing.T) {
	d := start(t, "127.0.0.1:0", "")
	code, found := strings.CutPrefix(d.SignInLink(), d.URL()+"/#code=")
	if !found {
		t.Fatal("the link has no code in its fragment")
	}
	for _, notAToken := range []string{"", code} {
		if got := post(d, rpc, nil, TokenHeader, notAToken).Code; got != http.StatusUnauthorized {
			t.Errorf("token %q: status %d", notAToken, got)
		}
	}
	token := signIn(d, code)
	if got := post(d, rpc, nil, TokenHeader, token).Code; got != http.StatusOK {
		t.Errorf("with the token: status %d", got)
	}
	if got := post(d, rpc+"?token="+token, nil).Code; got != http.StatusUnauthorized {
		t.Errorf("token in the query: status %d", got)
	}
	if signIn(d, code) != "" || signIn(d, "") != "" {
		t.Error("a used or empty code was accepted")
	}
	if got := post(start(t, "127.0.0.1:0", ""), rpc, nil, TokenHeader, token).Code; got != http.StatusUnauthorized {
		t.Errorf("another daemon's token: status %d", got)
	}
}

func TestCodesExpire(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a := newAccess("")
		prompt, late := a.newCode(), a.newCode()
		time.Sleep(codeLifetime - time.Second)
		if _, ok := a.trade(prompt); !ok {
			t.Error("a code expired early")
		}
		time.Sleep(time.Second)
		if _, ok := a.trade(late); ok {
			t.Error("an expired code was accepted")
		}
	})
}

func TestTheOldestCodeAndTokenGiveWay(t *testing.T) {
	a := newAccess("")
	unused := a.newCode()
	for range maxCodes {
		a.newCode()
	}
	if _, ok := a.trade(unused); ok {
		t.Error("the oldest code still works")
	}
	var tokens []string
	for range maxTokens + 1 {
		token, _ := a.trade(a.newCode())
		tokens = append(tokens, token)
	}
	if a.find(tokens[0]) != nil || a.find(tokens[1]) == nil {
		t.Error("exactly the oldest token should have ended")
	}
}

func TestTheFixedTokenOutlastsSigningOut(t *testing.T) {
	d := start(t, "localhost:0", "fixed")
	if got := signIn(d, "fixed"); got != "fixed" {
		t.Errorf("pasting the token gave %q", got)
	}
	post(d, "/sign-out", nil, TokenHeader, "fixed")
	if got := post(d, rpc, nil, TokenHeader, "fixed").Code; got != http.StatusOK {
		t.Errorf("status %d", got)
	}
}

func TestSigningOutEndsStreams(t *testing.T) {
	d := start(t, "127.0.0.1:0", "")
	token := signIn(d, d.access.newCode())
	request, _ := http.NewRequestWithContext(t.Context(), http.MethodPost, d.URL()+stream, nil)
	request.Header.Set(TokenHeader, token)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	post(d, "/sign-out", nil, TokenHeader, token)
	if _, err := io.ReadAll(response.Body); err != nil {
		t.Error(err)
	}
	if got := post(d, rpc, nil, TokenHeader, token).Code; got != http.StatusUnauthorized {
		t.Errorf("after signing out: status %d", got)
	}
}

func TestHostAndOrigin(t *testing.T) {
	d := start(t, "127.0.0.1:0", "fixed")
	for _, c := range []struct {
		host, origin string
		want         int
	}{
		{"", d.URL(), http.StatusOK},
		{"localhost:9000", "http://localhost:9000", http.StatusOK},
		{"[::1]:9000", "", http.StatusOK},
		{"rebound.example:17881", "http://rebound.example:17881", http.StatusForbidden},
		{"127.0.0.1.example", "", http.StatusForbidden},
		{"", "https://site.example", http.StatusForbidden},
		{"", "http://127.0.0.1:1", http.StatusForbidden},
		{"", "null", http.StatusForbidden},
	} {
		response := post(d, rpc, nil, TokenHeader, "fixed", "Host", c.host, "Origin", c.origin)
		if response.Code != c.want {
			t.Errorf("Host %q, Origin %q: status %d, want %d", c.host, c.origin, response.Code, c.want)
		}
		policy := response.Header().Get("Content-Security-Policy")
		if !strings.Contains(policy, "frame-ancestors 'none'") || strings.Contains(policy, "unsafe") {
			t.Errorf("content security policy %q", policy)
		}
	}
}

func TestLargeRequestsAreRefused(t *testing.T) {
	d := start(t, "127.0.0.1:0", "fixed")
	body := func(size int) io.Reader { return strings.NewReader(strings.Repeat("x", size)) }
	for name, c := range map[string]struct {
		path string
		body io.Reader
		want int
	}{
		"at the limit": {rpc, body(maxRequestBytes), http.StatusOK},
		"declared":     {rpc, body(maxRequestBytes + 1), http.StatusRequestEntityTooLarge},
		"undeclared":   {rpc, io.MultiReader(body(maxRequestBytes + 1)), http.StatusRequestEntityTooLarge},
		"sign-in":      {"/sign-in", body(maxSignInBytes + 1), http.StatusRequestEntityTooLarge},
	} {
		if got := post(d, c.path, c.body, TokenHeader, "fixed").Code; got != c.want {
			t.Errorf("%s: status %d, want %d", name, got, c.want)
		}
	}
}

func TestListening(t *testing.T) {
	for _, address := range []string{":0", "0.0.0.0:0", "[::]:0", "site.example:0", "127.0.0.1", "127.0.0.1:99999"} {
		if _, err := New(Options{Listen: address}); err == nil || !strings.HasPrefix(err.Error(), "ui.listen: ") {
			t.Errorf("%s: %v", address, err)
		}
	}
	first := start(t, "127.0.0.1:0", "")
	if second := start(t, first.listener.Addr().String(), ""); second.URL() == first.URL() {
		t.Error("a taken port was not replaced")
	}
}

func TestSite(t *testing.T) {
	site := newSite(fstest.MapFS{"index.html": {Data: []byte("page")}, "assets/app-1.js": {Data: []byte("script")}})
	for path, want := range map[string]string{"/": "page", "/events/7": "page", "/assets/app-1.js": "script", "/assets/gone.js": ""} {
		request, response := httptest.NewRequest(http.MethodGet, path, nil), httptest.NewRecorder()
		request.Header.Set("Accept-Encoding", "gzip, br")
		site.ServeHTTP(response, request)
		if want == "" {
			if response.Code != http.StatusNotFound {
				t.Errorf("%s: status %d", path, response.Code)
			}
			continue
		}
		reader, err := gzip.NewReader(response.Body)
		if err != nil {
			t.Fatalf("%s: %v", path, err)
		}
		if got, _ := io.ReadAll(reader); string(got) != want {
			t.Errorf("%s: got %q, want %q", path, got, want)
		}
		if cached := response.Header().Get("Cache-Control") != ""; cached != (want == "script") {
			t.Errorf("%s: cached is %v", path, cached)
		}
	}
}
