package authorize

import (
	"bytes"
	"context"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"net/url"

	"github.com/agentgate-mcp/agentgate/internal/login"
	"github.com/agentgate-mcp/agentgate/internal/routes"
)

const (
	// MaxReplyBytes is the most that is read of any reply during a login.
	MaxReplyBytes = 1 << 20
	maxRedirects  = 5
)

// A zone says how near to the user an address is.
type zone int

const (
	internet zone = iota
	intranet
	thisMachine
	linkLocal // where cloud machines keep their credentials
)

var carrierNetwork = netip.MustParsePrefix("100.64.0.0/10")

func zoneOf(address netip.Addr) zone {
	switch address = address.Unmap(); {
	case address.IsLinkLocalUnicast():
		return linkLocal
	case address.IsLoopback() || address.IsUnspecified():
		return thisMachine
	case address.IsPrivate() || carrierNetwork.Contains(address):
		return intranet
	}
	return internet
}

// network makes a login's requests, whose addresses the server chooses. It stands in
// for the SDK's guard, which covers discovery alone and refuses every intranet.
type network struct {
	upstream *url.URL
	zone     zone
	base     *http.Transport
	client   *http.Client

	// metadata is the authorization server's, which the SDK reads and keeps to itself.
	metadata serverMetadata
}

type serverMetadata struct {
	Issuer             string `json:"issuer"`
	RevocationEndpoint string `json:"revocation_endpoint"`
}

func newNetwork(ctx context.Context, upstream string) (*network, error) {
	u, err := url.Parse(upstream)
	if err != nil {
		return nil, errors.New("the route's URL is not valid")
	}
	if u.Scheme != "https" && !routes.IsLoopback(u.Hostname()) {
		return nil, errors.New("the route is plain http, where others could read a token; save it with an https URL")
	}
	n := &network{upstream: u, base: http.DefaultTransport.(*http.Transport).Clone()}
	// A public name that also resolves to this machine gains nothing by it.
	n.zone = min(intranet, nearest(ctx, u.Hostname()))
	if routes.IsLoopback(u.Hostname()) {
		n.zone = thisMachine
	}
	n.client = &http.Client{Transport: n, Timeout: login.RequestLimit, CheckRedirect: func(_ *http.Request, via []*http.Request) error {
		if via[0].Method != http.MethodGet || len(via) > maxRedirects { // a POST carries credentials
			return http.ErrUseLastResponse
		}
		return nil
	}}
	return n, nil
}

// nearest counts a name that does not resolve as public: a web proxy may know it.
func nearest(ctx context.Context, host string) (found zone) {
	addresses, _ := net.DefaultResolver.LookupNetIP(ctx, "ip", host)
	for _, address := range addresses {
		found = max(found, zoneOf(address))
	}
	return found
}

// check refuses an address nearer to the user than the server that names it. A name
// that resolves differently a moment later meets TLS, which the nearer host fails.
func (n *network) check(ctx context.Context, u *url.URL) error {
	if u.Scheme != "https" && (u.Scheme != "http" || !routes.IsLoopback(u.Hostname())) {
		return fmt.Errorf("%s://%s is not an https address", u.Scheme, u.Host)
	}
	if u.Hostname() != n.upstream.Hostname() && nearest(ctx, u.Hostname()) > n.zone {
		return fmt.Errorf("%s is a private address, to which a server outside may not send AgentGate", u.Host)
	}
	return nil
}

func (n *network) RoundTrip(request *http.Request) (*http.Response, error) {
	if err := n.check(request.Context(), request.URL); err != nil {
		return nil, err
	}
	response, err := n.base.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, MaxReplyBytes+1))
	if err != nil {
		return nil, err
	}
	if len(body) > MaxReplyBytes {
		return nil, fmt.Errorf("the reply is over %d MiB", MaxReplyBytes>>20)
	}
	var metadata serverMetadata
	if request.Method == http.MethodGet && response.StatusCode == http.StatusOK && json.Unmarshal(body, &metadata) == nil && metadata.Issuer != "" {
		n.metadata = metadata
	}
	buffered := *response
	buffered.Body = io.NopCloser(bytes.NewReader(body))
	return &buffered, nil
}
