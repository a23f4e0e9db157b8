package nonblock

import (
	"io"
	"os"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// The monitor also preempts long work, which a transfer this large may be the start of.
const largeBytes = 64 << 10

type stream struct{ raw syscall.RawConn }

// newStream returns nil unless the descriptor is non-blocking.
func newStream(of any) io.ReadWriter {
	holder, ok := of.(syscall.Conn)
	if !ok {
		return nil
	}
	raw, err := holder.SyscallConn()
	flags := 0
	if err != nil || raw.Control(func(fd uintptr) { flags, err = unix.FcntlInt(fd, unix.F_GETFL, 0) }) != nil || err != nil || flags&unix.O_NONBLOCK == 0 {
		return nil
	}
	return stream{raw}
}

func (s stream) Read(p []byte) (int, error) {
	n, err := transfer(s.raw.Read, unix.SYS_READ, "read", p)
	if n == 0 && err == nil && len(p) > 0 {
		err = io.EOF
	}
	return n, err
}

func (s stream) Write(p []byte) (written int, err error) {
	for n := 0; written < len(p) && err == nil; written += n {
		n, err = transfer(s.raw.Write, unix.SYS_WRITE, "write", p[written:])
	}
	return written, err
}

// transfer makes one call that succeeds or fails for good, and waits in Go's poller until it can.
func transfer(whenReady func(func(fd uintptr) bool) error, call uintptr, name string, p []byte) (int, error) {
	var n uintptr
	var errno unix.Errno
	err := whenReady(func(fd uintptr) bool {
		n, _, errno = unix.RawSyscall(call, fd, uintptr(unsafe.Pointer(unsafe.SliceData(p))), uintptr(len(p)))
		return errno != unix.EAGAIN
	})
	switch {
	case err != nil:
		return 0, err
	case errno != 0:
		return 0, os.NewSyscallError(name, errno)
	}
	return int(n), nil
}
