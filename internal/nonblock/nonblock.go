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
)

// File wraps a file, if it is non-blocking.
func File(f *os.File) io.ReadWriteCloser {
	if s := newStream(f); s != nil {
		return struct {
			io.ReadWriter
			io.Closer
		}{s, f}
	}
	return f
}

// Conn wraps a connection.
func Conn(c net.Conn) net.Conn {
	if s := newStream(c); s != nil {
		return &conn{c, s}
	}
	return c
}

type conn struct {
	net.Conn
	stream io.ReadWriter
}

func (c *conn) Read(p []byte) (int, error)  { return c.stream.Read(p) }
func (c *conn) Write(p []byte) (int, error) { return c.stream.Write(p) }
