package paths

import (
	"errors"
	"strings"

	"golang.org/x/sys/unix"
)

// hasNoLinks asks the kernel about a whole cleaned path at once, in place of one
// look-up for each name. plain is false if there is a link, or no answer.
func hasNoLinks(path string) (plain, exists bool) {
	how := unix.OpenHow{Flags: unix.O_PATH | unix.O_CLOEXEC, Resolve: unix.RESOLVE_NO_SYMLINKS}
	fd, err := unix.Openat2(unix.AT_FDCWD, path, &how)
	if err != nil {
		return errors.Is(err, unix.ENOENT), false
	}
	_ = unix.Close(fd)
	return true, true
}

// ignoresCase holds for the Windows drives that WSL mounts at /mnt/c and so on.
func ignoresCase(path string) bool {
	const mounts = "/mnt/"
	if !strings.HasPrefix(path, mounts) || len(path) <= len(mounts) {
		return false
	}
	drive := path[:len(mounts)+1]
	var system unix.Statfs_t
	return Within(path, drive) && unix.Statfs(drive, &system) == nil && system.Type == unix.V9FS_MAGIC
}
