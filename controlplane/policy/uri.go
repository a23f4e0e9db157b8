package policy

import (
	"cmp"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/agentgate-mcp/agentgate/controlplane/facts/hosts"
	"github.com/agentgate-mcp/agentgate/controlplane/facts/paths"
	"github.com/agentgate-mcp/agentgate/controlplane/policy/glob"
)

// A uri is a resource's URI in its normal form. Reading one never fails, so a
// malformed URI keeps its scheme.
type uri struct {
	scheme string
	origin string // such as https://example.com
	path   string // decoded and cleaned
	tail   string // the query and fragment, as written
}

func parseURI(written string) uri {
	written = strings.TrimSpace(written)
	u := uri{scheme: hosts.Scheme(written)}
	if before, _, found := strings.Cut(written, ":"); found && u.scheme == "" {
		// To a list, note:42 is a URI, and so is one with a tab in its scheme.
		u.scheme = hosts.Scheme(hosts.Tidy(before + "://"))
	}
	if u.scheme == "" {
		u.path = cleanPath(paths.Unescape(written))
		return u
	}
	_, rest, _ := strings.Cut(written, ":")
	if end := strings.IndexAny(rest, "?#"); end >= 0 {
		rest, u.tail = rest[:end], rest[end:]
	}
	web := u.scheme == "http" || u.scheme == "https"
	if web || u.scheme == "file" {
		rest = strings.NewReplacer(`\`, "/", "\t", "", "\r", "", "\n", "").Replace(rest)
	}
	if web {
		rest = "//" + strings.TrimLeft(rest, "/")
	}
	u.origin = u.scheme + ":"
	if afterSlashes, found := strings.CutPrefix(rest, "//"); found {
		authority, _, _ := strings.Cut(afterSlashes, "/")
		u.origin, rest = u.origin+"//"+normalAuthority(u.scheme, authority), afterSlashes[len(authority):]
	} else if u.scheme == "file" {
		u.origin, rest = "file://", "/"+rest
	}
	if web && rest == "" {
		rest = "/"
	}
	u.path = cleanPath(paths.Unescape(rest))
	return u
}

func normalAuthority(scheme, authority string) string {
	authority = authority[strings.LastIndexByte(authority, '@')+1:]
	host, port := authority, ""
	if colon := strings.LastIndexByte(authority, ':'); colon > strings.LastIndexByte(authority, ']') {
		host, port = authority[:colon], strings.TrimLeft(authority[colon+1:], "0")
	}
	if host = strings.ToLower(host); scheme == "http" || scheme == "https" {
		// An escaped slash must not pass for the end of the host.
		host = strings.ReplaceAll(hosts.Canonical(host), "/", "%2f")
	}
	switch {
	case scheme == "file" && host == "localhost":
		return ""
	case port == "", scheme == "http" && port == "80", scheme == "https" && port == "443":
		return host
	}
	return host + ":" + port
}

func cleanPath(decoded string) string {
	if decoded == "" {
		return ""
	}
	cleaned := path.Clean(decoded)
	if strings.HasSuffix(decoded, "/") && cleaned != "/" {
		cleaned += "/"
	}
	return cleaned
}

func (u uri) listedScheme() string { return cmp.Or(u.scheme, "local") }

func (u uri) decoded() string { return u.origin + u.path + u.tail }

// forms are the readings that a deny entry meets.
func (u uri) forms() []string {
	bare := u.origin + strings.TrimSuffix(u.path, "/")
	return []string{u.decoded(), u.origin + u.path, bare, u.origin + cleanPath(paths.Unescape(u.path))}
}

func (u uri) String() string { return u.origin + (&url.URL{Path: u.path}).EscapedPath() + u.tail }

// normalPattern rewrites a pattern to meet URIs in their normal form.
func normalPattern(pattern string) string {
	if g := glob.Compile(pattern, glob.Flat); g.Literal() {
		return glob.Escape(parseURI(g.Head).decoded())
	}
	scheme, rest, found := strings.Cut(pattern, "://")
	if found {
		authority, _, _ := strings.Cut(rest, "/")
		scheme = strings.ToLower(scheme)
		pattern = scheme + "://" + normalAuthority(scheme, authority) + rest[len(authority):]
	}
	// What an escape stands for is text, not a wildcard.
	pieces := strings.Split(pattern, "%")
	for i := 1; i < len(pieces); i++ {
		if len(pieces[i]) >= 2 && slices.Contains([]string{"2a", "3f", "5b", "5d", "7b", "7d", "5c"}, strings.ToLower(pieces[i][:2])) {
			pieces[i-1] += `\`
		}
	}
	return paths.Unescape(strings.Join(pieces, "%"))
}
