package login

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"golang.org/x/sync/singleflight"
)

// The file is read for every request, so a server may not make it large.
const maxChallengeBytes = 8 << 10

// Error says why a request was not served, in words fit for the model and the log.
type Error struct{ text string }

func (e *Error) Error() string { return e.text }

// Transport sends a route's requests with its login, and renews that when it must.
//
// It answers a demand for a login with an [*Error]. A client that saw the 401 would
// start a login of its own, for the proxy's address, which no server accepts.
type Transport struct {
	// Route is the id that a person gives to agentctl login.
	Route    string
	Upstream *url.URL
	Store    Store
	Base     http.RoundTripper

	renewals singleflight.Group
}

// RoundTrip leaves alone a request that has credentials of its own, or goes to another origin.
func (t *Transport) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.Header.Get("Authorization") != "" || request.URL.Scheme != t.Upstream.Scheme || !strings.EqualFold(request.URL.Host, t.Upstream.Host) {
		return t.Base.RoundTrip(request)
	}
	ctx := request.Context()
	login, err := t.current(ctx)
	if err != nil {
		if request.Body != nil {
			_ = request.Body.Close()
		}
		return nil, err
	}
	response, err := t.send(request, login)
	if err == nil && response.StatusCode == http.StatusUnauthorized && login.Tokens.Access != "" {
		response, login, err = t.retry(request, response, login)
	}
	if err != nil {
		return nil, err
	}

	challenge := strings.Join(response.Header.Values("WWW-Authenticate"), ", ")
	switch {
	case response.StatusCode == http.StatusUnauthorized:
		err = t.demand("needs a login")
	case response.StatusCode == http.StatusForbidden && LacksScope(challenge):
		err = t.demand("needs a login that grants more")
	default:
		if login.Needed && login.Tokens.Access != "" && !LacksScope(login.Challenge) && response.StatusCode < http.StatusMultipleChoices {
			t.note(ctx, login, false, "")
		}
		return response, nil
	}
	_ = response.Body.Close()
	t.note(ctx, login, true, challenge)
	return nil, err
}

// LacksScope reports whether a challenge asks for more than a token grants.
func LacksScope(challenge string) bool { return strings.Contains(challenge, "insufficient_scope") }

func (t *Transport) demand(need string) error {
	return &Error{fmt.Sprintf("the server %s; ask the user to run `agentctl login %s` in a terminal, then try again", need, t.Route)}
}

// current renews a token that is about to expire. While it lasts, a failure to do so harms nothing.
func (t *Transport) current(ctx context.Context) (Login, error) {
	login, err := t.Store.Read()
	if err != nil {
		return login, &Error{fmt.Sprintf("the server's login cannot be read: %v", err)}
	}
	if tokens := login.Tokens; tokens.Refresh == "" || tokens.Renew.IsZero() || time.Now().Before(tokens.Renew) {
		return login, nil
	}
	renewed, err := t.renew(ctx, login.Tokens)
	if err != nil && time.Now().Before(login.Tokens.Expiry) {
		return login, nil
	}
	return renewed, err
}

func (t *Transport) send(request *http.Request, login Login) (*http.Response, error) {
	if login.Tokens.Access != "" {
		request = request.Clone(request.Context())
		request.Header.Set("Authorization", "Bearer "+login.Tokens.Access)
	}
	return t.Base.RoundTrip(request)
}

// retry repeats a request that was refused, and so did not run, if there is another token to try.
func (t *Transport) retry(request *http.Request, refusal *http.Response, used Login) (*http.Response, Login, error) {
	login, err := t.renew(request.Context(), used.Tokens)
	if err == nil && (login.Tokens.Access == "" || login.Tokens.same(used.Tokens)) {
		return refusal, login, nil
	}
	_ = refusal.Body.Close()
	if err != nil {
		return nil, login, err
	}
	request = request.Clone(request.Context())
	if request.Body != nil && request.Body != http.NoBody {
		if request.GetBody == nil {
			return nil, login, &Error{"the server's login had to be renewed; try again"}
		}
		if request.Body, err = request.GetBody(); err != nil {
			return nil, login, err
		}
	}
	response, err := t.send(request, login)
	return response, login, err
}

// renew replaces stale tokens, unless another request or process has done so. A refresh
// token may work only once, so the exchange outlives a caller that gives up.
func (t *Transport) renew(ctx context.Context, stale Tokens) (Login, error) {
	lasting := context.WithoutCancel(ctx)
	done := t.renewals.DoChan(stale.Access, func() (any, error) {
		return t.Store.Update(lasting, func(login *Login) (err error) {
			if !login.Tokens.same(stale) || login.Tokens.Refresh == "" {
				return nil
			}
			if login.Tokens, err = login.refresh(lasting); errors.Is(err, errGrantEnded) {
				login.Needed = true
				return nil
			}
			return err
		})
	})
	select {
	case result := <-done:
		if result.Err != nil {
			return Login{}, &Error{fmt.Sprintf("the server's login cannot be renewed: %v; try again later", result.Err)}
		}
		return result.Val.(Login), nil
	case <-ctx.Done():
		return Login{}, ctx.Err()
	}
}

// note tells agentctl whether a login is needed. The request's answer does not depend on it.
func (t *Transport) note(ctx context.Context, used Login, needed bool, challenge string) {
	if len(challenge) > maxChallengeBytes {
		challenge = ""
	}
	_, _ = t.Store.Update(ctx, func(login *Login) error {
		if login.Tokens.same(used.Tokens) {
			login.Needed, login.Challenge = needed, challenge
		}
		return nil
	})
}
