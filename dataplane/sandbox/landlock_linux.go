package sandbox

import (
	"errors"
	"fmt"
	"os"
	"unsafe"

	"golang.org/x/sys/unix"
)

// The Landlock ABI that first had each thing.
const (
	abiFiles       = 1
	abiRefer       = 2
	abiTruncate    = 3
	abiTCP         = 4
	abiDeviceIoctl = 5
	abiScopes      = 6
	abiUnixSockets = 9
	abiUDP         = 10
)

const (
	rightExecute = unix.LANDLOCK_ACCESS_FS_EXECUTE
	rightRefer   = unix.LANDLOCK_ACCESS_FS_REFER
	rightsRead   = unix.LANDLOCK_ACCESS_FS_READ_FILE | unix.LANDLOCK_ACCESS_FS_READ_DIR
	rightsChange = unix.LANDLOCK_ACCESS_FS_WRITE_FILE | unix.LANDLOCK_ACCESS_FS_REMOVE_DIR | unix.LANDLOCK_ACCESS_FS_REMOVE_FILE |
		unix.LANDLOCK_ACCESS_FS_MAKE_DIR | unix.LANDLOCK_ACCESS_FS_MAKE_REG | unix.LANDLOCK_ACCESS_FS_MAKE_SOCK |
		unix.LANDLOCK_ACCESS_FS_MAKE_FIFO | unix.LANDLOCK_ACCESS_FS_MAKE_SYM
	rightsWrite       = rightsRead | rightsChange | rightRefer | unix.LANDLOCK_ACCESS_FS_TRUNCATE | unix.LANDLOCK_ACCESS_FS_IOCTL_DEV
	rightsOverwrite   = unix.LANDLOCK_ACCESS_FS_WRITE_FILE | unix.LANDLOCK_ACCESS_FS_TRUNCATE
	rightsMakeDevices = unix.LANDLOCK_ACCESS_FS_MAKE_CHAR | unix.LANDLOCK_ACCESS_FS_MAKE_BLOCK
	// rightsOfFile are those that a rule on anything but a folder may hold.
	rightsOfFile = rightExecute | unix.LANDLOCK_ACCESS_FS_READ_FILE | unix.LANDLOCK_ACCESS_FS_WRITE_FILE |
		unix.LANDLOCK_ACCESS_FS_TRUNCATE | unix.LANDLOCK_ACCESS_FS_IOCTL_DEV

	ruleNetPort = 2
)

var rightsOf = [...]uint64{accessList: unix.LANDLOCK_ACCESS_FS_READ_DIR, accessRead: rightsRead, accessWrite: rightsWrite}

func landlockABI() int {
	abi, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, 0, 0, unix.LANDLOCK_CREATE_RULESET_VERSION)
	if errno != 0 {
		return 0
	}
	return int(abi)
}

// ruleset is a Landlock ruleset being built. Its file is nil without Landlock.
type ruleset struct {
	file    *os.File
	handled unix.LandlockRulesetAttr
}

// newRuleset denies what the plan limits, as far as this kernel can. A plan with
// no use for its rules gets one too, since any ruleset closes the memory and descriptors of processes outside it.
func (k kernel) newRuleset(p *plan, isolated bool) (ruleset, error) {
	var r ruleset
	if k.landlock == 0 {
		return r, nil
	}
	since := func(abi int, rights uint64) uint64 {
		if k.landlock < abi {
			return 0
		}
		return rights
	}
	r.handled.Handled_access_fs = rightsMakeDevices | since(abiRefer, rightRefer)
	if p.limitsFiles {
		r.handled.Handled_access_fs |= rightsRead | rightsChange |
			since(abiTruncate, unix.LANDLOCK_ACCESS_FS_TRUNCATE) | since(abiDeviceIoctl, unix.LANDLOCK_ACCESS_FS_IOCTL_DEV)
	}
	if len(p.programs) > 0 {
		r.handled.Handled_access_fs |= rightExecute
	}
	if p.network != networkOpen {
		// Sockets that the server's own processes listen on stay within reach.
		r.handled.Handled_access_fs |= since(abiUnixSockets, unix.LANDLOCK_ACCESS_FS_RESOLVE_UNIX)
		r.handled.Scoped |= since(abiScopes, unix.LANDLOCK_SCOPE_ABSTRACT_UNIX_SOCKET)
	}
	if p.network != networkOpen && !isolated {
		// Behind seccomp, this covers a socket that was inherited or handed in.
		r.handled.Handled_access_net = since(abiTCP, unix.LANDLOCK_ACCESS_NET_BIND_TCP|unix.LANDLOCK_ACCESS_NET_CONNECT_TCP) |
			since(abiUDP, unix.LANDLOCK_ACCESS_NET_BIND_UDP|unix.LANDLOCK_ACCESS_NET_CONNECT_SEND_UDP)
	}
	if p.contain {
		r.handled.Scoped |= since(abiScopes, unix.LANDLOCK_SCOPE_SIGNAL)
	}
	fd, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, uintptr(unsafe.Pointer(&r.handled)), unsafe.Sizeof(r.handled), 0)
	if errno != 0 {
		return r, fmt.Errorf("cannot make a Landlock ruleset: %w", errno)
	}
	r.file = os.NewFile(fd, "landlock")
	return r, nil
}

// fill adds what the plan allows.
func (r ruleset) fill(p *plan, proxyPort int) error {
	if r.file == nil {
		return nil
	}
	var errs []error
	if !p.limitsFiles {
		// Any ruleset forbids moving files between folders, unless it says otherwise.
		errs = append(errs, r.allowPath("/", rightRefer))
	}
	// The server may reopen its own stderr as /dev/stderr. For a pipe, the kernel needs and takes no rule.
	stderr := unix.LandlockPathBeneathAttr{Allowed_access: rightsOverwrite & r.handled.Handled_access_fs, Parent_fd: int32(unix.Stderr)}
	if info, err := os.Stderr.Stat(); err == nil && !info.IsDir() {
		_ = r.add(unix.LANDLOCK_RULE_PATH_BENEATH, unsafe.Pointer(&stderr))
	}
	for _, g := range p.grants {
		errs = append(errs, r.allowPath(g.path, rightsOf[g.access]))
	}
	for _, program := range p.programs {
		errs = append(errs, r.allowPath(program, rightExecute))
	}
	if proxyPort != 0 && r.handled.Handled_access_net != 0 {
		rule := struct{ rights, port uint64 }{unix.LANDLOCK_ACCESS_NET_CONNECT_TCP, uint64(proxyPort)}
		errs = append(errs, r.add(ruleNetPort, unsafe.Pointer(&rule)))
	}
	return errors.Join(errs...)
}

func (r ruleset) allowPath(path string, rights uint64) error {
	// A link in the path now was put there since the plan was made.
	fd, err := unix.Openat2(unix.AT_FDCWD, path, &unix.OpenHow{Flags: unix.O_PATH | unix.O_CLOEXEC, Resolve: unix.RESOLVE_NO_SYMLINKS})
	if errors.Is(err, unix.ENOENT) || errors.Is(err, unix.EACCES) {
		return nil
	}
	if err != nil {
		return fmt.Errorf("cannot open %s to the server: %w", path, err)
	}
	defer unix.Close(fd)
	var status unix.Stat_t
	if unix.Fstat(fd, &status) != nil || status.Mode&unix.S_IFMT != unix.S_IFDIR {
		rights &= rightsOfFile
	}
	rule := unix.LandlockPathBeneathAttr{Allowed_access: rights & r.handled.Handled_access_fs, Parent_fd: int32(fd)}
	if rule.Allowed_access == 0 {
		return nil
	}
	if err := r.add(unix.LANDLOCK_RULE_PATH_BENEATH, unsafe.Pointer(&rule)); err != nil {
		return fmt.Errorf("cannot open %s to the server: %w", path, err)
	}
	return nil
}

func (r ruleset) add(kind uintptr, rule unsafe.Pointer) error {
	if _, _, errno := unix.Syscall6(unix.SYS_LANDLOCK_ADD_RULE, r.file.Fd(), kind, uintptr(rule), 0, 0, 0); errno != 0 {
		return os.NewSyscallError("landlock_add_rule", errno)
	}
	return nil
}
