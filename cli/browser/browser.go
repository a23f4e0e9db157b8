// Package browser shows a link in the user's web browser.
package browser

import (
	"errors"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"os/user"
	"runtime"
	"strings"
	"time"

	"github.com/agentgate-mcp/agentgate/internal/launch"
)

// An opener that is still running after this long has become the browser.
const openerPatience = 2 * time.Second

// Open starts $BROWSER, or else the system's default browser.
func Open(link string) error {
	argv, err := opener()
	if err != nil {
		return err
	}
	cmd := exec.Command(argv[0], append(argv[1:], link)...)
	cmd.SysProcAttr = launch.Detached()
	if err := cmd.Start(); err != nil {
		return err
	}
	exited := make(chan error, 1)
	go func() { exited <- cmd.Wait() }()
	select {
	case err := <-exited:
		if err != nil {
			return fmt.Errorf("%s: %w", argv[0], err)
		}
	case <-time.After(openerPatience):
	}
	return nil
}

func opener() ([]string, error) {
	switch chosen := os.Getenv("BROWSER"); {
	case chosen != "":
		return []string{chosen}, nil
	case runtime.GOOS == "darwin":
		return []string{"open"}, nil
	case runtime.GOOS == "windows":
		return []string{"rundll32", "url.dll,FileProtocolHandler"}, nil
	case os.Getenv("DISPLAY") == "" && os.Getenv("WAYLAND_DISPLAY") == "":
		return nil, errors.New("there is no display")
	default:
		return []string{"xdg-open"}, nil
	}
}

// ForwardingCommand returns the ssh command that makes a loopback link work on
// the machine that the user is sitting at. It is empty outside an SSH session.
func ForwardingCommand(link string) string {
	// The client's address and port, then the server's.
	connection := strings.Fields(os.Getenv("SSH_CONNECTION"))
	target, err := url.Parse(link)
	if len(connection) != 4 || err != nil {
		return ""
	}
	destination := connection[2]
	if me, err := user.Current(); err == nil {
		destination = me.Username + "@" + destination
	}
	if connection[3] != "22" {
		destination = "-p " + connection[3] + " " + destination
	}
	return fmt.Sprintf("ssh -N -L %s:%s %s", target.Port(), target.Host, destination)
}
