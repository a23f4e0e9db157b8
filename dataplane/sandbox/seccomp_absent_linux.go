//go:build !amd64 && !arm64 && !riscv64

package sandbox

import "golang.org/x/sys/unix"

// On other processors the filter is not known to be sound: some make sockets
// through socketcall(2), whose arguments no filter can read.
func hasSeccomp() bool { return false }

func (kernel) filter(*plan, bool) []unix.SockFilter { return nil }
