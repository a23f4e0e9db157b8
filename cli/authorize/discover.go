package authorize

import (
	"cmp"
	"context"
	"encoding/json/v2"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/oauthex"

	"github.com/agentgate-mcp/agentgate/internal/login"
	"github.com/agentgate-mcp/agentgate/internal/routes"
)

// challenge is how the server asks for a login; empty if it does not. Some servers
// ask only when a tool is called, so the challenge that the proxy met stands in.
func (n *network) challenge(ctx context.Context, route routes.Route, met string) (string, error) {
	fresh, err := n.probe(ctx, route, http.MethodPost, `{"jsonrpc":"2.0","id":1,"method":"ping"}`)
	if err == nil && fresh == "" { // a server of 2024-11-05 knows only GET
		fresh, _ = n.probe(ctx, route, http.MethodGet, "")
	}
	if login.LacksScope(met) {
		return strings.TrimSuffix(met+", "+fresh, ", "), err
	}
	return cmp.Or(fresh, met), err
}

func (n *network) probe(ctx context.Context, route routes.Route, method, body string) (challenge string, err error) {
	ctx, cancel := context.WithTimeout(ctx, login.RequestLimit)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, method, route.URL, strings.NewReader(body))
	if err != nil {
		return "", err
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("Accept", "application/json, text/event-stream")
	for name, value := range route.Headers {
		request.Header.Set(name, value)
	}
	response, err := n.base.RoundTrip(request)
	if err != nil {
		return "", fmt.Errorf("%s cannot be reached: %w", route.Origin(), err)
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusUnauthorized {
		return "", nil
	}
	return cmp.Or(strings.Join(response.Header.Values("WWW-Authenticate"), ", "), "Bearer"), nil
}

// metadataURL is where a challenge says that the server's metadata is, if it does.
func metadataURL(challenge string) (string, error) {
	challenges, err := oauthex.ParseWWWAuthenticate([]string{cmp.Or(challenge, "Bearer")})
	if err != nil {
		return "", fmt.Errorf("the server's WWW-Authenticate header cannot be read: %w", err)
	}
	for _, challenge := range challenges {
		if named := challenge.Params["resource_metadata"]; named != "" {
			return named, nil
		}
	}
	return "", nil
}

// resource is the address to ask a token for. It leaves out the query, which may hold a
// key. The SDK wants the metadata's own spelling, which may be any URL above the server's.
func (n *network) resource(ctx context.Context, metadataURL string) (*url.URL, error) {
	own := &url.URL{Scheme: n.upstream.Scheme, Host: n.upstream.Host, Path: n.upstream.Path, RawPath: n.upstream.RawPath}
	places := []string{wellKnown(own, strings.TrimSuffix(own.Path, "/")), wellKnown(own, "")}
	if metadataURL != "" {
		places = []string{metadataURL}
	}
	for _, place := range places {
		named, err := n.resourceAt(ctx, place)
		if err != nil {
			return nil, fmt.Errorf("the server's metadata cannot be read: %w", err)
		}
		if named == nil {
			continue
		}
		if named.Scheme != own.Scheme || !strings.EqualFold(named.Host, own.Host) || !strings.HasPrefix(own.Path+"/", strings.TrimSuffix(named.Path, "/")+"/") {
			return nil, fmt.Errorf("the server asks for a token that is meant for another address, %s", named.Redacted())
		}
		return named, nil
	}
	return own, nil
}

func wellKnown(server *url.URL, path string) string {
	return (&url.URL{Scheme: server.Scheme, Host: server.Host, Path: "/.well-known/oauth-protected-resource" + path}).String()
}

// resourceAt returns nil if there is no metadata at that place.
func (n *network) resourceAt(ctx context.Context, place string) (*url.URL, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, place, nil)
	if err != nil {
		return nil, err
	}
	response, err := n.client.Do(request)
	if failure, ok := errors.AsType[*url.Error](err); ok {
		return nil, failure.Err
	}
	defer response.Body.Close()
	var metadata struct {
		Resource string `json:"resource"`
	}
	if response.StatusCode != http.StatusOK || json.UnmarshalRead(response.Body, &metadata) != nil || metadata.Resource == "" {
		return nil, nil
	}
	return url.Parse(metadata.Resource)
}
