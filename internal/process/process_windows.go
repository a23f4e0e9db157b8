package process

import (
	"fmt"
	"path/filepath"
	"unsafe"

	"golang.org/x/sys/windows"
)

// Lookup describes the process. Windows does not say whether another process has
// a console, so it is taken to have one.
func Lookup(pid int) (Info, error) {
	handle, err := windows.OpenProcess(windows.PROCESS_QUERY_LIMITED_INFORMATION, false, uint32(pid))
	if err != nil {
		return Info{}, err
	}
	defer windows.CloseHandle(handle)
	var created, exited, kernel, user windows.Filetime
	if err := windows.GetProcessTimes(handle, &created, &exited, &kernel, &user); err != nil {
		return Info{}, err
	}
	var basic windows.PROCESS_BASIC_INFORMATION
	if err := windows.NtQueryInformationProcess(handle, windows.ProcessBasicInformation, unsafe.Pointer(&basic), uint32(unsafe.Sizeof(basic)), nil); err != nil {
		return Info{}, err
	}
	if basic.ExitStatus != windows.STATUS_PENDING {
		return Info{}, fmt.Errorf("process %d has ended", pid)
	}
	image, size := make([]uint16, windows.MAX_LONG_PATH), uint32(windows.MAX_LONG_PATH)
	if err := windows.QueryFullProcessImageName(handle, 0, &image[0], &size); err != nil {
		return Info{}, err
	}
	return Info{
		PID:         pid,
		Parent:      int(basic.InheritedFromUniqueProcessId),
		Started:     uint64(created.Nanoseconds()),
		Name:        filepath.Base(windows.UTF16ToString(image)),
		HasTerminal: true,
	}, nil
}

// Args returns the process's command line, or nothing if it cannot be read.
func Args(pid int) []string {
	handle, err := windows.OpenProcess(windows.PROCESS_QUERY_LIMITED_INFORMATION, false, uint32(pid))
	if err != nil {
		return nil
	}
	defer windows.CloseHandle(handle)
	var reply struct {
		line windows.NTUnicodeString
		_    [1 << 15]uint16
	}
	if windows.NtQueryInformationProcess(handle, windows.ProcessCommandLineInformation, unsafe.Pointer(&reply), uint32(unsafe.Sizeof(reply)), nil) != nil {
		return nil
	}
	args, _ := windows.DecomposeCommandLine(reply.line.String())
	return args
}
