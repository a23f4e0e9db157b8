package process

import "net/netip"

// socketOwner returns zero: on Windows, a connection's process is not looked up.
func socketOwner(_, _ netip.AddrPort, _ []int) int { return 0 }
