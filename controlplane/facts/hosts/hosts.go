// Package hosts finds the one canonical name of the host in a URL or an address.
package hosts

import (
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"golang.org/x/net/idna"

	"github.com/agentgate-mcp/agentgate/controlplane/facts/paths"
)

// maxNameBytes is well past the longest name that DNS carries, in any encoding.
const maxNameBytes = 2048

// Scheme returns the lower-case scheme of a URL, or "". A host with a port, such
// as example.com:443, has none.
func Scheme(text string) string {
	end := strings.IndexByte(text[:min(len(text), 64)], ':')
	if end < 2 { // one letter is a drive
		return ""
	}
	for i, c := range []byte(text[:end]) {
		letter := 'a' <= c|0x20 && c|0x20 <= 'z'
		if !letter && (i == 0 || !strings.ContainsRune("0123456789+-.", rune(c))) {
			return ""
		}
	}
	scheme, rest := strings.ToLower(text[:end]), text[end+1:]
	port := rest[:indexAny(rest, "/?#")]
	if _, err := strconv.ParseUint(port, 10, 16); err == nil && !special(scheme) {
		return ""
	}
	return scheme
}

// special schemes have a host however many slashes follow the colon.
func special(scheme string) bool {
	return slices.Contains([]string{"http", "https", "ws", "wss", "ftp"}, scheme)
}

// Tidy removes what a browser removes before it reads a URL, and any scheme that
// only wraps another URL.
func Tidy(text string) string {
	text = strings.TrimFunc(text, func(r rune) bool { return r <= ' ' })
	if strings.ContainsAny(text, "\t\r\n") {
		text = strings.NewReplacer("\t", "", "\r", "", "\n", "").Replace(text)
	}
	for {
		switch scheme := Scheme(text); scheme {
		case "view-source", "blob", "jar", "jdbc", "filesystem":
			text = text[len(scheme)+1:]
		default:
			return text
		}
	}
}

// Find returns the hosts that a URL or a bare address may reach: none for one
// such as about:blank, and two where URL parsers disagree.
func Find(address string) []string {
	address = Tidy(address)
	scheme := Scheme(address)
	if scheme != "" {
		rest := address[len(scheme)+1:]
		switch {
		case special(scheme) || strings.HasPrefix(rest, "//"):
			address = rest
		case slices.Contains([]string{"about", "data", "javascript", "urn", "file"}, scheme):
			return nil
		}
	}
	if scheme == "" || special(scheme) {
		address = strings.TrimLeft(address, `/\`)
	} else {
		address = strings.TrimPrefix(address, "//")
	}
	var found []string
	// Browsers end the authority at a backslash; most libraries do not.
	for _, stops := range []string{`/?#\`, "/?#"} {
		authority := address[:indexAny(address, stops)]
		host := Canonical(withoutPort(authority[strings.LastIndexByte(authority, '@')+1:]))
		if host != "" && !slices.Contains(found, host) {
			found = append(found, host)
		}
		if !strings.Contains(address, `\`) {
			break
		}
	}
	return found
}

func indexAny(text, stops string) int {
	if i := strings.IndexAny(text, stops); i >= 0 {
		return i
	}
	return len(text)
}

func withoutPort(address string) string {
	if inner, found := strings.CutPrefix(address, "["); found {
		return inner[:indexAny(inner, "]")]
	}
	if strings.Count(address, ":") > 1 {
		if _, err := netip.ParseAddr(address); err == nil {
			return address
		}
	}
	return address[:indexAny(address, ":")]
}

// Canonical spells a host in lower-case ASCII with no trailing dot, and a
// numeric one in its usual notation.
func Canonical(host string) string {
	if strings.Contains(host, ":") {
		if address, err := netip.ParseAddr(host); err == nil {
			return address.WithZone("").Unmap().String()
		}
	}
	host = paths.Unescape(host)
	if len(host) <= maxNameBytes && strings.ContainsFunc(host, func(r rune) bool { return r >= utf8.RuneSelf }) {
		browser := idna.New(idna.MapForLookup(), idna.StrictDomainName(false), idna.CheckHyphens(false))
		if ascii, err := browser.ToASCII(host); err == nil {
			host = ascii
		}
	}
	host = strings.TrimRight(strings.ToLower(strings.ToValidUTF8(host, "\uFFFD")), ".")
	if address, ok := numericIPv4(host); ok {
		return address.String()
	}
	return host
}

// numericIPv4 reads the forms of inet_aton: one to four parts, each decimal, octal or hex.
func numericIPv4(host string) (netip.Addr, bool) {
	if host == "" || host[0] < '0' || host[0] > '9' || strings.Count(host, ".") > 3 {
		return netip.Addr{}, false
	}
	parts := strings.Split(host, ".")
	var value uint64
	for i, part := range parts {
		base, bits := 10, 8
		if digits, found := strings.CutPrefix(part, "0x"); found {
			base, part = 16, "0"+digits
		} else if strings.HasPrefix(part, "0") {
			base = 8
		}
		if i == len(parts)-1 {
			bits = 32 - 8*i
		}
		number, err := strconv.ParseUint(part, base, bits)
		if err != nil {
			return netip.Addr{}, false
		}
		value = value<<bits | number
	}
	return netip.AddrFrom4([4]byte{byte(value >> 24), byte(value >> 16), byte(value >> 8), byte(value)}), true
}

// Plausible reports whether a canonical host is one that every client reads alike.
func Plausible(host string) bool {
	return host != "" && !strings.ContainsFunc(host, func(r rune) bool {
		return (r < 'a' || r > 'z') && (r < '0' || r > '9') && !strings.ContainsRune("-._:", r)
	})
}

// Address parses a canonical host that is numeric.
func Address(host string) (netip.Addr, bool) {
	if host == "" || (host[0] < '0' || host[0] > '9') && !strings.Contains(host, ":") {
		return netip.Addr{}, false
	}
	address, err := netip.ParseAddr(host)
	return address, err == nil
}

// IsLoopback reports whether a canonical host is this machine.
func IsLoopback(host string) bool {
	if address, ok := Address(host); ok {
		return address.IsLoopback() || address.IsUnspecified()
	}
	return Plausible(host) && (host == "localhost" || strings.HasSuffix(host, ".localhost"))
}
