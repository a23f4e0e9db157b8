// Package tree is the keeper process: it starts a server, and ends the server's
// whole tree.
//
// It runs from init and imports little. Go initialises a package as soon as its
// imports are ready, so a keeper starts its server before most of the shim's
// packages, gRPC and net/http among them, would be initialised.
package tree

import "time"

const (
	// TermGrace is the time between TERM and KILL. Clients wait only two seconds
	// for each step of their own shutdown.
	TermGrace = 700 * time.Millisecond
	// KillLimit bounds the wait for processes that KILL does not end.
	KillLimit = 3 * time.Second
)

// Exit codes, as shells give them.
const (
	ExitCannotRun = 126
	ExitNotFound  = 127
	ExitKilled    = 137
)

// Order is the one message from a shim to its keeper. Messages travel as gob,
// because arguments and variables need not be UTF-8.
type Order struct {
	Command, Env, ControlFiles []string
	Dir, ProjectRoot, Home     string
	// Sandbox is an encoded pb.Sandbox, or empty if none is wanted.
	Sandbox []byte
}

// Event is what a keeper tells its shim. The first one answers the Order.
type Event struct {
	Failure         *StartError
	Layers, Missing []string
	Notes           []string
	Refused         string
}

// StartError says why a server did not start.
type StartError struct {
	Reason string
	// ExitCode is 127 for a command that was not found, and otherwise 126.
	ExitCode int
}

func (e *StartError) Error() string { return e.Reason }
