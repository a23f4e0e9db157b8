//go:build unix

package tree

import (
	"os"
	"os/signal"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/agentgate-mcp/agentgate/internal/process"
)

const (
	ordersDescriptor = 3
	eventsDescriptor = 4
)

// keeperEnv has none of the server's variables, which could steer Go's runtime.
// Its PATH is searched for a server that has none, as execvp would.
var keeperEnv = []string{"GOMAXPROCS=1", "PATH=/usr/local/bin:/usr/bin:/bin"}

func steersSearch(variable string) bool { return variable == "PATH" }

// Spawn starts a keeper on the far ends of the shim's pipes, in a session of its
// own. No signal to the client's process group reaches it there, and the session
// marks the tree if the keeper is killed.
func Spawn(shimPath string, stdin, stdout, orders, events *os.File) (*os.Process, error) {
	pid, err := syscall.ForkExec(shimPath, []string{process.KeeperName}, &syscall.ProcAttr{
		Env:   keeperEnv,
		Files: []uintptr{stdin.Fd(), stdout.Fd(), uintptr(syscall.Stderr), ordersDescriptor: orders.Fd(), eventsDescriptor: events.Fd()},
		Sys:   &syscall.SysProcAttr{Setsid: true},
	})
	if err != nil {
		return nil, err
	}
	// Package os tries out pidfds on first use, which can now overlap the keeper's start.
	return os.FindProcess(pid)
}

// Wait returns a keeper's exit code. If it was killed, Wait ends what it left.
func Wait(keeper *os.Process) int {
	state, err := keeper.Wait()
	if err == nil && state.Exited() {
		return state.ExitCode()
	}
	killTree(keeper.Pid, nil)
	return ExitKilled
}

func controlPipes() (orders, events *os.File) {
	return os.NewFile(ordersDescriptor, "orders"), os.NewFile(eventsDescriptor, "events")
}

// stopSignals catches signals and ignores none, since a server would inherit that.
func stopSignals() chan os.Signal {
	stop := make(chan os.Signal, 1)
	signal.Notify(stop, syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP, syscall.SIGQUIT)
	return stop
}

func prepare() error {
	open, err := os.ReadDir(descriptorFolder)
	if err != nil {
		return err
	}
	// Besides the two pipes, these are whatever the client leaked to the shim.
	for _, entry := range open {
		if fd, _ := strconv.Atoi(entry.Name()); fd > syscall.Stderr {
			syscall.CloseOnExec(fd)
		}
	}
	return prepareKernel()
}

func startServer(path string, args, env []string) (*os.Process, error) {
	pid, err := syscall.ForkExec(path, args, &syscall.ProcAttr{Env: env, Files: []uintptr{0, 1, 2}, Sys: ServerAttr()})
	return &os.Process{Pid: pid}, err
}

// releaseStdio lets each side see the other close its end.
func releaseStdio() {
	null, err := os.OpenFile(os.DevNull, os.O_RDWR, 0)
	if err != nil {
		os.Stdin.Close()
		os.Stdout.Close()
		return
	}
	defer null.Close()
	for fd := range syscall.Stderr + 1 {
		_ = unix.Dup2(int(null.Fd()), fd)
	}
}
