package process

import (
	"encoding/binary"
	"net/netip"

	"golang.org/x/sys/unix"
)

// The kernel's list of TCP sockets is a run of records, each led by its length and kind.
// Of one socket's, xinpcb_n has the ports, and the xsocket_n after it the process.
const (
	kindSocket, kindPorts = 0x001, 0x010

	farPortOffset, nearPortOffset = 16, 18
	lastPIDOffset                 = 68
)

// socketOwner returns the process that holds the socket from one address to another, or zero.
func socketOwner(from, to netip.AddrPort, _ []int) int {
	list, _ := unix.SysctlRaw("net.inet.tcp.pcblist_n")
	for found := false; len(list) >= lastPIDOffset+4; {
		switch binary.NativeEndian.Uint32(list[4:]) {
		case kindPorts:
			found = binary.BigEndian.Uint16(list[nearPortOffset:]) == from.Port() && binary.BigEndian.Uint16(list[farPortOffset:]) == to.Port()
		case kindSocket:
			if found {
				return int(binary.NativeEndian.Uint32(list[lastPIDOffset:]))
			}
		}
		padded := max(8, int(binary.NativeEndian.Uint32(list)+7)&^7)
		list = list[min(padded, len(list)):]
	}
	return 0
}
