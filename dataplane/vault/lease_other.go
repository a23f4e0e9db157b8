//go:build !linux

package vault

import "os"

// Without leases, a writer shows only by the file's size and time.

func isOpenForWriting(*os.File) bool { return false }

func excludeOthers(*os.File) {}
