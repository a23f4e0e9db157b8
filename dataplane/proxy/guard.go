package proxy

import (
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/agentgate-mcp/agentgate/internal/routes"
)

const allowedMethods = "GET, POST, DELETE"

// ParseOrigin returns an origin as a browser would write it.
func ParseOrigin(text string) (string, error) {
	u, err := url.Parse(strings.TrimSpace(text))
	if err != nil || u.Scheme == "" || u.Host == "" || strings.Contains(u.Host, "*") || strings.Trim(u.Path, "/") != "" {
		return "", fmt.Errorf("%q is not an origin; name each one in full, such as http://localhost:6274", text)
	}
	return originOf(u), nil
}

func originOf(u *url.URL) string {
	host := strings.ToLower(u.Host)
	switch u.Scheme {
	case "http":
		host = strings.TrimSuffix(host, ":80")
	case "https":
		host = strings.TrimSuffix(host, ":443")
	}
	return u.Scheme + "://" + host
}

// guard keeps web pages out, but for those allowed. If it returns false, it has answered.
func (p *Proxy) guard(w http.ResponseWriter, request *http.Request) bool {
	origin, site := request.Header.Get("Origin"), request.Header.Get("Sec-Fetch-Site")
	switch {
	case !routes.IsLoopback((&url.URL{Host: request.Host}).Hostname()):
		refuse(w, http.StatusForbidden, "The proxy answers only to 127.0.0.1, [::1] and localhost.")
	case origin == "" && (site == "" || site == "none"), origin == "http://"+request.Host:
		return true
	case !slices.Contains(p.options.AllowOrigins, origin):
		refuse(w, http.StatusForbidden, "A web page may call the proxy only if --allow-origins names its origin.")
	default:
		return allowPage(w, request, origin)
	}
	return false
}

func allowPage(w http.ResponseWriter, request *http.Request, origin string) bool {
	header := w.Header()
	header.Set("Access-Control-Allow-Origin", origin)
	header.Set("Access-Control-Expose-Headers", "*")
	header.Set("Vary", "Origin")
	if request.Method != http.MethodOptions {
		return true
	}
	header.Set("Access-Control-Allow-Methods", allowedMethods)
	header["Access-Control-Allow-Headers"] = request.Header["Access-Control-Request-Headers"]
	header.Set("Access-Control-Max-Age", "600")
	w.WriteHeader(http.StatusNoContent)
	return false
}
