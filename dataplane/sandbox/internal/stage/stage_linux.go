package stage

import (
	"encoding/gob"
	"fmt"
	"os"
	"runtime"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// ProxyPort is the proxy's port on the loopback of a server's own network.
const ProxyPort = 17879

const (
	stageName         = "agentgate-sandbox"
	channelDescriptor = 3
	rulesetDescriptor = 4
)

// The stage answers with one of these bytes, then with the text of any error.
// The channel closes when the server's program replaces it.
const (
	stageConfined byte = iota + 1
	stageNoNetwork
	stageFailed
)

// Order is all that the stage has to do.
type Order struct {
	Path      string
	Args, Env []string
	// Isolated says that the stage is in a new network namespace, and must open the proxy's port in it.
	Isolated    bool
	HasRuleset  bool
	Filter      []unix.SockFilter
	DeathSignal syscall.Signal
}

func init() {
	if len(os.Args) == 0 || os.Args[0] != stageName {
		return
	}
	// Each limit binds one thread, and exec ends the others.
	runtime.LockOSThread()
	syscall.CloseOnExec(channelDescriptor)
	channel := os.NewFile(channelDescriptor, "keeper")
	var o Order
	if gob.NewDecoder(channel).Decode(&o) == nil {
		fmt.Fprint(channel, o.carryOut())
	}
	os.Exit(1)
}

// carryOut returns only if it fails.
func (o Order) carryOut() error {
	answer := func(status byte, control []byte) error {
		return unix.Sendmsg(channelDescriptor, []byte{status}, control, nil, unix.MSG_NOSIGNAL)
	}
	var control []byte
	if o.Isolated {
		listener, err := listenInNamespace()
		if err != nil {
			_ = answer(stageNoNetwork, nil)
			return err
		}
		control = unix.UnixRights(listener)
	}
	if err := o.confine(); err != nil {
		_ = answer(stageFailed, nil)
		return err
	}
	// This fails if the keeper died before the death signal was set.
	if err := answer(stageConfined, control); err != nil {
		return err
	}
	return syscall.Exec(o.Path, o.Args, o.Env)
}

// listenInNamespace raises the namespace's loopback and opens a port there, for
// the keeper to accept on from outside.
func listenInNamespace() (int, error) {
	listener, err := unix.Socket(unix.AF_INET, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return 0, os.NewSyscallError("socket", err)
	}
	loopback, err := unix.NewIfreq("lo")
	if err != nil {
		return 0, err
	}
	loopback.SetUint16(unix.IFF_UP)
	if err := unix.IoctlIfreq(listener, unix.SIOCSIFFLAGS, loopback); err != nil {
		return 0, fmt.Errorf("raising its loopback: %w", err)
	}
	if err := unix.Bind(listener, &unix.SockaddrInet4{Port: ProxyPort, Addr: [4]byte{127, 0, 0, 1}}); err != nil {
		return 0, os.NewSyscallError("bind", err)
	}
	return listener, os.NewSyscallError("listen", unix.Listen(listener, unix.SOMAXCONN))
}

func (o Order) confine() error {
	deafenStderr()
	// Neither a set-user-ID program nor being root brings back what is dropped next.
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return os.NewSyscallError("no_new_privs", err)
	}
	if err := dropCapabilities(); err != nil {
		return os.NewSyscallError("capset", err)
	}
	// This thread may not be the one for which the keeper set it.
	if err := unix.Prctl(unix.PR_SET_PDEATHSIG, uintptr(o.DeathSignal), 0, 0, 0); err != nil {
		return os.NewSyscallError("pdeathsig", err)
	}
	if o.HasRuleset {
		syscall.CloseOnExec(rulesetDescriptor)
		if _, _, errno := unix.Syscall(unix.SYS_LANDLOCK_RESTRICT_SELF, rulesetDescriptor, 0, 0); errno != 0 {
			return os.NewSyscallError("landlock", errno)
		}
	}
	if len(o.Filter) > 0 {
		return os.NewSyscallError("seccomp", InstallFilter(o.Filter))
	}
	return nil
}

// deafenStderr reopens a terminal for writing only. As inherited, it would also
// give the server what the user types.
func deafenStderr() {
	if _, err := unix.IoctlGetTermios(unix.Stderr, unix.TCGETS); err != nil {
		return
	}
	if terminal, err := unix.Open("/proc/self/fd/2", unix.O_WRONLY|unix.O_NOCTTY|unix.O_CLOEXEC, 0); err == nil {
		_ = unix.Dup2(terminal, unix.Stderr)
	}
}

// dropCapabilities leaves root only its say over files, which Landlock bounds:
// in a container, the project often belongs to another user.
func dropCapabilities() error {
	const overFiles = 1<<unix.CAP_CHOWN | 1<<unix.CAP_DAC_OVERRIDE | 1<<unix.CAP_FOWNER
	header := unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}
	var held, kept [2]unix.CapUserData
	if err := unix.Capget(&header, &held[0]); err != nil {
		return err
	}
	kept[0].Permitted = held[0].Permitted & overFiles
	kept[0].Effective = kept[0].Permitted
	return unix.Capset(&header, &kept[0])
}

// InstallFilter binds this thread. Older kernels would also turn off speculation
// for it, at a cost to all its work, unless told not to.
func InstallFilter(filter []unix.SockFilter) error {
	program := unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
	if _, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, unix.SECCOMP_FILTER_FLAG_SPEC_ALLOW, uintptr(unsafe.Pointer(&program))); errno != 0 {
		return errno
	}
	return nil
}
