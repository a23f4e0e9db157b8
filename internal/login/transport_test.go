package login_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
	"time"

	"golang.org/x/oauth2"

	"github.com/agentgate-mcp/agentgate/internal/home"
	"github.com/agentgate-mcp/agentgate/internal/login"
)

// route is a login whose token is due for renewal, at a server that echoes the token it gets.
type route struct {
	*login.Transport
	t *testing.T
}

func newRoute(t *testing.T, lasts time.Duration, tokenEndpoint http.HandlerFunc) route {
	issuer := serve(t, tokenEndpoint)
	upstream := serve(t, echo)
	store := login.For(home.Dir(t.TempDir()), upstream.String())
	if _, err := store.Update(t.Context(), func(l *login.Login) error {
		l.Client = login.Client{ID: "client", TokenURL: issuer.String(), AuthStyle: oauth2.AuthStyleInParams}
		l.Tokens = login.Tokens{Access: "old", Refresh: "refresh-1", Renew: time.Now().Add(-time.Hour), Expiry: time.Now().Add(lasts)}
		return nil
	}); err != nil {
		t.Fatal(err)
	}
	return route{&login.Transport{Route: "docs", Upstream: upstream, Store: store, Base: http.DefaultTransport}, t}
}

func echo(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, r.Header.Get("Authorization")) }

func serve(t *testing.T, handler http.HandlerFunc) *url.URL {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	address, _ := url.Parse(server.URL)
	return address
}

func answer(status int, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(status)
		fmt.Fprint(w, body)
	}
}

// get returns the body, or else the error's text.
func (r route) get(ctx context.Context, address *url.URL) string {
	request, _ := http.NewRequestWithContext(ctx, http.MethodGet, address.String(), nil)
	response, err := r.RoundTrip(request)
	if err != nil {
		return err.Error()
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(response.Body)
	return string(body)
}

func (r route) kept() login.Login {
	kept, err := r.Store.Read()
	if err != nil {
		r.t.Fatal(err)
	}
	return kept
}

func TestRenewalBeforeACall(t *testing.T) {
	elsewhere := serve(t, func(http.ResponseWriter, *http.Request) { t.Error("the refresh token followed a redirect") })
	const later = "the server's login cannot be renewed"
	for name, c := range map[string]struct {
		lasts         time.Duration
		issuer        http.HandlerFunc
		want, refresh string
	}{
		"rotated":              {0, answer(200, `{"access_token":"new","refresh_token":"refresh-2"}`), "Bearer new", "refresh-2"},
		"not rotated":          {0, answer(200, `{"access_token":"new","expires_in":60}`), "Bearer new", "refresh-1"},
		"outage before expiry": {time.Hour, answer(503, ""), "Bearer old", "refresh-1"},
		"outage after expiry":  {0, answer(500, `{"error":"refresh-1"}`), later, "refresh-1"},
		"rate limit":           {0, answer(429, `{"error":"too_many"}`), later, "refresh-1"},
		"a portal's page":      {0, answer(200, `<p>refresh-1`), later, "refresh-1"},
		"redirect":             {0, http.RedirectHandler(elsewhere.String(), http.StatusTemporaryRedirect).ServeHTTP, later, "refresh-1"},
		"revoked":              {0, answer(400, `{"error":"invalid_grant"}`), "", ""},
		"revoked, with a 200":  {0, answer(200, `{"error":"bad_refresh_token"}`), "", ""},
	} {
		r := newRoute(t, c.lasts, c.issuer)
		got, kept := r.get(t.Context(), r.Upstream), r.kept()
		if !strings.HasPrefix(got, c.want) || c.want == "" && got != "" || strings.Contains(got, "refresh-") || kept.Tokens.Refresh != c.refresh || kept.Needed != (c.refresh == "") {
			t.Errorf("%s: got %q, and kept %+v", name, got, kept)
		}
	}
}

func TestRenewalOutlivesItsCaller(t *testing.T) {
	ctx, giveUp := context.WithCancel(t.Context())
	gone := make(chan struct{})
	r := newRoute(t, 0, func(w http.ResponseWriter, request *http.Request) {
		giveUp()
		<-gone
		answer(200, `{"access_token":"new","refresh_token":"refresh-2"}`)(w, request)
	})
	if got := r.get(ctx, r.Upstream); got != context.Canceled.Error() {
		t.Errorf("the caller got %q", got)
	}
	close(gone)
	if taken, err := r.Store.Take(t.Context()); err != nil || taken.Tokens.Refresh != "refresh-2" || r.kept().State() != login.StateNone {
		t.Errorf("a logout took %+v, %v, and left %+v", taken, err, r.kept())
	}
}

func TestTokenStaysWithItsOrigin(t *testing.T) {
	r := newRoute(t, time.Hour, answer(503, ""))
	if got := r.get(t.Context(), serve(t, echo)); got != "" {
		t.Errorf("another origin got %q", got)
	}
}

func TestLongChallengeIsNotKept(t *testing.T) {
	r := newRoute(t, time.Hour, answer(503, ""))
	r.Upstream = serve(t, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("WWW-Authenticate", `Bearer error="insufficient_scope", scope="`+strings.Repeat("a", 8<<10)+`"`)
		w.WriteHeader(http.StatusForbidden)
	})
	if got, kept := r.get(t.Context(), r.Upstream), r.kept(); !strings.Contains(got, "agentctl login docs") || !kept.Needed || kept.Challenge != "" {
		t.Errorf("got %q, and kept %+v", got, kept)
	}
}

func TestRevocationThatIsNotOffered(t *testing.T) {
	if err := newRoute(t, 0, echo).kept().Revoke(t.Context()); !errors.Is(err, login.ErrNoRevocation) {
		t.Errorf("got %v", err)
	}
}
