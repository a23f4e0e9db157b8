package login

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"
)

// ErrNoRevocation means that the tokens stay valid until they expire.
var ErrNoRevocation = errors.New("its authorization server offers no revocation")

var errGrantEnded = errors.New("the grant has ended")

// credentialClient follows no redirect, which could carry a token to another origin.
var credentialClient = &http.Client{
	Timeout:       RequestLimit,
	CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
}

// refresh trades the refresh token for new tokens. Its errors quote nothing that the
// authorization server wrote: they reach the model, and may echo the token.
func (l Login) refresh(ctx context.Context) (Tokens, error) {
	// oauth2.Config's own refresh cannot send the resource, which MCP requires.
	request := clientcredentials.Config{
		ClientID: l.Client.ID, ClientSecret: l.Client.Secret, TokenURL: l.Client.TokenURL, AuthStyle: l.Client.AuthStyle,
		EndpointParams: url.Values{"grant_type": {"refresh_token"}, "refresh_token": {l.Tokens.Refresh}, "resource": {l.Client.Resource}},
	}
	token, err := request.Token(context.WithValue(ctx, oauth2.HTTPClient, credentialClient))
	if refusal, ok := errors.AsType[*oauth2.RetrieveError](err); ok {
		if isFinal(refusal) {
			return Tokens{}, errGrantEnded
		}
		return Tokens{}, fmt.Errorf("its authorization server answered with status %d", refusal.Response.StatusCode)
	}
	if _, ok := errors.AsType[*url.Error](err); ok {
		return Tokens{}, errors.New("its authorization server cannot be reached, or did not answer in time")
	}
	if err != nil {
		return Tokens{}, errors.New("its authorization server's answer holds no token")
	}
	token.RefreshToken = cmp.Or(token.RefreshToken, l.Tokens.Refresh)
	return Issued(token), nil
}

// isFinal tells a grant that is over from a server that has trouble, which must not cost the login.
func isFinal(refusal *oauth2.RetrieveError) bool {
	status := refusal.Response.StatusCode
	if refusal.ErrorCode == "" {
		return status == http.StatusBadRequest || status == http.StatusUnauthorized
	}
	return status < http.StatusInternalServerError && status != http.StatusTooManyRequests &&
		!slices.Contains([]string{"temporarily_unavailable", "server_error", "slow_down"}, refusal.ErrorCode)
}

// Revoke asks the authorization server to end the tokens, as RFC 7009 describes.
func (l Login) Revoke(ctx context.Context) error {
	if l.Tokens.Access == "" {
		return nil
	}
	if l.Client.RevocationURL == "" {
		return ErrNoRevocation
	}
	if l.Tokens.Refresh == "" {
		return l.Client.revoke(ctx, l.Tokens.Access, "access_token")
	}
	if err := l.Client.revoke(ctx, l.Tokens.Refresh, "refresh_token"); err != nil {
		return err
	}
	// A server need not revoke access tokens, and most end them with the refresh token.
	_ = l.Client.revoke(ctx, l.Tokens.Access, "access_token")
	return nil
}

func (c Client) revoke(ctx context.Context, token, kind string) error {
	form := url.Values{"token": {token}, "token_type_hint": {kind}}
	basic := c.Secret != "" && c.AuthStyle != oauth2.AuthStyleInParams
	if !basic {
		form.Set("client_id", c.ID)
		if c.Secret != "" {
			form.Set("client_secret", c.Secret)
		}
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, c.RevocationURL, strings.NewReader(form.Encode()))
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	if basic {
		request.SetBasicAuth(url.QueryEscape(c.ID), url.QueryEscape(c.Secret))
	}
	response, err := credentialClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode >= http.StatusMultipleChoices {
		return fmt.Errorf("its authorization server answered with status %d", response.StatusCode)
	}
	return nil
}
