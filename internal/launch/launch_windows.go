package launch

import (
	"os"
	"syscall"

	"golang.org/x/sys/windows"
)

func systemEnvironment() []string {
	var env []string
	for _, name := range []string{"SystemRoot", "USERPROFILE", "APPDATA", "LOCALAPPDATA", "TEMP", "PATHEXT"} {
		env = append(env, name+"="+os.Getenv(name))
	}
	return env
}

// Detached makes a child outlive its starter's console and process group.
func Detached() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{CreationFlags: windows.DETACHED_PROCESS | windows.CREATE_NEW_PROCESS_GROUP}
}
