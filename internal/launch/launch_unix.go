//go:build unix

package launch

import (
	"os"
	"syscall"
)

func systemEnvironment() []string {
	return []string{"HOME=" + os.Getenv("HOME"), "PATH=/usr/local/bin:/usr/bin:/bin"}
}

// Detached makes a child outlive its starter's terminal and process group.
func Detached() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setsid: true} }
