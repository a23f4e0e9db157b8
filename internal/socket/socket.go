// Package socket opens the Unix sockets in AgentGate's home, however long their
// paths, and lets only the same user through.
package socket

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"net"
	"os"
	"path/filepath"

	"github.com/agentgate-mcp/agentgate/internal/nonblock"
)

// The kernel's address field holds 104 bytes on macOS and 108 elsewhere.
const maxAddress = 100

// Peer is the process at the other end, as the kernel reports it. It is the
// RemoteAddr of every accepted connection.
type Peer struct{ PID int }

// Network implements net.Addr.
func (Peer) Network() string { return "unix" }

func (p Peer) String() string { return fmt.Sprintf("process %d", p.PID) }

// Dial connects to the socket at path, if the same user listens there.
func Dial(ctx context.Context, path string) (net.Conn, error) {
	conn, err := withAddress(path, func(address string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "unix", address)
	})
	if err != nil {
		return nil, err
	}
	if _, err := identify(conn.(*net.UnixConn)); err != nil {
		_ = conn.Close()
		return nil, err
	}
	return conn, nil
}

// Listen replaces whatever is at path. The caller must hold the daemon's lock.
func Listen(path string) (net.Listener, error) {
	if err := os.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	inner, err := withAddress(path, func(address string) (*net.UnixListener, error) {
		return net.ListenUnix("unix", &net.UnixAddr{Name: address, Net: "unix"})
	})
	if err != nil {
		return nil, err
	}
	inner.SetUnlinkOnClose(false) // its address may be an alias that no longer exists
	l := &listener{inner, path}
	if err := os.Chmod(path, 0o600); err != nil {
		_ = l.Close()
		return nil, err
	}
	return l, nil
}

type listener struct {
	*net.UnixListener
	path string
}

func (l *listener) Accept() (net.Conn, error) {
	for {
		conn, err := l.AcceptUnix()
		if err != nil {
			return nil, err
		}
		peer, err := identify(conn)
		if err == nil {
			return &peerConn{nonblock.Conn(conn), peer}, nil
		}
		slog.Warn("refused a connection", "socket", l.path, "cause", err)
		_ = conn.Close()
	}
}

func (l *listener) Close() error {
	_ = os.Remove(l.path)
	return l.UnixListener.Close()
}

type peerConn struct {
	net.Conn
	peer Peer
}

func (c *peerConn) RemoteAddr() net.Addr { return c.peer }

func identify(conn *net.UnixConn) (Peer, error) {
	raw, err := conn.SyscallConn()
	if err != nil {
		return Peer{}, err
	}
	var pid, uid int
	if err := raw.Control(func(fd uintptr) { pid, uid, err = credentials(fd) }); err != nil {
		return Peer{}, err
	}
	if err != nil {
		return Peer{}, fmt.Errorf("cannot identify the socket's peer: %w", err)
	}
	if uid != os.Geteuid() {
		return Peer{}, fmt.Errorf("%w: the socket's peer is user %d, not %d", fs.ErrPermission, uid, os.Geteuid())
	}
	return Peer{pid}, nil
}

// withAddress calls use with an address for path that the kernel can take.
func withAddress[T any](path string, use func(address string) (T, error)) (T, error) {
	if len(path) <= maxAddress {
		return use(path)
	}
	alias, release, err := aliasFolder(filepath.Dir(path))
	if err != nil {
		var none T
		return none, err
	}
	defer release()
	return use(filepath.Join(alias, filepath.Base(path)))
}
