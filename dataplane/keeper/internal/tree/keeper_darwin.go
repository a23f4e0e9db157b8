package tree

import (
	"syscall"

	"golang.org/x/sys/unix"
)

const (
	descriptorFolder = "/dev/fd"
	// Orphans go to launchd, so one is found only while it stays in the keeper's session.
	adoptsOrphans = false
)

func prepareKernel() error { return nil }

// ServerAttr keeps the keeper out of a signal that the server sends to its own group.
func ServerAttr() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setpgid: true} }

func allProcesses() (pids []int) {
	all, _ := unix.SysctlKinfoProcSlice("kern.proc.all")
	for i := range all {
		if pid := int(all[i].Proc.P_pid); pid > 0 {
			pids = append(pids, pid)
		}
	}
	return pids
}

func isChild(int) bool { return false }
