package sandbox

import (
	"errors"
	"fmt"
	"net"
	"os"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/agentgate-mcp/agentgate/dataplane/sandbox/internal/stage"
)

// kernel is what the running kernel offers.
type kernel struct {
	// landlock is the ABI version, or zero.
	landlock int
	seccomp  bool
}

func probeKernel() kernel { return kernel{landlock: landlockABI(), seccomp: hasSeccomp()} }

// layers lists what a plan needs, but for the namespace, which has to be tried.
func (k kernel) layers(p *plan) (layers []layer) {
	seccomp := func(name string) {
		l := layer{name: name + ":seccomp"}
		if !k.seccomp {
			l.lack = "seccomp filters are not available on this kernel or processor"
		}
		layers = append(layers, l)
	}
	landlock := func(name string, abi int, linux string) {
		l := layer{name: name + ":landlock"}
		if k.landlock == 0 {
			l.lack = fmt.Sprintf("Landlock is off or absent; it needs Linux %s, with landlock in the lsm= boot setting", linux)
		} else if k.landlock < abi {
			l.lack = fmt.Sprintf("it needs Landlock ABI %d, from Linux %s, and this kernel has ABI %d", abi, linux, k.landlock)
		}
		layers = append(layers, l)
	}
	switch p.network {
	case networkOff:
		seccomp("no-network")
	case networkProxied:
		seccomp("sockets")
	}
	if p.limitsFiles {
		landlock("files", abiFiles, "5.13")
		if k.landlock > 0 && k.landlock < abiTruncate {
			landlock("truncation", abiTruncate, "6.2")
		}
	}
	if len(p.programs) > 0 {
		landlock("programs", abiFiles, "5.13")
		seccomp("memory-files")
	}
	if p.contain {
		landlock("signals", abiScopes, "6.12")
	}
	return layers
}

func (k kernel) launch(s *Server, p *plan, attr *syscall.SysProcAttr) error {
	if attr == nil {
		attr = &syscall.SysProcAttr{}
	}
	if k.landlock < abiRefer && !p.limitsFiles && len(p.programs) == 0 {
		// Any ruleset of the first ABI forbids moving a file to another folder, and this plan can do without one.
		k.landlock = 0
	}
	if p.network != networkProxied {
		return k.runStage(s, p, attr, 0)
	}
	hosts := layer{name: "hosts:namespace"}
	for _, isolated := range namespaceAttrs(*attr) {
		err := k.runStage(s, p, &isolated, stage.ProxyPort)
		if err == nil {
			return s.account(p, layer{name: hosts.name})
		}
		if !errors.Is(err, stage.ErrNoNamespace) {
			return err
		}
		hosts.lack = err.Error() + "; --allow-host needs unprivileged user namespaces, and --no-network does not"
	}
	if err := s.account(p, hosts); err != nil {
		return err
	}
	// The best that is left: TCP to the proxy's port only, though at any address.
	port, err := s.listenOnLoopback()
	if err != nil {
		return err
	}
	return k.runStage(s, p, attr, port)
}

// namespaceAttrs lists the ways to get a network namespace, best first. Root
// needs no user namespace, which would hide the owners of other users' files.
func namespaceAttrs(attr syscall.SysProcAttr) (ways []syscall.SysProcAttr) {
	uid, gid := os.Geteuid(), os.Getegid()
	attr.Cloneflags |= unix.CLONE_NEWNET
	if uid == 0 {
		ways = append(ways, attr)
	}
	attr.Cloneflags |= unix.CLONE_NEWUSER
	attr.UidMappings = []syscall.SysProcIDMap{{ContainerID: uid, HostID: uid, Size: 1}}
	attr.GidMappings = []syscall.SysProcIDMap{{ContainerID: gid, HostID: gid, Size: 1}}
	attr.AmbientCaps = []uintptr{unix.CAP_NET_ADMIN}
	return append(ways, attr)
}

// runStage starts this binary once more, to confine itself and become the server.
func (k kernel) runStage(s *Server, p *plan, attr *syscall.SysProcAttr, proxyPort int) error {
	o := stage.Order{
		Path: p.path, Args: p.args, Env: p.withProxy(proxyPort),
		Isolated: attr.Cloneflags&unix.CLONE_NEWNET != 0, DeathSignal: attr.Pdeathsig,
	}
	if k.seccomp {
		o.Filter = k.filter(p, o.Isolated)
	}
	rules, err := k.newRuleset(p, o.Isolated)
	if err != nil {
		return err
	}
	defer rules.file.Close()
	o.HasRuleset = rules.file != nil
	confined, err := stage.Spawn(attr, rules.file)
	if err != nil {
		return err
	}
	var listener *os.File
	if err = rules.fill(p, proxyPort); err == nil {
		listener, err = confined.Direct(o)
	}
	if err == nil && o.Isolated {
		defer listener.Close()
		var inside net.Listener
		inside, err = net.FileListener(listener)
		s.proxy, _ = inside.(*net.TCPListener)
	}
	if err != nil {
		confined.Abandon()
		return err
	}
	s.Process = confined.Process
	return nil
}
