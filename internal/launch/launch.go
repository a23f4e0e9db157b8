// Package launch starts the daemon when none runs.
package launch

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/agentgate-mcp/agentgate/internal/home"
	"github.com/agentgate-mcp/agentgate/internal/lockfile"
	"github.com/agentgate-mcp/agentgate/internal/process"
	"github.com/agentgate-mcp/agentgate/internal/socket"
)

const retryInterval = 5 * time.Millisecond

// Dial connects to one of the daemon's sockets, and starts the daemon first if
// nothing listens. Of many callers at once, one starts it and the others wait.
func Dial(ctx context.Context, dir home.Dir, socketPath string) (net.Conn, error) {
	for {
		if conn, err := socket.Dial(ctx, socketPath); err == nil {
			return conn, nil
		}
		if process.UnderKeeper(os.Getpid()) {
			return nil, errors.New("the daemon is not running, and a wrapped server may not start it")
		}
		if err := dir.Create(); err != nil {
			return nil, err
		}
		turn, err := lockfile.Try(dir.Join("start.lock"))
		if err == nil {
			defer turn.Close()
			return startAndDial(ctx, dir, socketPath)
		}
		if !errors.Is(err, lockfile.ErrHeld) {
			return nil, fmt.Errorf("cannot start the daemon: %w", err)
		}
		select {
		case <-ctx.Done():
			return nil, fmt.Errorf("the daemon did not start in time; see %s", dir.DaemonLog())
		case <-time.After(retryInterval):
		}
	}
}

func startAndDial(ctx context.Context, dir home.Dir, socketPath string) (net.Conn, error) {
	if conn, err := socket.Dial(ctx, socketPath); err == nil {
		return conn, nil
	}
	daemon, err := Sibling("agentgated")
	if err != nil {
		return nil, fmt.Errorf("cannot start the daemon: %w", err)
	}
	// This process starts the real one and exits once that listens, so the daemon
	// is no descendant of a shim, whose whole tree some clients kill.
	starter := exec.CommandContext(ctx, daemon, "--detach")
	starter.Env, starter.Dir, starter.WaitDelay = Environment(dir), string(dir), time.Second
	if output, err := starter.CombinedOutput(); err != nil {
		cause := strings.TrimPrefix(strings.TrimSpace(string(output)), "agentgated: ")
		if cause == "" {
			cause = fmt.Sprintf("%v; see %s", err, dir.DaemonLog())
		}
		return nil, fmt.Errorf("cannot start the daemon: %s", cause)
	}
	return socket.Dial(ctx, socketPath)
}

// A running binary that has been replaced or removed still needs to know where
// it came from, so this is read once, at start.
var executable, executableErr = os.Executable()

// Sibling finds another of AgentGate's programs beside the running one, as it
// was invoked or with symlinks resolved. It never searches PATH, which is the
// server's.
func Sibling(name string) (string, error) {
	if executableErr != nil {
		return "", executableErr
	}
	places := []string{executable}
	if resolved, err := filepath.EvalSymlinks(executable); err == nil {
		places = append(places, resolved)
	}
	if filepath.IsAbs(os.Args[0]) {
		// An upgrade may have deleted the resolved folder and retargeted this link.
		places = append(places, os.Args[0])
		if resolved, err := filepath.EvalSymlinks(os.Args[0]); err == nil {
			places = append(places, resolved)
		}
	}
	for _, place := range places {
		if path, err := exec.LookPath(filepath.Join(filepath.Dir(place), name)); err == nil {
			return path, nil
		}
	}
	return "", fmt.Errorf("%s is missing from %s; install all three programs in one folder", name, filepath.Dir(executable))
}

// Environment is all that the daemon inherits. The starter may be a shim, whose
// environment holds its server's credentials.
func Environment(dir home.Dir) []string {
	env := systemEnvironment()
	for _, variable := range os.Environ() {
		if strings.HasPrefix(variable, "AGENTGATE_") && !strings.HasPrefix(variable, home.Variable+"=") {
			env = append(env, variable)
		}
	}
	return append(env, home.Variable+"="+string(dir))
}
