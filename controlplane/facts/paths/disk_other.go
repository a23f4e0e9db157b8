//go:build !linux && !darwin

package paths

import "runtime"

func hasNoLinks(string) (plain, exists bool) { return false, false }

func ignoresCase(string) bool { return runtime.GOOS == "windows" }
