package audit

import (
	"os"

	"golang.org/x/sys/unix"
)

// syncData leaves out the file's times, and so the file system's journal.
func syncData(file *os.File) error {
	return os.NewSyscallError("fdatasync", unix.Fdatasync(int(file.Fd())))
}
