//go:build unix

package tree

import (
	"errors"
	"os"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/agentgate-mcp/agentgate/internal/process"
)

// sweepInterval is how often a tree that is being ended is listed again.
const sweepInterval = 20 * time.Millisecond

// supervise waits for the server to exit or for the order to stop, and then ends the tree.
func supervise(server *os.Process, stop <-chan os.Signal) (code int, stopped bool) {
	exited, childless := make(chan int, 1), make(chan struct{})
	go reapChildren(server.Pid, exited, childless)
	select {
	case code = <-exited:
		endTree(childless)
		return code, false
	case <-stop:
		endTree(childless)
	}
	select {
	case code = <-exited:
		return code, true
	case <-time.After(TermGrace):
		return ExitKilled, true
	}
}

// reapChildren collects the server and every adopted orphan until none is left.
func reapChildren(server int, exited chan<- int, childless chan<- struct{}) {
	for {
		var status syscall.WaitStatus
		pid, err := syscall.Wait4(-1, &status, 0, nil)
		switch {
		case errors.Is(err, syscall.EINTR):
		case err != nil:
			if adoptsOrphans {
				close(childless)
			}
			return
		case pid == server && status.Signaled():
			exited <- 128 + int(status.Signal())
			server = 0
		case pid == server:
			exited <- status.ExitStatus()
			server = 0
		}
	}
}

// endTree asks every process to end, and kills those that do not. childless is
// closed when the kernel vouches that nothing is left.
func endTree(childless <-chan struct{}) {
	// Most servers leave nothing, which is known before /proc could be read.
	select {
	case <-childless:
		return
	case <-time.After(time.Millisecond):
	}
	self := os.Getpid()
	// A suspended process must run to see TERM.
	signalTree(self, syscall.SIGTERM, syscall.SIGCONT)
	if !sweep(TermGrace, childless, func() bool { return signalTree(self) }) {
		killTree(self, childless)
	}
}

func killTree(keeper int, childless <-chan struct{}) {
	sweep(KillLimit, childless, func() bool { return signalTree(keeper, syscall.SIGKILL) })
}

// sweep repeats a pass over the tree until it is empty, and reports whether that
// came within the limit. A pass can miss a process that forks and exits, so its
// word counts only where the kernel gives none.
func sweep(limit time.Duration, childless <-chan struct{}, pass func() (found bool)) bool {
	vouched := adoptsOrphans && childless != nil
	for deadline := time.Now().Add(limit); time.Now().Before(deadline); {
		if found := pass(); !found && !vouched {
			return true
		}
		select {
		case <-childless:
			return true
		case <-time.After(sweepInterval):
		}
	}
	return false
}

// signalTree signals all that descend from the keeper or from a member of its
// session, and reports whether there were any.
func signalTree(keeper int, signals ...syscall.Signal) (found bool) {
	children := map[int][]int{}
	for _, pid := range allProcesses() {
		info, err := process.Lookup(pid)
		session, _ := unix.Getsid(pid)
		switch {
		case pid == keeper:
		case err == nil && session != keeper:
			children[info.Parent] = append(children[info.Parent], pid)
		case err == nil || keeper == os.Getpid() && isChild(pid):
			children[keeper] = append(children[keeper], pid)
		}
	}
	for queue := children[keeper]; len(queue) > 0; queue = queue[1:] {
		queue = append(queue, children[queue[0]]...)
		for _, signal := range signals {
			_ = syscall.Kill(queue[0], signal)
		}
	}
	return len(children[keeper]) > 0
}
