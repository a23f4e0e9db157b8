package nonblock

import (
	"io"
	"os"
	"sync"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// A stream is a descriptor that Go's poller watches.
type stream struct{ reading, writing *direction }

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
	return stream{newDirection(raw.Read, unix.SYS_READ, "read"), newDirection(raw.Write, unix.SYS_WRITE, "write")}
}

func (s stream) Read(p []byte) (int, error) {
	n, err := s.reading.transfer(p)
	if n == 0 && err == nil && len(p) > 0 {
		err = io.EOF
	}
	return n, err
}

func (s stream) Write(p []byte) (written int, err error) {
	for n := 0; written < len(p) && err == nil; written += n {
		n, err = s.writing.transfer(p[written:])
	}
	return written, err
}

// A direction keeps its call's state, so that a transfer allocates nothing.
type direction struct {
	name      string
	whenReady func(try func(fd uintptr) bool) error
	try       func(fd uintptr) bool

	mu     sync.Mutex
	buffer []byte
	moved  uintptr
	errno  unix.Errno
}

func newDirection(whenReady func(func(fd uintptr) bool) error, call uintptr, name string) *direction {
	d := &direction{name: name, whenReady: whenReady}
	d.try = func(fd uintptr) bool {
		d.moved, _, d.errno = unix.RawSyscall(call, fd, uintptr(unsafe.Pointer(unsafe.SliceData(d.buffer))), uintptr(len(d.buffer)))
		return d.errno != unix.EAGAIN
	}
	return d
}

// transfer makes one call that succeeds or fails for good, and waits in Go's poller until it can.
func (d *direction) transfer(p []byte) (int, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.buffer = p
	err := d.whenReady(d.try)
	d.buffer = nil
	switch {
	case err != nil:
		return 0, err
	case d.errno != 0:
		return 0, os.NewSyscallError(d.name, d.errno)
	}
	return int(d.moved), nil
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
