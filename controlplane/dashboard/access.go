package dashboard

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json/v2"
	"net/http"
	"slices"
	"sync"
	"time"

	"connectrpc.com/connect/v2"
)

// TokenHeader carries the token of every RPC. A cookie would go to every port of the host.
const TokenHeader = "X-Agentgate-Token"

const (
	// Long enough to set up an SSH forward.
	codeLifetime = 5 * time.Minute
	// Past these, the oldest stops working.
	maxCodes  = 64
	maxTokens = 64

	maxSignInBytes = 4 << 10
)

// Secrets are compared by digest, so timing tells nothing about them.
type digest = [sha256.Size]byte

func digestOf(secret string) digest { return sha256.Sum256([]byte(secret)) }

type code struct {
	digest  digest
	expires time.Time
}

type token struct {
	digest digest
	// ended is done once the token is withdrawn, which ends its streams.
	ended context.Context
	end   context.CancelFunc
}

func newToken(secret string) *token {
	ended, end := context.WithCancel(context.Background())
	return &token{digestOf(secret), ended, end}
}

// access holds sign-in codes and tokens, in memory only.
type access struct {
	fixed *token // nil unless configured

	mu     sync.Mutex
	codes  []code   // oldest first
	tokens []*token // oldest first
}

func newAccess(fixedToken string) *access {
	if fixedToken == "" {
		return &access{}
	}
	return &access{fixed: newToken(fixedToken)}
}

func (a *access) newCode() string {
	secret := rand.Text()
	a.mu.Lock()
	defer a.mu.Unlock()
	if len(a.codes) == maxCodes {
		a.codes = a.codes[1:]
	}
	a.codes = append(a.codes, code{digestOf(secret), time.Now().Add(codeLifetime)})
	return secret
}

// trade spends a code on a new token.
func (a *access) trade(codeSecret string) (tokenSecret string, ok bool) {
	wanted := digestOf(codeSecret)
	a.mu.Lock()
	defer a.mu.Unlock()
	i := slices.IndexFunc(a.codes, func(c code) bool { return c.digest == wanted && time.Now().Before(c.expires) })
	if i < 0 {
		return "", false
	}
	a.codes = slices.Delete(a.codes, i, i+1)
	if len(a.tokens) == maxTokens {
		a.tokens[0].end()
		a.tokens = a.tokens[1:]
	}
	tokenSecret = rand.Text()
	a.tokens = append(a.tokens, newToken(tokenSecret))
	return tokenSecret, true
}

// find returns nil for a token that is not valid.
func (a *access) find(secret string) *token {
	wanted := digestOf(secret)
	if a.fixed != nil && a.fixed.digest == wanted {
		return a.fixed
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	if i := slices.IndexFunc(a.tokens, func(t *token) bool { return t.digest == wanted }); i >= 0 {
		return a.tokens[i]
	}
	return nil
}

func (a *access) require(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		held := a.find(r.Header.Get(TokenHeader))
		if held == nil {
			refuse(w, http.StatusUnauthorized, connect.CodeUnauthenticated, "a valid x-agentgate-token header is needed; run agentctl open to sign in")
			return
		}
		ctx, cancel := context.WithCancel(r.Context())
		defer cancel()
		defer context.AfterFunc(held.ended, cancel)()
		next.ServeHTTP(w, r.WithContext(ctx))
	})
}

// signIn answers a code with a new token, and a valid token with itself.
func (a *access) signIn(w http.ResponseWriter, r *http.Request) {
	var request struct {
		Code string `json:"code"`
	}
	if json.UnmarshalRead(r.Body, &request) != nil {
		refuse(w, http.StatusBadRequest, connect.CodeInvalidArgument, `the body must be {"code": "..."}`)
		return
	}
	secret, ok := request.Code, true
	if a.find(secret) == nil {
		secret, ok = a.trade(request.Code)
	}
	if !ok {
		refuse(w, http.StatusUnauthorized, connect.CodeUnauthenticated, "that code is wrong, used or expired; run agentctl open for a new one")
		return
	}
	answer(w, http.StatusOK, map[string]string{"token": secret})
}

// signOut withdraws the request's token, unless it is the fixed one.
func (a *access) signOut(w http.ResponseWriter, r *http.Request) {
	if held := a.find(r.Header.Get(TokenHeader)); held != nil && held != a.fixed {
		a.mu.Lock()
		a.tokens = slices.DeleteFunc(a.tokens, func(t *token) bool { return t == held })
		a.mu.Unlock()
		held.end()
	}
	w.WriteHeader(http.StatusNoContent)
}
