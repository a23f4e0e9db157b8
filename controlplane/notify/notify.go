// Package notify shows a notification on the user's desktop.
package notify

import (
	"context"
	"fmt"
	"html"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"time"

	"github.com/agentgate-mcp/agentgate/internal/termtext"
)

const (
	timeout = 3 * time.Second
	// MaxRunes is where a notification's text is cut.
	MaxRunes = 240
)

// The text reaches both scripts as data, never as source.
const (
	appleScript = `on run argv
display notification (item 2 of argv) with title (item 1 of argv)
end run`
	toastScript = `$null = [Windows.UI.Notifications.ToastNotificationManager, Windows.UI.Notifications, ContentType = WindowsRuntime]
$toast = [Windows.UI.Notifications.ToastNotificationManager]::GetTemplateContent('ToastText02')
$lines = $toast.GetElementsByTagName('text')
$lines.Item(0).InnerText = $env:NOTICE_TITLE
$lines.Item(1).InnerText = $env:NOTICE_TEXT
$sender = '{1AC14E77-02E7-4E5D-B744-2EB1AE5198B7}\WindowsPowerShell\v1.0\powershell.exe'
[Windows.UI.Notifications.ToastNotificationManager]::CreateToastNotifier($sender).Show($toast)`
)

// Show runs program with the title and the text, or the desktop's own notifier
// if program is empty. The title is ours; the text may come from an agent.
func Show(ctx context.Context, program, title, text string) error {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	cmd := command(ctx, runtime.GOOS, program, title, fmt.Sprintf("%.*s", MaxRunes, termtext.Line(text)))
	if err := cmd.Run(); err != nil {
		return fmt.Errorf("%s: %w", cmd.Args[0], err)
	}
	return nil
}

func command(ctx context.Context, system, program, title, text string) *exec.Cmd {
	switch {
	case program != "":
		return exec.CommandContext(ctx, program, title, text)
	case system == "darwin":
		return exec.CommandContext(ctx, "/usr/bin/osascript", "-e", appleScript, "--", title, text)
	case system == "windows":
		cmd := exec.CommandContext(ctx, os.Getenv("SystemRoot")+`\System32\WindowsPowerShell\v1.0\powershell.exe`, "-NoProfile", "-Command", toastScript)
		cmd.Env = append(os.Environ(), "NOTICE_TITLE="+title, "NOTICE_TEXT="+text)
		return cmd
	}
	// The body is markup, in which notify-send also expands backslash escapes.
	body := strings.ReplaceAll(html.EscapeString(text), `\`, `\\`)
	cmd := exec.CommandContext(ctx, "notify-send", "--app-name=AgentGate", "--", title, body)
	// A daemon that a shim started has no desktop variables; the later of two wins.
	cmd.Env = append([]string{fmt.Sprintf("DBUS_SESSION_BUS_ADDRESS=unix:path=/run/user/%d/bus", os.Getuid())}, os.Environ()...)
	return cmd
}
