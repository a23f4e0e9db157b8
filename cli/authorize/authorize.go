// Package authorize gets a saved route's first OAuth tokens, through a person's browser.
package authorize

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/auth"
	"github.com/modelcontextprotocol/go-sdk/oauthex"
	"golang.org/x/oauth2"

	"github.com/agentgate-mcp/agentgate/internal/login"
	"github.com/agentgate-mcp/agentgate/internal/routes"
)

// Options describe one login.
type Options struct {
	Route routes.Route
	// Previous lends its scopes, the challenge that it met, and its client if a person registered that.
	Previous login.Login
	// ClientID, if set, names a client that a person has registered.
	ClientID, ClientSecret string
	RedirectURL            string
	// Scopes take the place of those that the server advertises.
	Scopes []string
	// Show brings the link to the person, whose browser then comes back to the redirect URL.
	Show func(link, redirectURL string)
	// Keep stores the login, before the browser is told that all went well.
	Keep func(login.Login) error
}

// Run discovers the authorization server, registers with it if need be, and waits for the person.
func Run(ctx context.Context, o Options) (err error) {
	client := o.client()
	network, err := newNetwork(ctx, o.Route.URL)
	if err != nil {
		return err
	}
	defer network.base.CloseIdleConnections()
	challenge, err := network.challenge(ctx, o.Route, o.Previous.Challenge)
	if err != nil {
		return err
	}
	if client.MetadataURL, err = metadataURL(challenge); err != nil {
		return err
	}
	if known := o.Previous.Client.MetadataURL; client.MetadataURL == "" && known != "" {
		client.MetadataURL = known
		challenge = strings.TrimPrefix(fmt.Sprintf("%s, Bearer resource_metadata=%q", challenge, known), ", ")
	}
	resource, err := network.resource(ctx, client.MetadataURL)
	if err != nil {
		return err
	}
	callback, err := listen(client.RedirectURL)
	if err != nil {
		return err
	}
	defer func() { callback.finish(err) }()

	var result login.Login
	config := &auth.AuthorizationCodeHandlerConfig{
		RedirectURL: callback.url, Client: network.client, RequestRefreshToken: true, AcceptUnadvertisedIss: true, ScopeFilter: o.scopes,
		AuthorizationCodeFetcher: func(ctx context.Context, args *auth.AuthorizationArgs) (*auth.AuthorizationResult, error) {
			link, err := url.Parse(args.URL)
			if err == nil {
				err = network.check(ctx, link)
			}
			if err != nil {
				return nil, fmt.Errorf("the login page is refused: %w", err)
			}
			client.Resource = link.Query().Get("resource")
			return callback.await(ctx, link.Query().Get("state"), func() { o.Show(args.URL, callback.url) })
		},
		NewTokenSource: func(_ context.Context, used *oauth2.Config, token *oauth2.Token) (oauth2.TokenSource, error) {
			client.ID, client.Secret, client.Scopes = used.ClientID, used.ClientSecret, used.Scopes
			client.TokenURL, client.AuthStyle = used.Endpoint.TokenURL, used.Endpoint.AuthStyle
			result.Tokens = login.Issued(token)
			return oauth2.StaticTokenSource(token), nil
		},
	}
	register(config, client)
	handler, err := auth.NewAuthorizationCodeHandler(config)
	if err != nil {
		return err
	}
	refusal := &http.Response{StatusCode: http.StatusUnauthorized, Header: http.Header{"Www-Authenticate": {challenge}}, Body: http.NoBody}
	if challenge == "" {
		clear(refusal.Header)
	}
	if err := handler.Authorize(ctx, &http.Request{URL: resource}, refusal); err != nil {
		return network.explain(err, client, challenge)
	}
	client.Issuer = network.metadata.Issuer
	if revocation, err := url.Parse(network.metadata.RevocationEndpoint); err == nil && network.check(ctx, revocation) == nil {
		client.RevocationURL = revocation.String()
	}
	result.Client = client
	return o.Keep(result)
}

// client is what is known before discovery. A dynamic client is registered anew each
// time, since a server may forget one and then tell only the browser.
func (o Options) client() login.Client {
	client := login.Client{ID: o.ClientID, Secret: o.ClientSecret, Preconfigured: o.ClientID != ""}
	if previous := o.Previous.Client; previous.Preconfigured && o.ClientID == "" {
		client = login.Client{ID: previous.ID, Secret: previous.Secret, Preconfigured: true, Issuer: previous.Issuer, RedirectURL: previous.RedirectURL}
	}
	client.RedirectURL = cmp.Or(o.RedirectURL, client.RedirectURL)
	return client
}

// scopes keeps what was asked for before when a server wants more.
func (o Options) scopes(discovered []string) []string {
	if len(o.Scopes) > 0 {
		return slices.Clone(o.Scopes)
	}
	if len(o.Previous.Client.Scopes) > 0 && !login.LacksScope(o.Previous.Challenge) {
		return o.Previous.Client.Scopes
	}
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(discovered, o.Previous.Client.Scopes))))
}

func register(config *auth.AuthorizationCodeHandlerConfig, client login.Client) {
	if !client.Preconfigured {
		config.DynamicClientRegistrationConfig = &auth.DynamicClientRegistrationConfig{Metadata: &oauthex.ClientRegistrationMetadata{
			ClientName: "AgentGate", RedirectURIs: []string{config.RedirectURL}, TokenEndpointAuthMethod: "none",
			GrantTypes: []string{"authorization_code", "refresh_token"}, ResponseTypes: []string{"code"},
		}}
		return
	}
	// With the issuer set, a server that names another one does not get the secret.
	config.PreregisteredClient = &oauthex.ClientCredentials{ClientID: client.ID, Issuer: client.Issuer}
	if client.Secret != "" {
		config.PreregisteredClient.ClientSecretAuth = &oauthex.ClientSecretAuth{ClientSecret: client.Secret}
	}
}

// explain adds what to do about a failure that came before the browser was opened.
func (n *network) explain(err error, client login.Client, challenge string) error {
	if refusal, ok := errors.AsType[*oauth2.RetrieveError](err); ok { // its text may hold the whole reply
		return fmt.Errorf("the authorization server gave no token: %s", strings.TrimSpace(cmp.Or(refusal.ErrorCode, refusal.Response.Status)+" "+refusal.ErrorDescription))
	}
	switch {
	case client.Resource != "" || client.Preconfigured || errors.Is(err, context.Canceled):
		return err
	case n.metadata.Issuer == "" && challenge == "":
		return errors.New("the server does not ask for an OAuth login, and names no authorization server")
	case n.metadata.Issuer == "":
		return fmt.Errorf("%w\nIf the server takes an API key and not OAuth, give the route that header", err)
	}
	return fmt.Errorf("%w\nIf the server wants a client registered by hand, give its --client-id and --redirect-url", err)
}
