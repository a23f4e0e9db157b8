package sandbox

import (
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

// namespacePort is the proxy's port on the loopback of a server's own network.
const namespacePort = 17879

var errNoNamespace = errors.New("no network namespace can be made")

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
	if p.network != networkProxied {
		return k.runStage(s, p, attr, 0)
	}
	hosts := layer{name: "hosts:namespace"}
	for _, isolated := range namespaceAttrs(*attr) {
		err := k.runStage(s, p, &isolated, namespacePort)
		if err == nil {
			return s.account(p, layer{name: hosts.name})
		}
		if !errors.Is(err, errNoNamespace) {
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
	o := order{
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
	stage, channel, err := spawnStage(attr, rules.file)
	if err != nil && o.Isolated {
		return fmt.Errorf("%w: %w", errNoNamespace, errors.Unwrap(err))
	}
	if err != nil {
		return fmt.Errorf("cannot start the sandbox: %w", err)
	}
	defer channel.Close()
	// The stage shares the ruleset and waits for its order, so the rules go in while it starts.
	if err = rules.fill(p, proxyPort); err == nil {
		err = s.direct(channel, o)
	}
	if err != nil {
		_ = stage.Kill()
		_, _ = stage.Wait()
		return err
	}
	s.Process = stage
	return nil
}

func spawnStage(attr *syscall.SysProcAttr, ruleset *os.File) (*os.Process, *os.File, error) {
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, nil, os.NewSyscallError("socketpair", err)
	}
	ours, theirs := os.NewFile(uintptr(pair[0]), "stage"), os.NewFile(uintptr(pair[1]), "keeper")
	defer theirs.Close()
	stage, err := os.StartProcess("/proc/self/exe", []string{stageName}, &os.ProcAttr{
		Env:   []string{"GOMAXPROCS=1"},
		Files: []*os.File{os.Stdin, os.Stdout, os.Stderr, channelDescriptor: theirs, rulesetDescriptor: ruleset},
		Sys:   attr,
	})
	if err != nil {
		ours.Close()
	}
	return stage, ours, err
}

// direct sends the order, and returns once the stage has become the server or failed to.
func (s *Server) direct(channel *os.File, o order) error {
	if err := gob.NewEncoder(channel).Encode(o); err != nil {
		return fmt.Errorf("cannot start the sandbox: %w", err)
	}
	status, listener, err := receiveStatus(channel)
	if err != nil {
		return fmt.Errorf("cannot start the sandbox: %w", err)
	}
	defer listener.Close()
	cause, err := io.ReadAll(channel)
	switch {
	case err != nil:
		return fmt.Errorf("cannot start the sandbox: %w", err)
	case status == stageNoNetwork:
		return fmt.Errorf("%w: %s", errNoNamespace, cause)
	case status != stageConfined:
		return fmt.Errorf("cannot apply the sandbox: %s", cause)
	case len(cause) > 0:
		return fmt.Errorf("cannot run %s in its sandbox: %s", o.Path, cause)
	case o.Isolated:
		s.proxy, err = net.FileListener(listener)
	}
	return err
}

func receiveStatus(channel *os.File) (status byte, listener *os.File, err error) {
	data, control := make([]byte, 1), make([]byte, unix.CmsgSpace(4))
	n, controlLength, _, _, err := unix.Recvmsg(int(channel.Fd()), data, control, unix.MSG_CMSG_CLOEXEC)
	if err == nil && n == 0 {
		err = io.ErrUnexpectedEOF
	}
	if err != nil {
		return 0, nil, err
	}
	if messages, _ := unix.ParseSocketControlMessage(control[:controlLength]); len(messages) == 1 {
		if fds, _ := unix.ParseUnixRights(&messages[0]); len(fds) == 1 {
			listener = os.NewFile(uintptr(fds[0]), "proxy")
		}
	}
	return data[0], listener, nil
}
