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

// File wraps a file.
func File(f *os.File) io.ReadWriteCloser {
	return struct {
		io.ReadWriter
		io.Closer
	}{newStream(f), f}
}

// Conn wraps a connection.
func Conn(c net.Conn) net.Conn {
	if socket, ok := c.(descriptor); ok {
		return &conn{c, newStream(socket)}
	}
	return c
}

type conn struct {
	net.Conn
	stream io.ReadWriter
}

func (c *conn) Read(p []byte) (int, error)  { return c.stream.Read(p) }
func (c *conn) Write(p []byte) (int, error) { return c.stream.Write(p) }
