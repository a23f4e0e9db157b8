package tree

import (
	"os"
	"os/signal"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/windows"

	"github.com/agentgate-mcp/agentgate/internal/process"
)

func steersSearch(variable string) bool {
	return strings.EqualFold(variable, "PATH") || strings.EqualFold(variable, "PATHEXT")
}

// Spawn starts a keeper on the far ends of the shim's pipes. The two control
// pipes are inherited handles, named on its command line.
func Spawn(shimPath string, stdin, stdout, orders, events *os.File) (*os.Process, error) {
	args := []string{process.KeeperName}
	attr := &syscall.SysProcAttr{CreationFlags: windows.CREATE_NEW_PROCESS_GROUP | windows.CREATE_NO_WINDOW}
	for _, pipe := range []*os.File{orders, events} {
		handle := pipe.Fd()
		if err := windows.SetHandleInformation(windows.Handle(handle), windows.HANDLE_FLAG_INHERIT, windows.HANDLE_FLAG_INHERIT); err != nil {
			return nil, err
		}
		attr.AdditionalInheritedHandles = append(attr.AdditionalInheritedHandles, syscall.Handle(handle))
		args = append(args, strconv.FormatUint(uint64(handle), 10))
	}
	return os.StartProcess(shimPath, args, &os.ProcAttr{Files: []*os.File{stdin, stdout, os.Stderr}, Sys: attr})
}

// Wait returns a process's exit code.
func Wait(p *os.Process) int {
	state, err := p.Wait()
	if err != nil {
		return ExitKilled
	}
	return state.ExitCode()
}

func controlPipes() (orders, events *os.File) {
	pipe := func(position int) *os.File {
		if position >= len(os.Args) {
			return nil
		}
		handle, _ := strconv.ParseUint(os.Args[position], 10, 64)
		return os.NewFile(uintptr(handle), "control")
	}
	return pipe(1), pipe(2)
}

func stopSignals() chan os.Signal {
	stop := make(chan os.Signal, 1)
	signal.Notify(stop, os.Interrupt, syscall.SIGTERM)
	return stop
}

// prepare puts the keeper in a job, which its descendants join as they are made
// and cannot leave. The keeper holds the job's only handle, so however it ends,
// the kernel ends them all.
func prepare() error {
	job, err := windows.CreateJobObject(nil, nil)
	if err != nil {
		return err
	}
	var limits windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION
	limits.BasicLimitInformation.LimitFlags = windows.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE
	if _, err := windows.SetInformationJobObject(job, windows.JobObjectExtendedLimitInformation, uintptr(unsafe.Pointer(&limits)), uint32(unsafe.Sizeof(limits))); err != nil {
		return err
	}
	return windows.AssignProcessToJobObject(job, windows.CurrentProcess())
}

// ServerAttr gives the server a group of its own, to which a break can be sent.
func ServerAttr() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{CreationFlags: windows.CREATE_NEW_PROCESS_GROUP}
}

func startServer(path string, args, env []string) (*os.Process, error) {
	attr := ServerAttr()
	if extension := strings.ToLower(filepath.Ext(path)); extension == ".cmd" || extension == ".bat" {
		system, err := windows.GetSystemDirectory()
		if err == nil {
			attr.CmdLine, err = batchCommandLine(path, args[1:])
		}
		if err != nil {
			return nil, err
		}
		path = filepath.Join(system, "cmd.exe")
	}
	return os.StartProcess(path, args, &os.ProcAttr{
		Env:   append([]string{}, env...), // Nil would stand for the keeper's.
		Files: []*os.File{os.Stdin, os.Stdout, os.Stderr},
		Sys:   attr,
	})
}

// releaseStdio lets each side see the other close its end.
func releaseStdio() {
	os.Stdin.Close()
	os.Stdout.Close()
	os.Stderr.Close()
}

// supervise waits for the server to exit or for the order to stop. The job ends
// what is left when the keeper exits.
func supervise(server *os.Process, stop <-chan os.Signal) (code int, stopped bool) {
	exited := make(chan int, 1)
	go func() { exited <- Wait(server) }()
	select {
	case code = <-exited:
		return code, false
	case <-stop:
	}
	_ = windows.GenerateConsoleCtrlEvent(windows.CTRL_BREAK_EVENT, uint32(server.Pid))
	select {
	case code = <-exited:
		return code, true
	case <-time.After(TermGrace):
		return ExitKilled, true
	}
}
