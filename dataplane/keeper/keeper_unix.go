//go:build unix

package keeper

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

// startKeeper gives the keeper a session of its own. No signal to the client's
// process group reaches it there, and the session marks the tree if it is killed.
func startKeeper(shimPath string, theirs ends) (*os.Process, error) {
	return os.StartProcess(shimPath, []string{process.KeeperName}, &os.ProcAttr{
		Env:   keeperEnv,
		Files: []*os.File{theirs.stdin, theirs.stdout, os.Stderr, ordersDescriptor: theirs.orders, eventsDescriptor: theirs.events},
		Sys:   &syscall.SysProcAttr{Setsid: true},
	})
}

func waitKeeper(keeper *os.Process) int {
	state, err := keeper.Wait()
	if err == nil && state.Exited() {
		return state.ExitCode()
	}
	killTree(keeper.Pid, nil)
	return exitKilled
}

func controlPipes() (orders, events *os.File) {
	return os.NewFile(ordersDescriptor, "orders"), os.NewFile(eventsDescriptor, "events")
}

// stopSignals catches signals and ignores none, since a server would inherit that.
func stopSignals() chan os.Signal {
	stop := make(chan os.Signal, 1)
	signal.Notify(stop, syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP)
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
	return os.StartProcess(path, args, &os.ProcAttr{
		Env:   append([]string{}, env...), // Nil would stand for the keeper's.
		Files: []*os.File{os.Stdin, os.Stdout, os.Stderr},
		Sys:   serverAttr(),
	})
}

// releaseStdio lets each side see the other close its end.
func releaseStdio() {
	null, err := os.OpenFile(os.DevNull, os.O_RDWR, 0)
	if err != nil {
		closeAll(os.Stdin, os.Stdout, os.Stderr)
		return
	}
	defer null.Close()
	for fd := range syscall.Stderr + 1 {
		_ = unix.Dup2(int(null.Fd()), fd)
	}
}
