//go:build !linux

package nonblock

import "io"

// Only Linux has a stable interface for raw system calls.
func newStream(of descriptor) io.ReadWriter { return of }
