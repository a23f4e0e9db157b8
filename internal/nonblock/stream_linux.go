package nonblock

import (
	"io"
	"os"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// A stream is a descriptor that Go's poller watches.
type stream struct{ raw syscall.RawConn }

// A blockingStream takes what it can without blocking, and the rest in the ordinary way.
type blockingStream struct {
	io.ReadWriter
	raw syscall.RawConn
}

func newStream(of descriptor) io.ReadWriter {
	raw, err := of.SyscallConn()
	flags := 0
	if err != nil || raw.Control(func(fd uintptr) { flags, err = unix.FcntlInt(fd, unix.F_GETFL, 0) }) != nil || err != nil {
		return of
	}
	if flags&unix.O_NONBLOCK == 0 {
		return blockingStream{of, raw}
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

func (s blockingStream) Write(p []byte) (written int, err error) {
	_ = s.raw.Control(func(fd uintptr) {
		const atPosition = ^uintptr(0)
		whole := unix.Iovec{Base: unsafe.SliceData(p)}
		whole.SetLen(len(p))
		if n, _, errno := unix.RawSyscall6(unix.SYS_PWRITEV2, fd, uintptr(unsafe.Pointer(&whole)), 1, atPosition, atPosition, unix.RWF_NOWAIT); errno == 0 {
			written = int(n)
		}
	})
	if written == len(p) {
		return written, nil
	}
	n, err := s.ReadWriter.Write(p[written:])
	return written + n, err
}
