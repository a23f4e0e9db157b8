// Package keeper runs a server beneath a small process that outlives the shim
// just long enough to end the server and everything that it started.
//
// The keeper is the shim's own binary under another name. The shim sends it one
// [Spec] on a pipe and then holds that pipe open. The kernel closes the pipe
// however the shim ends, and that is the order to stop.
package keeper

import (
	"encoding/gob"
	"fmt"
	"os"
	"sync"
	"time"

	"github.com/agentgate-mcp/agentgate/internal/home"
	pb "github.com/agentgate-mcp/agentgate/proto/agentgate/v1"
)

const (
	// termGrace is the time between TERM and KILL. Clients wait only two seconds
	// for each step of their own shutdown.
	termGrace = 700 * time.Millisecond
	// killLimit bounds the wait for processes that KILL does not end.
	killLimit = 3 * time.Second
)

// Exit codes, as shells give them.
const (
	exitCannotRun = 126
	exitNotFound  = 127
	exitKilled    = 137
)

// Spec describes the server to start.
type Spec struct {
	Command []string
	// Env is the server's whole environment. Nil stands for this process's.
	Env []string
	// Dir is the server's working folder. Empty stands for this process's.
	Dir         string
	ProjectRoot string
	Home        home.Dir
	Sandbox     *pb.Sandbox
	// Refused is told the host:port of each connection that the sandbox's proxy refuses.
	Refused func(host string)
}

// StartError says why a server did not start.
type StartError struct {
	Reason string
	// ExitCode is 127 for a command that was not found, and otherwise 126.
	ExitCode int
}

func (e *StartError) Error() string { return e.Reason }

// event is what a keeper tells its shim. The first one answers the Spec. Events
// travel as gob, because arguments and variables need not be UTF-8.
type event struct {
	Failure     *StartError
	Containment *pb.Containment
	Notes       []string
	Refused     string
}

// Server is the shim's handle on a keeper and the server beneath it.
type Server struct {
	// Stdin and Stdout are the server's own pipes. The caller closes them.
	Stdin, Stdout *os.File

	keeper         *os.Process
	orders, events *os.File
	// listening is held while events are read, so that Wait returns after the last.
	listening sync.WaitGroup
	wait      func() int
}

// ends are the keeper's ends of the four pipes.
type ends struct{ stdin, stdout, orders, events *os.File }

// Spawn starts a keeper from the shim's binary and returns at once, so that the
// caller can find out what to run while the keeper starts.
func Spawn(shimPath string) (*Server, error) {
	s := &Server{}
	var theirs ends
	defer func() { closeAll(theirs.stdin, theirs.stdout, theirs.orders, theirs.events) }()
	var err error
	pipe := func() (r, w *os.File) {
		if err == nil {
			r, w, err = os.Pipe()
		}
		return r, w
	}
	theirs.stdin, s.Stdin = pipe()
	s.Stdout, theirs.stdout = pipe()
	theirs.orders, s.orders = pipe()
	s.events, theirs.events = pipe()
	if err == nil {
		s.keeper, err = startKeeper(shimPath, theirs)
	}
	if err != nil {
		closeAll(s.Stdin, s.Stdout, s.orders, s.events)
		return nil, fmt.Errorf("cannot start the keeper: %w", err)
	}
	s.wait = sync.OnceValue(s.reap)
	return s, nil
}

// Start starts the server, once. The containment is nil if no sandbox was asked
// for. An error is a [*StartError], and leaves no process behind.
func (s *Server) Start(spec Spec) (*pb.Containment, error) {
	if spec.Env == nil {
		spec.Env = os.Environ()
	}
	events := gob.NewDecoder(s.events)
	var answer event
	err := gob.NewEncoder(s.orders).Encode(spec)
	if err == nil {
		err = events.Decode(&answer)
	}
	if err != nil {
		answer.Failure = &StartError{"the keeper ended before it started the server: " + err.Error(), exitCannotRun}
	}
	if answer.Failure != nil {
		s.Stop()
		return nil, answer.Failure
	}
	printNotes(answer.Notes)
	s.listening.Go(func() { listen(events, spec.Refused) })
	return answer.Containment, nil
}

func listen(events *gob.Decoder, refused func(host string)) {
	for {
		var next event
		if events.Decode(&next) != nil {
			return
		}
		printNotes(next.Notes)
		if next.Refused != "" && refused != nil {
			refused(next.Refused)
		}
	}
}

func printNotes(notes []string) {
	for _, note := range notes {
		fmt.Fprintln(os.Stderr, "agentgate:", note)
	}
}

// Wait returns the server's exit code, or 128 plus the signal that ended it,
// once its whole tree is gone. Any number of callers may wait.
func (s *Server) Wait() int { return s.wait() }

func (s *Server) reap() int {
	code := waitKeeper(s.keeper)
	s.listening.Wait()
	closeAll(s.orders, s.events)
	return code
}

// Stop sends TERM to the whole tree and KILL to what outlasts a short grace, and
// returns when it is gone. It also ends a keeper that was never given a server.
func (s *Server) Stop() {
	s.orders.Close()
	// A server outside the sandbox can suspend its keeper.
	overdue := time.AfterFunc(termGrace+killLimit, func() { _ = s.keeper.Kill() })
	defer overdue.Stop()
	s.Wait()
}

func closeAll(files ...*os.File) {
	for _, file := range files {
		file.Close()
	}
}
