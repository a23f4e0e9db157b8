package process

import (
	"encoding/binary"
	"fmt"
	"strings"

	"golang.org/x/sys/unix"
)

const (
	zombie   = 5 // SZOMB
	noDevice = -1
)

// Lookup describes the process. A zombie counts as gone.
func Lookup(pid int) (Info, error) {
	proc, err := unix.SysctlKinfoProc("kern.proc.pid", pid)
	if err != nil {
		return Info{}, err
	}
	if proc.Proc.P_stat == zombie {
		return Info{}, fmt.Errorf("process %d has ended", pid)
	}
	return Info{
		PID:         pid,
		Parent:      int(proc.Eproc.Ppid),
		Started:     uint64(proc.Proc.P_starttime.Nano()),
		Name:        unix.ByteSliceToString(proc.Proc.P_comm[:]),
		HasTerminal: proc.Eproc.Tdev != noDevice,
	}, nil
}

// Args returns the process's command line, or nothing if it cannot be read.
func Args(pid int) []string {
	// The reply is a count, the program's path, padding, the arguments and the environment.
	reply, err := unix.SysctlRaw("kern.procargs2", pid)
	if err != nil || len(reply) < 4 {
		return nil
	}
	_, rest, _ := strings.Cut(string(reply[4:]), "\x00")
	words := strings.Split(strings.TrimLeft(rest, "\x00"), "\x00")
	return words[:min(len(words), int(binary.NativeEndian.Uint32(reply)))]
}
