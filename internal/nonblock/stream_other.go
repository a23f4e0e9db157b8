//go:build !linux

package nonblock

import "io"

// Only Linux has a stable interface for raw system calls.
func newStream(any) io.ReadWriter { return nil }
