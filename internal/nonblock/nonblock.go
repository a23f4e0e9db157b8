// Package nonblock reads and writes pipes and sockets without waking Go's monitor thread.
//
// An ordinary system call tells the scheduler that it may block. In an idle process that
// wakes the monitor, which then polls, and costs more than relaying a small message does.
// A call on a non-blocking descriptor cannot block, so the scheduler need not be told.
package nonblock

import (
	"io"
	"net"
	"os"
	"syscall"
)

type descriptor interface {
	io.ReadWriter
	syscall.Conn
}

// File wraps a file. If it is non-blocking, no other process may make it block.
func File(f *os.File) io.ReadWriteCloser {
	return struct {
		io.ReadWriter
		io.Closer
	}{newStream(f), f}
}

type socket interface {
	net.Conn
	syscall.Conn
	CloseWrite() error
}

// Conn wraps a connection.
func Conn(c net.Conn) net.Conn {
	if s, ok := c.(socket); ok {
		return &conn{s, newStream(s)}
	}
	return c
}

type conn struct {
	socket
	stream io.ReadWriter
}

func (c *conn) Read(p []byte) (int, error) {
	n, err := c.stream.Read(p)
	return n, asNetworkError(err)
}

func (c *conn) Write(p []byte) (int, error) {
	n, err := c.stream.Write(p)
	return n, asNetworkError(err)
}

func asNetworkError(err error) error {
	if failure, ok := err.(*os.SyscallError); ok { //nolint:errorlint // a wrapped one is a network error already
		return &net.OpError{Op: failure.Syscall, Err: failure}
	}
	return err
}

// Listener wraps each connection that l accepts.
func Listener(l net.Listener) net.Listener { return listener{l} }

type listener struct{ net.Listener }

func (l listener) Accept() (net.Conn, error) {
	c, err := l.Listener.Accept()
	return Conn(c), err
}
