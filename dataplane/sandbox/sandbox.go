// Package sandbox starts a server under limits that the kernel enforces.
//
// Deciding and applying are apart. newPlan reads the request and the disk,
// changes nothing, and says what the server may touch. Each platform then turns
// that plan into its own terms: Landlock, seccomp and a network namespace on
// Linux, a sandbox-exec profile on macOS.
package sandbox

import (
	"crypto/rand"
	"fmt"
	"net"
	"os"
	"strings"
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
	// ControlFiles steer AgentGate, so the server should not be able to write them.
	ControlFiles []string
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

	temp  string
	proxy *net.TCPListener
}

// Start starts the server in its sandbox, or says which layer is missing.
func Start(request Request) (*Server, error) {
	return start(request, probeKernel())
}

func start(request Request, k kernel) (*Server, error) {
	folder, err := os.Getwd()
	if err != nil {
		return nil, fmt.Errorf("cannot find the server's working folder: %w", err)
	}
	p, err := newPlan(request, folder, "agentgate-"+strings.ToLower(rand.Text()[:10]))
	if err != nil {
		return nil, err
	}
	s := &Server{Containment: &pb.Containment{}, Notes: p.notes, Advice: p.advice}
	err = s.account(p, k.layers(p)...)
	if err == nil && p.limitsFiles {
		err = s.furnish(p)
	}
	if err == nil {
		err = k.launch(s, p, request.Attr)
	}
	if err != nil {
		s.Close()
		return nil, err
	}
	if p.contain {
		s.Containment.Layers = append(s.Containment.Layers, "environment")
	}
	if s.proxy != nil {
		go serveProxy(s.proxy, p.hosts, request.Refused)
	}
	return s, nil
}

// layer is one limit that a plan needs, named for what it limits and for how.
type layer struct {
	name string
	// lack says why it cannot be had here. It is empty if it can.
	lack string
}

// account records which layers are in force. A missing one is an error, unless
// the plan settles for what there is.
func (s *Server) account(p *plan, layers ...layer) error {
	var lacks []string
	for _, l := range layers {
		if l.lack == "" {
			s.Containment.Layers = append(s.Containment.Layers, l.name)
			continue
		}
		s.Containment.Missing = append(s.Containment.Missing, l.name)
		lacks = append(lacks, fmt.Sprintf("%s (%s)", l.name, l.lack))
	}
	if len(lacks) == 0 {
		return nil
	}
	missing := strings.Join(lacks, ", ")
	if !p.bestEffort {
		return fmt.Errorf("the server was not started, because its sandbox lacks %s; --no-network-best-effort starts it with the other layers", missing)
	}
	s.Notes = append(s.Notes, "warning: the server's sandbox lacks "+missing)
	return nil
}

// listenOnLoopback opens the proxy's port for a server that shares this machine's network.
func (s *Server) listenOnLoopback() (port int, err error) {
	listener, err := net.ListenTCP("tcp4", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		return 0, fmt.Errorf("cannot start the proxy for --allow-host: %w", err)
	}
	s.proxy = listener
	return listener.Addr().(*net.TCPAddr).Port, nil
}

// Close removes what was made for this run, once the server's tree is gone.
func (s *Server) Close() {
	if s.proxy != nil {
		s.proxy.Close()
	}
	if s.temp != "" {
		removeTemp(s.temp)
	}
}
