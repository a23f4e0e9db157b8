//go:build amd64 || arm64 || riscv64

package sandbox

import (
	"errors"
	"runtime"

	"golang.org/x/sys/unix"
)

// Offsets in the kernel's seccomp_data. An argument's low half comes first on
// these three processors, and each argument tested here is an int.
const (
	offsetNumber    = 0
	offsetArch      = 4
	offsetArguments = 16
	// x32Bit marks a second numbering of system calls under x86-64's name.
	x32Bit         = 0x40000000
	socketTypeMask = 0xf
)

func auditArch() uint32 {
	switch runtime.GOARCH {
	case "amd64":
		return unix.AUDIT_ARCH_X86_64
	case "arm64":
		return unix.AUDIT_ARCH_AARCH64
	}
	return unix.AUDIT_ARCH_RISCV64
}

// hasSeccomp offers the kernel a null filter, which it finds at fault only if it takes filters.
func hasSeccomp() bool {
	return errors.Is(unix.Prctl(unix.PR_SET_SECCOMP, unix.SECCOMP_MODE_FILTER, 0, 0, 0), unix.EFAULT)
}

// callRule decides a system call if all its conditions hold. The first such rule wins.
type callRule struct {
	call uint32
	// errno is zero to allow.
	errno unix.Errno
	when  []condition
}

type condition struct{ argument, mask, value uint32 }

func is(argument, value uint32) condition { return condition{argument, ^uint32(0), value} }

func ofType(socketType uint32) condition { return condition{1, socketTypeMask, socketType} }

func allow(call uint32, when ...condition) callRule { return callRule{call, 0, when} }

func deny(errno unix.Errno, calls ...uint32) (rules []callRule) {
	for _, call := range calls {
		rules = append(rules, callRule{call: call, errno: errno})
	}
	return rules
}

// filter closes what Landlock cannot. ENOSYS makes programs fall back on another way.
func (k kernel) filter(p *plan, isolated bool) []unix.SockFilter {
	// io_uring makes system calls that no filter sees.
	rules := deny(unix.ENOSYS, unix.SYS_IO_URING_SETUP, unix.SYS_IO_URING_ENTER, unix.SYS_IO_URING_REGISTER)
	rules = append(rules, callRule{unix.SYS_IOCTL, unix.EPERM, []condition{is(1, unix.TIOCSTI)}})
	if k.landlock == 0 {
		rules = append(rules, deny(unix.EPERM, unix.SYS_PTRACE, unix.SYS_PROCESS_VM_READV, unix.SYS_PROCESS_VM_WRITEV, unix.SYS_PIDFD_GETFD, unix.SYS_SETNS)...)
	}
	if p.network != networkOpen {
		rules = append(rules, k.socketRules(p, isolated)...)
	}
	if len(p.programs) > 0 {
		// A memory file has no path for Landlock to judge.
		rules = append(rules, allow(unix.SYS_MEMFD_CREATE, condition{1, unix.MFD_NOEXEC_SEAL, unix.MFD_NOEXEC_SEAL}))
		rules = append(rules, deny(unix.ENOSYS, unix.SYS_MEMFD_CREATE)...)
	}
	if p.contain {
		// Lowering another process's limits is as good as a signal.
		rules = append(rules, allow(unix.SYS_PRLIMIT64, is(0, 0)))
		// The user's keyring and System V objects are shared without any path.
		rules = append(rules, deny(unix.EPERM, unix.SYS_PRLIMIT64, unix.SYS_KEYCTL, unix.SYS_ADD_KEY, unix.SYS_REQUEST_KEY,
			unix.SYS_SHMGET, unix.SYS_SHMAT, unix.SYS_SHMCTL, unix.SYS_MSGGET, unix.SYS_MSGSND, unix.SYS_MSGRCV, unix.SYS_MSGCTL,
			unix.SYS_SEMGET, unix.SYS_SEMOP, unix.SYS_SEMTIMEDOP, unix.SYS_SEMCTL)...)
	}
	return assemble(rules)
}

func (k kernel) socketRules(p *plan, isolated bool) []callRule {
	local := is(0, unix.AF_UNIX)
	rules := []callRule{
		// Runtimes list interfaces at start. Changing one takes a capability.
		allow(unix.SYS_SOCKET, is(0, unix.AF_NETLINK), is(2, unix.NETLINK_ROUTE)),
		// Node's child processes and Python's event loop live on these. Unlike a
		// pair of datagram sockets, they can never be pointed elsewhere.
		allow(unix.SYS_SOCKETPAIR, local, ofType(unix.SOCK_STREAM)),
		allow(unix.SYS_SOCKETPAIR, local, ofType(unix.SOCK_SEQPACKET)),
	}
	if k.landlock >= abiUnixSockets {
		rules = append(rules, allow(unix.SYS_SOCKET, local), allow(unix.SYS_SOCKETPAIR, local))
	}
	if !isolated && p.network == networkProxied {
		// Landlock judges bind and connect. TCP Fast Open connects without either, and listen binds by itself.
		for _, send := range [][2]uint32{{unix.SYS_SENDTO, 3}, {unix.SYS_SENDMSG, 2}, {unix.SYS_SENDMMSG, 3}} {
			rules = append(rules, callRule{send[0], unix.EOPNOTSUPP, []condition{{send[1], unix.MSG_FASTOPEN, unix.MSG_FASTOPEN}}})
		}
		rules = append(rules, deny(unix.EACCES, unix.SYS_LISTEN)...)
	}
	for _, family := range []condition{is(0, unix.AF_INET), is(0, unix.AF_INET6)} {
		if isolated {
			rules = append(rules, allow(unix.SYS_SOCKET, family))
		} else if p.network == networkProxied {
			rules = append(rules,
				allow(unix.SYS_SOCKET, family, ofType(unix.SOCK_STREAM), is(2, 0)),
				allow(unix.SYS_SOCKET, family, ofType(unix.SOCK_STREAM), is(2, unix.IPPROTO_TCP)))
		}
	}
	return append(rules, deny(unix.EACCES, unix.SYS_SOCKET, unix.SYS_SOCKETPAIR)...)
}

// assemble turns rules into a BPF program that allows every other call. The
// kernel remembers the calls that no argument decides, so they cost nothing.
func assemble(rules []callRule) []unix.SockFilter {
	load := func(offset uint32) unix.SockFilter {
		return unix.SockFilter{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, K: offset}
	}
	answer := func(action uint32) unix.SockFilter { return unix.SockFilter{Code: unix.BPF_RET, K: action} }
	skipUnless := func(value uint32, count int) unix.SockFilter {
		return unix.SockFilter{Code: unix.BPF_JMP | unix.BPF_JEQ, K: value, Jf: uint8(count)}
	}
	// Another architecture's calls have other numbers, and would pass every rule.
	unknown := answer(unix.SECCOMP_RET_ERRNO | uint32(unix.ENOSYS))
	program := []unix.SockFilter{
		load(offsetArch),
		{Code: unix.BPF_JMP | unix.BPF_JEQ, K: auditArch(), Jt: 1},
		answer(unix.SECCOMP_RET_KILL_PROCESS),
		load(offsetNumber),
		{Code: unix.BPF_JMP | unix.BPF_JGE, K: x32Bit, Jf: 1},
		unknown,
	}
	const perCondition = 3
	for _, rule := range rules {
		rest := perCondition*len(rule.when) + 1
		program = append(program, load(offsetNumber), skipUnless(rule.call, rest))
		for _, c := range rule.when {
			rest -= perCondition
			program = append(program, load(offsetArguments+8*c.argument), unix.SockFilter{Code: unix.BPF_ALU | unix.BPF_AND, K: c.mask}, skipUnless(c.value, rest))
		}
		if rule.errno == 0 {
			program = append(program, answer(unix.SECCOMP_RET_ALLOW))
		} else {
			program = append(program, answer(unix.SECCOMP_RET_ERRNO|uint32(rule.errno)))
		}
	}
	return append(program, answer(unix.SECCOMP_RET_ALLOW))
}
