package proxy

import (
	"net/http"
	"net/url"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/agentgate-mcp/agentgate/internal/routes"
)

const (
	sessionHeader = "Mcp-Session-Id"
	resumeHeader  = "Last-Event-Id"
)

// staysBehind reports whether a header is about one hop, or about the bytes of a
// body, which the proxy may change.
func staysBehind(name string, all http.Header) bool {
	switch name {
	case "Connection", "Keep-Alive", "Proxy-Authenticate", "Proxy-Authorization", "Proxy-Connection", "Te", "Trailer",
		"Transfer-Encoding", "Upgrade", "Expect", "Alt-Svc",
		"Accept-Encoding", "Content-Encoding", "Content-Length", "Content-Type", "Content-Digest", "Content-Md5", "Digest", "Range":
		return true
	}
	return httpguts.HeaderValuesContainsToken(all["Connection"], name)
}

// requestHeader is what the server gets of a client's headers. What tells of a web page
// is left out: the proxy has checked it, and the server would refuse a local page.
func (r *route) requestHeader(from http.Header) http.Header {
	header := make(http.Header, len(from)+len(r.spec.Headers)+1)
	for name, values := range from {
		local := name == routes.SecretHeader || name == "Origin" || name == "Referer" || strings.HasPrefix(name, "Sec-Fetch-")
		if !local && !staysBehind(name, from) {
			header[name] = values
		}
	}
	for name, value := range r.spec.Headers {
		header.Set(name, value)
	}
	return header
}

// copyResponseHeader passes on a server's headers to a client that dialled path.
func copyResponseHeader(to, from http.Header, path string) {
	for name, values := range from {
		switch {
		case staysBehind(name, from), name == "Location", name == "Refresh", strings.HasPrefix(name, "Access-Control-"):
		case name == "Set-Cookie":
			confineCookies(to, values, path)
		case to[name] == nil:
			to[name] = values
		default:
			to[name] = append(to[name], values...)
		}
	}
}

// confineCookies keeps one server's cookies from another, since all share the proxy's host.
func confineCookies(to http.Header, lines []string, path string) {
	for _, line := range lines {
		if cookie, err := http.ParseSetCookie(line); err == nil {
			cookie.Domain, cookie.Path, cookie.Secure = "", path, false
			to.Add("Set-Cookie", cookie.String())
		}
	}
}

// target is the server's URL, with those of the client's parameters that it does not set itself.
func (r *route) target(query url.Values) *url.URL {
	if len(query) == 0 {
		return r.url
	}
	for name := range r.url.Query() {
		query.Del(name)
	}
	target := *r.url
	target.RawQuery = strings.Trim(target.RawQuery+"&"+query.Encode(), "&")
	return &target
}

func mediaType(header http.Header) string {
	name, _, _ := strings.Cut(header.Get("Content-Type"), ";")
	return strings.ToLower(strings.TrimSpace(name))
}

func acceptsEvents(header http.Header) bool {
	return strings.Contains(strings.Join(header["Accept"], ","), typeEvents)
}
