// Package keeper runs a server beneath a small process that outlives the shim
// just long enough to end the server and everything that it started.
//
// The keeper is the shim's own binary under another name. The shim sends it one
// order on a pipe and then holds that pipe open. The kernel closes the pipe
// however the shim ends, and that is the order to stop.
package keeper

import (
	"encoding/gob"
	"fmt"
	"os"
	"sync"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/agentgate-mcp/agentgate/dataplane/keeper/internal/tree"
	"github.com/agentgate-mcp/agentgate/dataplane/sandbox"
	"github.com/agentgate-mcp/agentgate/internal/home"
	pb "github.com/agentgate-mcp/agentgate/proto/agentgate/v1"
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
	// ControlFiles, such as the policy, earn a warning if the sandbox leaves them writable.
	ControlFiles []string
	// Refused is told the host:port of each connection that the sandbox's proxy
	// refuses, one at a time. It may block, which slows only a server that is refused.
	Refused func(host string)
}

// StartError says why a server did not start.
type StartError = tree.StartError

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

// Spawn starts a keeper from the shim's binary and returns at once, so that the
// caller can find out what to run while the keeper starts.
func Spawn(shimPath string) (*Server, error) {
	s := &Server{}
	var theirs struct{ stdin, stdout, orders, events *os.File }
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
		s.keeper, err = tree.Spawn(shimPath, theirs.stdin, theirs.stdout, theirs.orders, theirs.events)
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
	events := gob.NewDecoder(s.events)
	var answer tree.Event
	order, err := spec.order()
	if err == nil {
		// A keeper that can take no order has said why.
		_ = gob.NewEncoder(s.orders).Encode(order)
		err = events.Decode(&answer)
	}
	if err != nil {
		answer.Failure = &StartError{Reason: "the keeper did not start the server: " + err.Error(), ExitCode: tree.ExitCannotRun}
	}
	if answer.Failure != nil {
		s.Stop()
		return nil, answer.Failure
	}
	printNotes(answer.Notes)
	s.listening.Go(func() { listen(events, spec.Refused) })
	if len(order.Sandbox) == 0 {
		return nil, nil
	}
	return &pb.Containment{Layers: answer.Layers, Missing: answer.Missing}, nil
}

func (spec Spec) order() (order tree.Order, err error) {
	order = tree.Order{
		Command: spec.Command, Env: spec.Env, ControlFiles: spec.ControlFiles,
		Dir: spec.Dir, ProjectRoot: spec.ProjectRoot, Home: string(spec.Home),
	}
	if spec.Env == nil {
		order.Env = os.Environ()
	}
	if sandbox.Wanted(spec.Sandbox) {
		order.Sandbox, err = proto.Marshal(spec.Sandbox)
	}
	return order, err
}

func listen(events *gob.Decoder, refused func(host string)) {
	for {
		var next tree.Event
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
	code := tree.Wait(s.keeper)
	tree.WithinGrace(s.listening.Wait)
	closeAll(s.orders, s.events)
	return code
}

// Stop sends TERM to the whole tree and KILL to what outlasts a short grace, and
// returns when it is gone. It also ends a keeper that was never given a server.
func (s *Server) Stop() {
	s.orders.Close()
	// A server outside the sandbox can suspend its keeper.
	overdue := time.AfterFunc(tree.TermGrace+tree.KillLimit, func() { _ = s.keeper.Kill() })
	defer overdue.Stop()
	s.Wait()
}

func closeAll(files ...*os.File) {
	for _, file := range files {
		file.Close()
	}
}
