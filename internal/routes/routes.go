// Package routes reads and edits the file that names remote MCP servers.
//
// A route is a URL, as mcp-firewall writes it, or an object:
//
//	{"routes": {"docs": "https://example.com/mcp", "tracker": {"url": "https://example.org/mcp", "agent": "cursor"}}}
package routes

import (
	"bytes"
	"cmp"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/url"
	"os"
	"path"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/net/http/httpguts"

	pb "github.com/agentgate-mcp/agentgate/proto/agentgate/v1"
)

// SecretHeader carries a route's secret for a client that keeps it out of the URL.
const SecretHeader = "X-Agentgate-Secret"

// File is the content of a routes file.
type File struct {
	// Listen and Path, if set, take the place of the settings proxy.listen and proxy.path.
	Listen string           `json:"listen,omitempty"`
	Path   string           `json:"path,omitempty"`
	Routes map[string]Route `json:"routes"`
}

// Route is one remote server. Where a field is empty, the proxy's flag applies.
type Route struct {
	URL string `json:"url"`
	// Name is the server's name in policies and logs; by default the route's id.
	Name        string `json:"name,omitempty"`
	Agent       string `json:"agent,omitempty"`
	Policy      string `json:"policy,omitempty"`
	ProjectRoot string `json:"project_root,omitempty"`
	Mode        string `json:"mode,omitempty"`
	// Headers are sent upstream, in place of the client's of the same names.
	Headers map[string]string `json:"headers,omitempty"`
	// Secret, if set, must be shown by every caller. Only such a route uses a login.
	Secret string `json:"secret,omitempty"`
}

// UnmarshalJSONFrom reads either form of a route.
func (r *Route) UnmarshalJSONFrom(decoder *jsontext.Decoder) error {
	if decoder.PeekKind() == '"' {
		return json.UnmarshalDecode(decoder, &r.URL)
	}
	type fields Route
	return json.UnmarshalDecode(decoder, (*fields)(r))
}

// Load reads and checks a routes file. If there is none, the error is [fs.ErrNotExist].
func Load(file string) (*File, error) {
	content, err := os.ReadFile(file)
	if err != nil {
		return nil, err
	}
	f := &File{}
	err = json.Unmarshal(bytes.TrimPrefix(content, []byte("\ufeff")), f, json.RejectUnknownMembers(true))
	if err == nil {
		err = f.check()
	}
	if err != nil {
		return nil, fmt.Errorf("%s is not a valid routes file: %w", file, err)
	}
	return f, nil
}

func (f *File) check() error {
	if f.Listen != "" {
		if err := CheckListen(f.Listen); err != nil {
			return err
		}
	}
	for _, id := range f.IDs() {
		if id == "" || id == "." || id == ".." || strings.Contains(id, "/") {
			return fmt.Errorf("the route id %q cannot be part of a URL", id)
		}
		if err := f.Routes[id].Check(); err != nil {
			return fmt.Errorf("route %q: %w", id, err)
		}
	}
	return nil
}

// Check says why the route cannot be served. It never quotes what may be a credential.
func (r Route) Check() error {
	if u, err := url.Parse(r.URL); err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" {
		return errors.New("its URL must be a whole http or https address")
	}
	if !slices.Contains([]string{"", pb.ModeObserve, pb.ModeEnforce, pb.ModeContain}, r.Mode) {
		return fmt.Errorf("its mode must be observe, enforce or contain, not %q", r.Mode)
	}
	for name, value := range r.Headers {
		if !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(value) {
			return fmt.Errorf("its header %q has a character that HTTP forbids", name)
		}
	}
	if strings.Contains(r.Secret, "/") {
		return errors.New("its secret cannot hold a slash")
	}
	return nil
}

// Origin is the part of the URL that holds no credential: its scheme, host and port.
func (r Route) Origin() string {
	u, err := url.Parse(r.URL)
	if err != nil {
		return ""
	}
	return u.Scheme + "://" + u.Host
}

// CheckListen refuses an address that other machines could reach.
func CheckListen(address string) error {
	host, _, err := net.SplitHostPort(address)
	if err != nil {
		return fmt.Errorf("cannot listen on %q: write HOST:PORT, such as 127.0.0.1:17880", address)
	}
	if host != "" && !IsLoopback(host) {
		return fmt.Errorf("cannot listen on %q: the proxy serves this machine alone, so use 127.0.0.1, [::1] or localhost", address)
	}
	return nil
}

// IsLoopback reports whether a host, without its port, is always this machine.
func IsLoopback(host string) bool {
	return strings.EqualFold(host, "localhost") || net.ParseIP(host).IsLoopback()
}

// IDs lists the routes in order.
func (f *File) IDs() []string { return slices.Sorted(maps.Keys(f.Routes)) }

// ID makes a route id of a server's name, as mcp-firewall does for ordinary names.
func ID(name string) string {
	id := strings.Map(func(r rune) rune {
		if r == '_' || r < unicode.MaxASCII && (unicode.IsLetter(r) || unicode.IsDigit(r)) {
			return unicode.ToLower(r)
		}
		return '-'
	}, name)
	return cmp.Or(strings.Trim(id, "-"), "server")
}

// Address is where a proxy serves its routes.
type Address struct{ Listen, Path string }

// Address lays the file's own listen and path over those of the settings.
func (f *File) Address(settings Address) Address {
	return Address{cmp.Or(f.Listen, settings.Listen), cmp.Or(f.Path, settings.Path)}
}

// HostPort is Listen, with a missing host read as loopback.
func (a Address) HostPort() string {
	if strings.HasPrefix(a.Listen, ":") {
		return "127.0.0.1" + a.Listen
	}
	return a.Listen
}

// Prefix is Path with one slash in front, and none behind.
func (a Address) Prefix() string { return strings.TrimSuffix(path.Join("/", a.Path), "/") }

// URL is what a client dials to reach a route. It ends with the route's secret, if any.
func (a Address) URL(id string, route Route) string {
	return (&url.URL{Scheme: "http", Host: a.HostPort(), Path: path.Join("/", a.Path, id, route.Secret)}).String()
}

// Find returns the id of the route that a client's URL leads to, wherever the proxy
// listened when the URL was written.
func (f *File) Find(local string) (id string, found bool) {
	u, err := url.Parse(local)
	if err != nil || !IsLoopback(u.Hostname()) {
		return "", false
	}
	for id, route := range f.Routes {
		if route.Secret != "" && strings.HasSuffix(u.Path, "/"+id+"/"+route.Secret) {
			return id, true
		}
	}
	return "", false
}
