//go:build unix

package stdio

import (
	"os"

	"golang.org/x/sys/unix"
)

// clientPipes are this process's standard input and output.
type clientPipes struct {
	input, output *os.File
	restore       func()
}

// openClientPipes reads a pipe or a socket through Go's poller. A thread that is
// blocked in read keeps its processor for a while, and the message that it has just
// read would wait for that.
func openClientPipes() clientPipes {
	var stat unix.Stat_t
	flags, err := unix.FcntlInt(0, unix.F_GETFL, 0)
	if err != nil || unix.Fstat(0, &stat) != nil || flags&unix.O_NONBLOCK != 0 {
		return clientPipes{os.Stdin, os.Stdout, func() {}}
	}
	if kind := stat.Mode & unix.S_IFMT; kind != unix.S_IFIFO && kind != unix.S_IFSOCK || unix.SetNonblock(0, true) != nil {
		return clientPipes{os.Stdin, os.Stdout, func() {}}
	}
	// Both are made anew, since they may be one socket.
	return clientPipes{os.NewFile(0, "stdin"), os.NewFile(1, "stdout"), func() { _ = unix.SetNonblock(0, false) }}
}

// listens reports whether anyone can still read the output.
func (clientPipes) listens() bool {
	output := []unix.PollFd{{Fd: 1, Events: unix.POLLOUT}}
	_, _ = unix.Poll(output, 0)
	return output[0].Revents&(unix.POLLERR|unix.POLLHUP) == 0
}
