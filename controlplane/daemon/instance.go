package daemon

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/agentgate-mcp/agentgate/internal/home"
	"github.com/agentgate-mcp/agentgate/internal/lockfile"
	"github.com/agentgate-mcp/agentgate/internal/socket"
)

// ErrRunning means that another daemon serves the home.
var ErrRunning = errors.New("a daemon is already running")

const (
	// How long a daemon that is starting or stopping is waited for.
	handoverTime     = 4 * time.Second
	handoverInterval = 5 * time.Millisecond
	homeInterval     = 2 * time.Second
)

// claim makes this the home's one daemon.
func claim(ctx context.Context, dir home.Dir) (*os.File, error) {
	if err := dir.Create(); err != nil {
		return nil, err
	}
	if err := os.Chmod(string(dir), 0o700); err != nil {
		return nil, fmt.Errorf("cannot make AgentGate's home private: %w", err)
	}
	ctx, cancel := context.WithTimeout(ctx, handoverTime)
	defer cancel()
	for {
		lock, err := lockfile.Try(dir.DaemonLock())
		if !errors.Is(err, lockfile.ErrHeld) {
			return lock, err
		}
		if listening(ctx, dir.GateSocket()) && listening(ctx, dir.ControlSocket()) {
			return nil, fmt.Errorf("%w in %s", ErrRunning, dir)
		}
		select {
		case <-ctx.Done():
			return nil, fmt.Errorf("another daemon holds %s but does not listen; end that process", dir.DaemonLock())
		case <-time.After(handoverInterval):
		}
	}
}

func listening(ctx context.Context, path string) bool {
	conn, err := socket.Dial(ctx, path)
	if err == nil {
		_ = conn.Close()
	}
	return err == nil
}

// watchHome fails once the daemon's socket is gone, as when its home is deleted.
// Nothing could reach such a daemon, not even to stop it.
func watchHome(ctx context.Context, dir home.Dir) error {
	own, err := os.Lstat(dir.ControlSocket())
	ticker := time.NewTicker(homeInterval)
	defer ticker.Stop()
	for err == nil {
		select {
		case <-ctx.Done():
			return nil
		case <-ticker.C:
		}
		var now os.FileInfo
		if now, err = os.Lstat(dir.ControlSocket()); err == nil && !os.SameFile(own, now) {
			err = errors.New("it has been replaced")
		}
	}
	if ctx.Err() != nil {
		return nil
	}
	return fmt.Errorf("the control socket is gone: %w", err)
}
