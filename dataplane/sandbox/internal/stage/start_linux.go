package stage

import (
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

// ErrNoNamespace says that the kernel gave no usable network namespace.
var ErrNoNamespace = errors.New("no network namespace can be made")

// Stage is a started stage that waits for its order.
type Stage struct {
	Process *os.Process
	channel *os.File
}

// Spawn starts this binary as a stage. It shares the Landlock ruleset, if there
// is one, so rules can go in while it starts.
func Spawn(attr *syscall.SysProcAttr, ruleset *os.File) (*Stage, error) {
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, fmt.Errorf("cannot start the sandbox: %w", err)
	}
	ours, theirs := os.NewFile(uintptr(pair[0]), "stage"), os.NewFile(uintptr(pair[1]), "keeper")
	defer theirs.Close()
	process, err := os.StartProcess("/proc/self/exe", []string{stageName}, &os.ProcAttr{
		Env:   []string{"GOMAXPROCS=1"},
		Files: []*os.File{os.Stdin, os.Stdout, os.Stderr, channelDescriptor: theirs, rulesetDescriptor: ruleset},
		Sys:   attr,
	})
	if err == nil {
		return &Stage{process, ours}, nil
	}
	ours.Close()
	if attr.Cloneflags&unix.CLONE_NEWNET != 0 {
		return nil, fmt.Errorf("%w: %w", ErrNoNamespace, errors.Unwrap(err))
	}
	return nil, fmt.Errorf("cannot start the sandbox: %w", err)
}

// Abandon ends a stage that has not become the server.
func (s *Stage) Abandon() {
	s.channel.Close()
	_ = s.Process.Kill()
	_, _ = s.Process.Wait()
}

// Direct sends the order, and returns once the stage has become the server or
// failed to. If the order is Isolated, the result listens on ProxyPort inside.
func (s *Stage) Direct(o Order) (listener *os.File, err error) {
	defer s.channel.Close()
	var status byte
	var cause []byte
	if err = gob.NewEncoder(s.channel).Encode(o); err == nil {
		status, listener, err = receiveStatus(s.channel)
	}
	if err == nil {
		cause, err = io.ReadAll(s.channel)
	}
	switch {
	case err != nil:
		err = fmt.Errorf("cannot start the sandbox: %w", err)
	case status == stageNoNetwork:
		err = fmt.Errorf("%w: %s", ErrNoNamespace, cause)
	case status != stageConfined:
		err = fmt.Errorf("cannot apply the sandbox: %s", cause)
	case len(cause) > 0:
		err = fmt.Errorf("cannot run %s in its sandbox: %s", o.Path, cause)
	default:
		return listener, nil
	}
	listener.Close()
	return nil, err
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
