//go:build !linux

package sandbox

import (
	"fmt"
	"os"
	"runtime"
	"syscall"
)

const sandboxExec = "/usr/bin/sandbox-exec"

// kernel is what this system offers: Seatbelt on macOS, and nothing elsewhere.
type kernel struct{ lack string }

func probeKernel() kernel {
	if runtime.GOOS != "darwin" {
		return kernel{"AgentGate has no sandbox on " + runtime.GOOS + "; run the server under WSL 2 or in a container"}
	}
	if !isFile(sandboxExec) {
		return kernel{sandboxExec + " is missing"}
	}
	return kernel{}
}

func (k kernel) layers(p *plan) (layers []layer) {
	add := func(needed bool, name string) {
		if needed {
			layers = append(layers, layer{name + ":seatbelt", k.lack})
		}
	}
	add(p.network == networkOff, "no-network")
	add(p.network == networkProxied, "hosts")
	add(p.limitsFiles, "files")
	add(len(p.programs) > 0, "programs")
	add(p.contain, "signals")
	return layers
}

func (k kernel) launch(s *Server, p *plan, attr *syscall.SysProcAttr) (err error) {
	var port int
	if p.network == networkProxied {
		if port, err = s.listenOnLoopback(); err != nil {
			return err
		}
	}
	path, args := p.path, p.args
	if k.lack == "" {
		path, args = sandboxExec, append([]string{sandboxExec, "-p", profile(p, port), p.path}, p.args[1:]...)
	}
	s.Process, err = os.StartProcess(path, args, &os.ProcAttr{Env: p.withProxy(port), Files: []*os.File{os.Stdin, os.Stdout, os.Stderr}, Sys: attr})
	if err != nil {
		return fmt.Errorf("cannot start the sandbox: %w", err)
	}
	return nil
}
