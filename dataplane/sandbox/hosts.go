package sandbox

import (
	"fmt"
	"net"
	"net/netip"
	"path"
	"slices"
	"strconv"
	"strings"
)

// hostRule is one entry of --allow-host: a name or a range of addresses.
type hostRule struct {
	// name is a glob in which * also crosses dots.
	name      string
	addresses netip.Prefix
	// port is zero for any.
	port uint16
}

type hostList []hostRule

func parseHosts(entries []string) (hostList, error) {
	list := make(hostList, len(entries))
	for i, entry := range entries {
		var ok bool
		if list[i], ok = parseHost(strings.TrimSpace(entry)); !ok {
			return nil, fmt.Errorf("--allow-host %q is not a host; write it as api.example.com, *.example.com, 10.0.0.5 or 10.0.0.0/24, with an optional :port, in ASCII and with no scheme or path", entry)
		}
	}
	return list, nil
}

func parseHost(entry string) (rule hostRule, ok bool) {
	if host, port, err := net.SplitHostPort(entry); err == nil {
		number, err := strconv.ParseUint(port, 10, 16)
		if err != nil || number == 0 {
			return rule, false
		}
		entry, rule.port = host, uint16(number)
	}
	if address, err := netip.ParseAddr(strings.Trim(entry, "[]")); err == nil {
		address = address.Unmap()
		rule.addresses = netip.PrefixFrom(address, address.BitLen())
		return rule, true
	}
	if addresses, err := netip.ParsePrefix(entry); err == nil {
		rule.addresses = addresses
		return rule, true
	}
	rule.name = canonicalName(entry)
	return rule, isName(strings.ReplaceAll(rule.name, "*", "x"))
}

func canonicalName(name string) string { return strings.TrimSuffix(strings.ToLower(name), ".") }

func isName(name string) bool {
	return name != "" && !strings.ContainsFunc(name, func(r rune) bool { return !isAlphanumeric(r) && !strings.ContainsRune(".-_", r) })
}

func (r hostRule) hasPort(port uint16) bool { return r.port == 0 || r.port == port }

// allows reports whether the server may ask for a host. It looks nothing up:
// a query for a name that is not allowed would itself carry data out.
func (l hostList) allows(host string, port uint16) bool {
	address, err := netip.ParseAddr(host)
	if err == nil && l.namesAddress(netip.AddrPortFrom(address, port)) {
		return true
	}
	name := canonicalName(host)
	return (err == nil || isName(name)) && slices.ContainsFunc(l, func(r hostRule) bool {
		matched, _ := path.Match(r.name, name)
		return matched && r.hasPort(port)
	})
}

// reaches reports whether an allowed host may lead to an address. Whoever runs a
// name's DNS chooses that, so an address that is not public must itself be named.
func (l hostList) reaches(host string, to netip.AddrPort) bool {
	if isPublic(to.Addr()) || l.namesAddress(to) {
		return true
	}
	return canonicalName(host) == "localhost" && to.Addr().IsLoopback() &&
		slices.ContainsFunc(l, func(r hostRule) bool { return r.name == "localhost" && r.hasPort(to.Port()) })
}

func (l hostList) namesAddress(to netip.AddrPort) bool {
	return slices.ContainsFunc(l, func(r hostRule) bool { return r.addresses.Contains(to.Addr().Unmap()) && r.hasPort(to.Port()) })
}

func (l hostList) namesLoopback() bool {
	return slices.ContainsFunc(l, func(r hostRule) bool { return r.name == "localhost" || r.addresses.Addr().IsLoopback() })
}

// inwardRanges are not public either, or wrap an IPv4 address that need not be.
var inwardRanges = []string{
	"0.0.0.0/8", "100.64.0.0/10", "192.0.0.0/24", "198.18.0.0/15", "240.0.0.0/4",
	"::/96", "64:ff9b:1::/48", "2001::/32", "2002::/16", "fec0::/10",
}

func isPublic(address netip.Addr) bool {
	address = address.Unmap().WithZone("")
	if netip.MustParsePrefix("64:ff9b::/96").Contains(address) {
		// NAT64 is how an IPv6-only network reaches every IPv4 host.
		address, _ = netip.AddrFromSlice(address.AsSlice()[12:])
	}
	return address.IsGlobalUnicast() && !address.IsPrivate() && !isOwn(address) &&
		!slices.ContainsFunc(inwardRanges, func(inward string) bool { return netip.MustParsePrefix(inward).Contains(address) })
}

// isOwn finds this machine's public addresses, which reach its services past any firewall.
func isOwn(address netip.Addr) bool {
	own, _ := net.InterfaceAddrs()
	return slices.ContainsFunc(own, func(a net.Addr) bool {
		subnet, ok := a.(*net.IPNet)
		return ok && subnet.IP.Equal(address.AsSlice())
	})
}
