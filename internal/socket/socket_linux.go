package socket

import (
	"fmt"
	"os"

	"golang.org/x/sys/unix"
)

func credentials(fd uintptr) (pid, uid int, err error) {
	cred, err := unix.GetsockoptUcred(int(fd), unix.SOL_SOCKET, unix.SO_PEERCRED)
	if err != nil {
		return 0, 0, err
	}
	return int(cred.Pid), int(cred.Uid), nil
}

func aliasFolder(path string) (alias string, release func(), err error) {
	folder, err := os.Open(path)
	if err != nil {
		return "", nil, err
	}
	return fmt.Sprintf("/proc/self/fd/%d", folder.Fd()), func() { _ = folder.Close() }, nil
}
