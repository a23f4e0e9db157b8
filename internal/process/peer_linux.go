package process

import (
	"encoding/binary"
	"net/netip"
	"os"
	"slices"
	"strconv"

	"golang.org/x/sys/unix"
)

// socketOwner returns the process that holds the socket from one address to another, or zero.
func socketOwner(from, to netip.AddrPort, likely []int) int {
	inode := socketInode(from, to)
	if inode == 0 {
		return 0
	}
	link := "socket:[" + strconv.FormatUint(uint64(inode), 10) + "]"
	for _, pid := range likely {
		if holds(strconv.Itoa(pid), link) {
			return pid
		}
	}
	// Oldest first: a child holds its parent's sockets for a moment as it starts.
	for _, name := range names("/proc") {
		if pid, err := strconv.Atoi(name); err == nil && holds(name, link) {
			return pid
		}
	}
	return 0
}

func holds(pid, link string) bool {
	folder := "/proc/" + pid + "/fd/"
	for _, descriptor := range slices.Backward(names(folder)) {
		if target, _ := os.Readlink(folder + descriptor); target == link {
			return true
		}
	}
	return false
}

// names lists a folder in the kernel's order, or as much of it as can be read.
func names(folder string) []string {
	file, err := os.Open(folder)
	if err != nil {
		return nil
	}
	defer file.Close()
	found, _ := file.Readdirnames(-1)
	return found
}

// The structures of sock_diag(7), which looks up one socket where /proc/net/tcp would list them all.
type (
	socketID struct {
		FromPort, ToPort [2]byte
		From, To         [16]byte
		Interface        uint32
		Cookie           [2]uint32
	}
	diagRequest struct {
		Header           unix.NlMsghdr
		Family, Protocol uint8
		_                uint16
		States           uint32
		ID               socketID
	}
	diagReply struct {
		Header unix.NlMsghdr
		_      uint32
		ID     socketID
		_      [4]uint32
		Inode  uint32
	}
)

func socketInode(from, to netip.AddrPort) uint32 {
	const any32 = ^uint32(0)
	request := diagRequest{Family: unix.AF_INET, Protocol: unix.IPPROTO_TCP, States: any32, ID: socketID{Cookie: [2]uint32{any32, any32}}}
	request.Header = unix.NlMsghdr{Len: uint32(binary.Size(request)), Type: unix.SOCK_DIAG_BY_FAMILY, Flags: unix.NLM_F_REQUEST}
	if from.Addr().Is6() {
		request.Family = unix.AF_INET6
	}
	binary.BigEndian.PutUint16(request.ID.FromPort[:], from.Port())
	binary.BigEndian.PutUint16(request.ID.ToPort[:], to.Port())
	copy(request.ID.From[:], from.Addr().AsSlice())
	copy(request.ID.To[:], to.Addr().AsSlice())

	fd, err := unix.Socket(unix.AF_NETLINK, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC|unix.SOCK_NONBLOCK, unix.NETLINK_SOCK_DIAG)
	if err != nil {
		return 0
	}
	defer unix.Close(fd)
	buffer, _ := binary.Append(make([]byte, 0, 512), binary.NativeEndian, request)
	if _, err := unix.Write(fd, buffer); err != nil {
		return 0
	}
	n, _ := unix.Read(fd, buffer[:cap(buffer)])
	var reply diagReply
	_, err = binary.Decode(buffer[:max(n, 0)], binary.NativeEndian, &reply)
	if err != nil || reply.Header.Type != unix.SOCK_DIAG_BY_FAMILY || reply.ID.ToPort != request.ID.ToPort {
		return 0
	}
	return reply.Inode
}
