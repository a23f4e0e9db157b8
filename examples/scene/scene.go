// Package scene is what the examples share: a scratch home, a client, and mock
// servers that touch no network. An example is a story with checks; the first
// check that fails ends it with exit code 1.
package scene

import (
	"context"
	"encoding/json/v2"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/agentgate-mcp/agentgate/internal/home"
	"github.com/agentgate-mcp/agentgate/internal/lockfile"
	pb "github.com/agentgate-mcp/agentgate/proto/agentgate/v1"
)

const timeLimit = 2 * time.Minute

// Scene is a user's machine in a temporary folder, under the default policy.
type Scene struct {
	// Project is where the servers run.
	Project string

	ctx     context.Context
	bin     string
	root    string
	home    home.Dir
	daemon  *os.Process
	servers []*Server
	steps   int
}

// Play is an example's main function.
func Play(story func(*Scene)) {
	bin := flag.String("bin", "bin", "the `folder` of AgentGate's programs")
	serve := flag.String("serve", "", "be the mock server that this `file` describes")
	flag.Parse()
	if *serve != "" {
		runServer(*serve)
		return
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	ctx, cancel := context.WithTimeout(ctx, timeLimit)
	defer cancel()
	s := &Scene{ctx: ctx}
	s.setUp(*bin)
	story(s)
	s.cleanUp()
	fmt.Println("\nAll checks passed.")
}

func (s *Scene) setUp(bin string) {
	var err error
	s.bin, err = filepath.Abs(bin)
	s.must(err)
	s.root, err = os.MkdirTemp("", "agentgate-example-")
	s.must(err)
	s.home, s.Project = home.Dir(filepath.Join(s.root, ".agentgate")), filepath.Join(s.root, "project")
	s.must(os.Mkdir(s.Project, 0o700))
	s.agentctl("daemon", "start")
	s.daemon, err = os.FindProcess(int(query[pb.GetStatusResponse](s, "status")[0].GetPid()))
	s.must(err)
}

func (s *Scene) cleanUp() {
	for _, server := range s.servers {
		server.disconnect()
	}
	if s.daemon != nil {
		if s.daemon.Signal(syscall.SIGTERM) != nil {
			_ = s.daemon.Kill()
		}
		if lock, err := lockfile.Wait(s.home.DaemonLock()); err == nil { // free once it has exited
			_ = lock.Close()
		}
	}
	_ = os.RemoveAll(s.root)
}

// Step prints a numbered heading.
func (s *Scene) Step(heading string) {
	s.steps++
	fmt.Printf("\n%d. %s\n", s.steps, heading)
}

// Check prints a claim that holds, or ends the example.
func (s *Scene) Check(holds bool, claim string) {
	if !holds {
		s.must(fmt.Errorf("it is not true that %s", claim))
	}
	show("ok: " + claim)
}

func (s *Scene) must(err error) {
	if err != nil {
		fmt.Fprintln(os.Stderr, "FAILED:", err)
		s.cleanUp()
		os.Exit(1)
	}
}

func show(text string) {
	for line := range strings.Lines(text) {
		fmt.Println("   " + strings.TrimSuffix(line, "\n"))
	}
}

func (s *Scene) command(program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(s.ctx, filepath.Join(s.bin, program), args...)
	cmd.Dir, cmd.Stderr = s.Project, os.Stderr
	cmd.Env = []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + s.root, "USERPROFILE=" + s.root, home.Variable + "=" + string(s.home),
		"AGENTGATE_UI_LISTEN=127.0.0.1:0", "AGENTGATE_APPROVALS_NOTIFY=false",
	}
	return cmd
}

func (s *Scene) agentctl(args ...string) string {
	output, err := s.command("agentctl", args...).Output()
	if err != nil {
		s.must(fmt.Errorf("agentctl %s: %w\n%s", strings.Join(args, " "), err, output))
	}
	return string(output)
}

// Agentctl shows a command that has to succeed, and returns its output.
func (s *Scene) Agentctl(args ...string) string {
	show("$ agentctl " + strings.Join(args, " "))
	output := s.agentctl(args...)
	show(output)
	return output
}

func query[T any](s *Scene, args ...string) (objects []*T) {
	for line := range strings.Lines(s.agentctl(append(args, "--json")...)) {
		object := new(T)
		s.must(json.Unmarshal([]byte(line), object))
		objects = append(objects, object)
	}
	return objects
}

// Records is the audit log.
func (s *Scene) Records() []*pb.Record { return query[pb.Record](s, "log") }

// Alerts is what agentctl status asks a person to look at.
func (s *Scene) Alerts() []*pb.Alert { return query[pb.GetStatusResponse](s, "status")[0].GetAlerts() }

// Stored searches every byte in AgentGate's home for the text.
func (s *Scene) Stored(text string) (found bool) {
	s.must(filepath.WalkDir(string(s.home), func(path string, entry os.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		content, err := os.ReadFile(path)
		found = found || strings.Contains(string(content), text)
		if os.IsNotExist(err) { // a temporary file of the running daemon
			return nil
		}
		return err
	}))
	return found
}
