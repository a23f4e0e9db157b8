package stdio

import (
	"os"

	"golang.org/x/sys/unix"
)

// widenPipes lets large messages through in fewer turns. A user has only so much
// memory for pipes, so it is done once such a message has come, and may fail.
func widenPipes(pipes ...*os.File) {
	for _, pipe := range pipes {
		if raw, err := pipe.SyscallConn(); err == nil {
			_ = raw.Control(func(fd uintptr) { _, _ = unix.FcntlInt(fd, unix.F_SETPIPE_SZ, 4*pipeBytes) })
		}
	}
}
