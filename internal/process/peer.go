package process

import (
	"net"
	"net/netip"
	"slices"
	"sync"
)

const rememberedPeers = 16

// Peers finds the processes at the other end of loopback TCP connections. The zero Peers is ready.
type Peers struct {
	mu     sync.Mutex
	recent []int // the likeliest to connect again, where the system has to be searched
}

// Of returns the process that made a connection, or the zero Info if the system will not say.
func (p *Peers) Of(conn net.Conn) Info {
	near, isTCP := conn.LocalAddr().(*net.TCPAddr)
	far, _ := conn.RemoteAddr().(*net.TCPAddr)
	if !isTCP {
		return Info{}
	}
	p.mu.Lock()
	recent := p.recent
	p.mu.Unlock()
	pid := socketOwner(unmapped(far), unmapped(near), recent)
	if pid <= 0 {
		return Info{}
	}
	info, err := Lookup(pid)
	if err != nil {
		return Info{}
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if !slices.Contains(p.recent, pid) {
		p.recent = append([]int{pid}, p.recent[:min(len(p.recent), rememberedPeers-1)]...)
	}
	return info
}

func unmapped(address *net.TCPAddr) netip.AddrPort {
	return netip.AddrPortFrom(address.AddrPort().Addr().Unmap(), address.AddrPort().Port())
}
