// Package home locates AgentGate's home folder and names what is in it.
package home

import (
	"fmt"
	"os"
	"path/filepath"
)

// Variable overrides the default place. Clients strip the environment of the
// servers they start, so nothing else, such as XDG_RUNTIME_DIR, may locate it.
const Variable = "AGENTGATE_HOME"

// Dir is the absolute path of AgentGate's home.
type Dir string

// Locate returns $AGENTGATE_HOME, or ~/.agentgate. It creates nothing.
func Locate() (Dir, error) {
	dir := os.Getenv(Variable)
	if dir == "" {
		user, err := os.UserHomeDir()
		if err != nil {
			return "", fmt.Errorf("cannot locate AgentGate's home: %w; set HOME or %s", err, Variable)
		}
		dir = filepath.Join(user, ".agentgate")
	}
	dir, err := filepath.Abs(dir)
	return Dir(dir), err
}

// Create makes the folder, for its owner alone, if it does not exist.
func (d Dir) Create() error {
	if err := os.MkdirAll(string(d), 0o700); err != nil {
		return fmt.Errorf("cannot create AgentGate's home: %w", err)
	}
	return nil
}

// Join names something inside the home.
func (d Dir) Join(elem ...string) string {
	return filepath.Join(append([]string{string(d)}, elem...)...)
}

// Config is the daemon's settings file.
func (d Dir) Config() string { return d.Join("config.yaml") }

// Policy is the policy of every shim that names no other.
func (d Dir) Policy() string { return d.Join("policy.yaml") }

// Routes lists the saved remote servers.
func (d Dir) Routes() string { return d.Join("routes.json") }

// Logins is the folder of the saved routes' OAuth tokens.
func (d Dir) Logins() string { return d.Join("logins") }

// GateSocket is where relays attach.
func (d Dir) GateSocket() string { return d.Join("gate.sock") }

// ControlSocket is where agentctl connects.
func (d Dir) ControlSocket() string { return d.Join("control.sock") }

// DaemonLock is held by the one running daemon.
func (d Dir) DaemonLock() string { return d.Join("daemon.lock") }

// DaemonLog is the daemon's own diagnostic log.
func (d Dir) DaemonLog() string { return d.Join("daemon.log") }
