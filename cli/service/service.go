// Package service has the system start the daemon at login, and keep it running.
package service

import (
	"bytes"
	"context"
	"encoding/xml"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/agentgate-mcp/agentgate/internal/atomicfile"
	"github.com/agentgate-mcp/agentgate/internal/clients"
	"github.com/agentgate-mcp/agentgate/internal/home"
)

const (
	unit  = "agentgate.service"
	label = "io.github.agentgate-mcp.agentgated"
)

// ErrUnsupported is the answer on a system with neither systemd nor launchd.
var ErrUnsupported = errors.New("a service needs systemd or launchd; here, have 'agentctl daemon start' run at login")

// Service is the daemon's unit or agent.
type Service struct {
	// Path is the file that defines it.
	Path string

	define func(daemon string, dir home.Dir) string
	// Commands of the service manager, in the order that they are needed.
	enable, start, stop, forget [][]string
}

// For returns the user's service on a machine.
func For(machine clients.Machine) (*Service, error) {
	switch machine.OS {
	case "linux":
		systemctl := func(args ...string) []string { return append([]string{"systemctl", "--user"}, args...) }
		return &Service{
			Path: machine.Locate(clients.Config{Path: "XDG/systemd/user/" + unit})[0].String(), define: systemdUnit,
			enable: [][]string{systemctl("daemon-reload"), systemctl("enable", unit)}, start: [][]string{systemctl("restart", unit)},
			stop: [][]string{systemctl("disable", "--now", unit)}, forget: [][]string{systemctl("daemon-reload")},
		}, nil
	case "darwin":
		path, domain := filepath.Join(machine.Home, "Library", "LaunchAgents", label+".plist"), fmt.Sprintf("gui/%d", os.Getuid())
		return &Service{
			Path: path, define: launchdAgent,
			enable: [][]string{{"launchctl", "enable", domain + "/" + label}}, start: [][]string{{"launchctl", "bootstrap", domain, path}},
			stop: [][]string{{"launchctl", "bootout", domain + "/" + label}},
		}, nil
	}
	return nil, ErrUnsupported
}

// Installed is false for no service too.
func (s *Service) Installed() bool {
	if s == nil {
		return false
	}
	_, err := os.Stat(s.Path)
	return err == nil
}

// Install defines and starts the service. It calls makeWay to stop a daemon that
// something else started. On failure it leaves no service behind.
func (s *Service) Install(ctx context.Context, daemon string, dir home.Dir, makeWay func() error) error {
	if s.Installed() {
		_ = run(ctx, s.stop) // launchd reads a definition only when it loads one, and it may not be loaded
	}
	if err := errors.Join(dir.Create(), os.MkdirAll(filepath.Dir(s.Path), 0o700)); err != nil {
		return err
	}
	err := atomicfile.Write(s.Path, []byte(s.define(daemon, dir)), 0o644)
	if err == nil {
		err = run(ctx, s.enable)
	}
	if err == nil {
		err = makeWay()
	}
	if err == nil {
		err = run(ctx, s.start)
	}
	if err != nil {
		_, _ = s.Remove(ctx) // the first failure is the one to tell
		return fmt.Errorf("the service was not installed: %w", err)
	}
	return nil
}

// Remove stops and deletes the service. The manager's complaint does not keep it:
// a service that is not loaded cannot be stopped.
func (s *Service) Remove(ctx context.Context) (complaint, err error) {
	complaint = run(ctx, s.stop)
	if err := os.Remove(s.Path); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return complaint, err
	}
	return errors.Join(complaint, run(ctx, s.forget)), nil
}

func run(ctx context.Context, commands [][]string) error {
	for _, command := range commands {
		if output, err := exec.CommandContext(ctx, command[0], command[1:]...).CombinedOutput(); err != nil {
			return fmt.Errorf("%s: %w %s", strings.Join(command, " "), err, bytes.TrimSpace(output))
		}
	}
	return nil
}

func systemdUnit(daemon string, dir home.Dir) string {
	quote := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`, "%", "%%").Replace
	return fmt.Sprintf(`[Unit]
Description=AgentGate, the firewall for AI agents
StartLimitIntervalSec=0

[Service]
ExecStart="%s"
Environment="%s=%s"
StandardError=append:%s
Restart=always
RestartSec=5

[Install]
WantedBy=default.target
`, quote(daemon), home.Variable, quote(string(dir)), strings.NewReplacer("%", "%%", "\n", "").Replace(dir.DaemonLog()))
}

func launchdAgent(daemon string, dir home.Dir) string {
	escape := func(text string) string {
		var escaped strings.Builder
		_ = xml.EscapeText(&escaped, []byte(text)) // a Builder cannot fail
		return escaped.String()
	}
	return fmt.Sprintf(`<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE plist PUBLIC "-//Apple//DTD PLIST 1.0//EN" "http://www.apple.com/DTDs/PropertyList-1.0.dtd">
<plist version="1.0">
<dict>
	<key>Label</key><string>%s</string>
	<key>ProgramArguments</key><array><string>%s</string></array>
	<key>EnvironmentVariables</key><dict><key>%s</key><string>%s</string></dict>
	<key>StandardErrorPath</key><string>%s</string>
	<key>RunAtLoad</key><true/>
	<key>KeepAlive</key><true/>
</dict>
</plist>
`, label, escape(daemon), home.Variable, escape(string(dir)), escape(dir.DaemonLog()))
}
