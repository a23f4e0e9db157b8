//go:build unix

package stdio

import (
	"errors"
	"io"
	"os"

	"golang.org/x/sys/unix"

	"github.com/agentgate-mcp/agentgate/internal/nonblock"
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
	if err != nil || unix.Fstat(0, &stat) != nil || flags&unix.O_NONBLOCK != 0 || serverShares(os.Stdin) {
		return clientPipes{os.Stdin, os.Stdout, func() {}}
	}
	if kind := stat.Mode & unix.S_IFMT; kind != unix.S_IFIFO && kind != unix.S_IFSOCK || unix.SetNonblock(0, true) != nil {
		return clientPipes{os.Stdin, os.Stdout, func() {}}
	}
	// Both are made anew, since they may be one socket.
	return clientPipes{os.NewFile(0, "stdin"), os.NewFile(1, "stdout"), func() { _ = unix.SetNonblock(0, false) }}
}

// serverShares reports whether f is also stderr, as after 2>&1. The server can then
// turn its blocking on and off at any time, and Node does.
func serverShares(f *os.File) bool {
	own, _ := f.Stat()
	stderr, _ := os.Stderr.Stat()
	return os.SameFile(own, stderr)
}

func (c clientPipes) streams() (io.Reader, io.WriteCloser) {
	return newPatientFile(c.input, 0), newPatientFile(c.output, 1)
}

// A patientFile waits even if another process has turned its blocking off.
type patientFile struct {
	io.ReadWriteCloser
	fd int32
}

func newPatientFile(f *os.File, fd int32) patientFile {
	if serverShares(f) {
		return patientFile{f, fd}
	}
	return patientFile{nonblock.File(f), fd}
}

func (f patientFile) Read(p []byte) (int, error) {
	for {
		if n, err := f.ReadWriteCloser.Read(p); !errors.Is(err, unix.EAGAIN) {
			return n, err
		}
		f.await(unix.POLLIN)
	}
}

func (f patientFile) Write(p []byte) (written int, err error) {
	for {
		n, err := f.ReadWriteCloser.Write(p[written:])
		if written += n; !errors.Is(err, unix.EAGAIN) {
			return written, err
		}
		f.await(unix.POLLOUT)
	}
}

func (f patientFile) await(events int16) {
	_, _ = unix.Poll([]unix.PollFd{{Fd: f.fd, Events: events}}, -1)
}

// listens reports whether anyone can still read the output.
func (clientPipes) listens() bool {
	output := []unix.PollFd{{Fd: 1, Events: unix.POLLOUT}}
	_, _ = unix.Poll(output, 0)
	return output[0].Revents&(unix.POLLERR|unix.POLLHUP) == 0
}
