package supervisor

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/agentgate-mcp/agentgate/internal/home"
	"github.com/agentgate-mcp/agentgate/internal/launch"
	"github.com/agentgate-mcp/agentgate/internal/routes"
)

// stopLimit is how long a proxy gets to answer what it has in hand.
const stopLimit = 3 * time.Second

// process is one run of the proxy. The routes package describes what the two say to each other.
type process struct {
	cmd     *exec.Cmd
	orders  io.Writer
	exited  chan struct{} // closed once failure is set
	failure error
}

// start never fails: a proxy that cannot start is one that has exited.
func (s *Supervisor) start(address routes.Address) *process {
	p := &process{exited: make(chan struct{})}
	reports, err := p.spawn(s.Home, address, s.Environment)
	if err != nil {
		p.failure = fmt.Errorf("it cannot start: %w", err)
		close(p.exited)
		return p
	}
	go func() {
		defer close(p.exited)
		for lines := bufio.NewScanner(reports); lines.Scan(); {
			if listen, ok := strings.CutPrefix(lines.Text(), routes.ReportListening); ok {
				s.listening(p.cmd.Process.Pid, listen)
			} else if cause, ok := strings.CutPrefix(lines.Text(), routes.ReportFailed); ok {
				p.failure = errors.New(cause)
			}
		}
		_ = p.cmd.Wait()
		p.failure = cmp.Or(p.failure, fmt.Errorf("it ended (%s); see %s", p.cmd.ProcessState, s.Home.DaemonLog()))
	}()
	return p
}

func (p *process) spawn(dir home.Dir, address routes.Address, environment []string) (reports io.Reader, err error) {
	program, err := launch.Sibling("agentgate")
	if err != nil {
		return nil, err
	}
	// Refusals are in the audit log already, and would swell the daemon's.
	p.cmd = exec.Command(program, "--listen", address.Listen, "--path", address.Path, "--routes", dir.Routes(), "--log", os.DevNull, "--supervised")
	// The top of the disk is never taken for a project's root, as AgentGate's home would be.
	p.cmd.Dir = filepath.VolumeName(program) + string(filepath.Separator)
	p.cmd.Env, p.cmd.Stderr = append(launch.Environment(dir), environment...), os.Stderr
	if p.orders, err = p.cmd.StdinPipe(); err != nil {
		return nil, err
	}
	if reports, err = p.cmd.StdoutPipe(); err != nil {
		return nil, err
	}
	return reports, p.cmd.Start()
}

// stop ends the proxy. If that had ended by itself, it returns why.
func (p *process) stop() error {
	select {
	case <-p.exited:
		return p.failure
	default:
	}
	_, _ = io.WriteString(p.orders, routes.OrderStop)
	select {
	case <-p.exited:
	case <-time.After(stopLimit):
		_ = p.cmd.Process.Kill()
		<-p.exited
	}
	return nil
}
