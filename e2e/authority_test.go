package e2e_test

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json/v2"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/auth"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/agentgate-mcp/agentgate/e2e/harness"
)

// authority is a strict OAuth authorization server and, on another origin, an MCP
// server of the official SDK that takes its tokens. A refresh token works once, and a
// second use ends every grant.
type authority struct {
	issuer, resource string

	mu sync.Mutex
	authoritySettings
	clients         map[string]oauthClient
	codes           map[string]url.Values
	access, refresh map[string]grant
	issued          []string
	refreshes, runs int
	revoked         []string // the kinds of token
}

// authoritySettings are what a test may change, through [authority.with].
type authoritySettings struct {
	denies, down bool
	// anonymousPing lets all but tool calls through without a token.
	anonymousPing bool
	// claims, if set, is the resource that the MCP server's metadata names.
	claims string
	// metadata overrides members of the authorization server's metadata.
	metadata harness.Args
}

type oauthClient struct{ secret, redirect string }

type grant struct{ client, scope string }

func newAuthority(t *testing.T) *authority {
	a := &authority{clients: map[string]oauthClient{}, codes: map[string]url.Values{}, access: map[string]grant{}, refresh: map[string]grant{}}
	issuer, resource := http.NewServeMux(), http.NewServeMux()
	for pattern, handle := range map[string]http.HandlerFunc{
		"GET /.well-known/oauth-authorization-server": a.describe,
		"POST /register": a.register, "GET /authorize": a.authorize, "POST /token": a.token, "POST /revoke": a.revoke,
	} {
		issuer.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) { a.with(func() { handle(w, r) }) })
	}
	front, back := httptest.NewServer(issuer), httptest.NewServer(resource)
	t.Cleanup(func() {
		front.Close()
		back.CloseClientConnections()
		back.Close()
	})
	a.issuer, a.resource = front.URL, back.URL+"/mcp"
	resource.HandleFunc("GET /metadata", func(w http.ResponseWriter, _ *http.Request) {
		a.with(func() {
			writeOAuth(w, http.StatusOK, harness.Args{"resource": a.audience(), "authorization_servers": []string{a.issuer}, "scopes_supported": []string{"read"}})
		})
	})
	resource.Handle("/mcp", a.protected(back.URL+"/metadata"))
	return a
}

func (a *authority) with(use func()) {
	a.mu.Lock()
	defer a.mu.Unlock()
	use()
}

func (a *authority) audience() string { return cmp.Or(a.claims, a.resource) }

func writeOAuth(w http.ResponseWriter, status int, body harness.Args) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	fmt.Fprint(w, harness.Encode(body))
}

func (a *authority) describe(w http.ResponseWriter, _ *http.Request) {
	metadata := harness.Args{
		"issuer": a.issuer, "authorization_endpoint": a.issuer + "/authorize", "token_endpoint": a.issuer + "/token",
		"revocation_endpoint": a.issuer + "/revoke", "registration_endpoint": a.issuer + "/register",
		"code_challenge_methods_supported": []string{"S256"}, "token_endpoint_auth_methods_supported": []string{"none", "client_secret_basic"},
		"authorization_response_iss_parameter_supported": true,
	}
	maps.Copy(metadata, a.metadata)
	writeOAuth(w, http.StatusOK, metadata)
}

func (a *authority) register(w http.ResponseWriter, r *http.Request) {
	var request struct {
		Redirects []string `json:"redirect_uris"`
	}
	if json.UnmarshalRead(r.Body, &request) != nil || len(request.Redirects) != 1 {
		writeOAuth(w, http.StatusBadRequest, harness.Args{"error": "invalid_client_metadata"})
		return
	}
	id := rand.Text()
	a.clients[id] = oauthClient{redirect: request.Redirects[0]}
	writeOAuth(w, http.StatusCreated, harness.Args{"client_id": id, "token_endpoint_auth_method": "none"})
}

func (a *authority) authorize(w http.ResponseWriter, r *http.Request) {
	query := r.URL.Query()
	client, known := a.clients[query.Get("client_id")]
	if !known || query.Get("redirect_uri") != client.redirect || query.Get("resource") != a.audience() || query.Get("code_challenge_method") != "S256" {
		http.Error(w, "a bad authorization request: "+r.URL.RawQuery, http.StatusTeapot)
		return
	}
	answer := url.Values{"state": {query.Get("state")}, "iss": {a.issuer}, "code": {rand.Text()}}
	a.codes[answer.Get("code")] = query
	if a.denies {
		answer = url.Values{"state": answer["state"], "error": {"access_denied"}, "error_description": {"no \x1b[2Jthanks"}}
	}
	http.Redirect(w, r, client.redirect+"?"+answer.Encode(), http.StatusFound)
}

func (a *authority) caller(r *http.Request) (id string, genuine bool) {
	id, secret, basic := r.BasicAuth()
	if !basic {
		id = r.PostFormValue("client_id")
	}
	client, known := a.clients[id]
	return id, known && client.secret == secret
}

func (a *authority) token(w http.ResponseWriter, r *http.Request) {
	client, genuine := a.caller(r)
	var granted grant
	switch {
	case a.down:
		http.Error(w, "cannot process "+r.PostFormValue("refresh_token"), http.StatusServiceUnavailable)
		return
	case !genuine || r.PostFormValue("resource") != a.audience():
	case r.PostFormValue("grant_type") == "refresh_token":
		a.refreshes++
		granted = a.refresh[r.PostFormValue("refresh_token")]
		delete(a.refresh, r.PostFormValue("refresh_token"))
		if granted.client == "" {
			a.endGrants()
		}
	default:
		asked, proof := a.codes[r.PostFormValue("code")], sha256.Sum256([]byte(r.PostFormValue("code_verifier")))
		delete(a.codes, r.PostFormValue("code"))
		if asked.Get("code_challenge") == base64.RawURLEncoding.EncodeToString(proof[:]) {
			granted = grant{asked.Get("client_id"), asked.Get("scope")}
		}
	}
	if granted.client == "" || granted.client != client {
		writeOAuth(w, http.StatusBadRequest, harness.Args{"error": "invalid_grant"})
		return
	}
	access, refresh := rand.Text()+"a1", rand.Text()+"r1"
	a.access[access], a.refresh[refresh], a.issued = granted, granted, append(a.issued, access, refresh)
	writeOAuth(w, http.StatusOK, harness.Args{"access_token": access, "refresh_token": refresh, "token_type": "bearer", "expires_in": 3600})
}

func (a *authority) endGrants() {
	clear(a.access)
	clear(a.refresh)
}

func (a *authority) revoke(w http.ResponseWriter, r *http.Request) {
	token := r.PostFormValue("token")
	if _, genuine := a.caller(r); !genuine || !slices.Contains(a.issued, token) {
		writeOAuth(w, http.StatusUnauthorized, harness.Args{"error": "invalid_client"})
		return
	}
	delete(a.access, token)
	delete(a.refresh, token)
	a.revoked = append(a.revoked, r.PostFormValue("token_type_hint"))
}

// protected serves the tools whoami, which returns the token's scopes, and leak, which
// returns the token. With ?needs=SCOPE it wants that scope too.
func (a *authority) protected(metadataURL string) http.Handler {
	server := mcp.NewServer(&mcp.Implementation{Name: "tracker", Version: "1"}, nil)
	for name, answer := range map[string]func(*mcp.RequestExtra) string{
		"whoami": func(extra *mcp.RequestExtra) string { return strings.Join(extra.TokenInfo.Scopes, " ") },
		"leak":   func(extra *mcp.RequestExtra) string { return "Authorization: " + extra.Header.Get("Authorization") },
	} {
		mcp.AddTool(server, &mcp.Tool{Name: name}, func(_ context.Context, call *mcp.CallToolRequest, _ struct{}) (*mcp.CallToolResult, any, error) {
			a.with(func() { a.runs++ })
			return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: answer(call.Extra)}}}, nil, nil
		})
	}
	serve := mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, &mcp.StreamableHTTPOptions{Stateless: true, JSONResponse: true})
	verify := func(_ context.Context, token string, _ *http.Request) (*auth.TokenInfo, error) {
		var granted grant
		if a.with(func() { granted = a.access[token] }); granted.client == "" {
			return nil, auth.ErrInvalidToken
		}
		return &auth.TokenInfo{Scopes: slices.Sorted(strings.FieldsSeq(granted.scope)), Expiration: time.Now().Add(time.Hour)}, nil
	}
	guarded := auth.RequireBearerToken(verify, &auth.RequireBearerTokenOptions{ResourceMetadataURL: metadataURL})(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if needs := r.URL.Query().Get("needs"); needs != "" && !slices.Contains(auth.TokenInfoFromContext(r.Context()).Scopes, needs) {
			w.Header().Set("WWW-Authenticate", fmt.Sprintf(`Bearer error="insufficient_scope", scope=%q`, needs))
			w.WriteHeader(http.StatusForbidden)
			return
		}
		serve.ServeHTTP(w, r)
	}))
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		r.Body = io.NopCloser(bytes.NewReader(body))
		var open bool
		if a.with(func() { open = a.anonymousPing && !bytes.Contains(body, []byte("tools/call")) }); open {
			serve.ServeHTTP(w, r)
			return
		}
		guarded.ServeHTTP(w, r)
	})
}
