// Package sandbox starts a server under limits that the kernel enforces.
package sandbox

import (
	"errors"
	"os"
	"syscall"

	"github.com/agentgate-mcp/agentgate/internal/home"
	pb "github.com/agentgate-mcp/agentgate/proto/agentgate/v1"
)

// Request describes a server to confine. It runs in this process's working
// folder, on this process's standard streams.
type Request struct {
	// Path is the absolute path of the program.
	Path        string
	Args, Env   []string
	ProjectRoot string
	Home        home.Dir
	Sandbox     *pb.Sandbox
	Attr        *syscall.SysProcAttr
	// Refused is told the host:port of each connection that the proxy refuses.
	Refused func(host string)
}

// Server is a running server, and what confines it.
type Server struct {
	Process     *os.Process
	Containment *pb.Containment
	// Notes tell the user what was withheld. Advice is for when the server fails.
	Notes  []string
	Advice string
}

// Close removes what was made for this run, once the server's tree is gone.
func (s *Server) Close() {}

// Main does not return if this process is the stage that applies a sandbox.
func Main() {}

// Start starts the server in its sandbox.
func Start(Request) (*Server, error) {
	return nil, errors.New("this build cannot apply a sandbox, so the server was not started")
}
