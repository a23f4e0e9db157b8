package socket

import (
	"os"
	"unsafe"

	"golang.org/x/sys/windows"
)

const getPeerPID = 0x58000100 // SIO_AF_UNIX_GETPEERPID

// Windows has no user ids. The access list of the user's profile guards the socket.
func credentials(fd uintptr) (pid, uid int, err error) {
	var peer, size uint32
	err = windows.WSAIoctl(windows.Handle(fd), getPeerPID, nil, 0, (*byte)(unsafe.Pointer(&peer)), 4, &size, nil, 0)
	return int(peer), os.Geteuid(), err
}
