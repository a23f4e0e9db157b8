package paths

import "golang.org/x/sys/unix"

func hasNoLinks(string) (plain, exists bool) { return false, false }

// ignoresCase asks the volume of the nearest folder that exists.
func ignoresCase(path string) bool {
	const caseSensitive = 11 // _PC_CASE_SENSITIVE
	for len(path) <= MaxBytes {
		if sensitive, err := unix.Pathconf(path, caseSensitive); err == nil {
			return sensitive == 0
		}
		parent := Parent(path)
		if parent == path {
			break
		}
		path = parent
	}
	return true
}
