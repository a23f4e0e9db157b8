// Package process asks the kernel who a process is and where it came from.
package process

import (
	"fmt"
	"iter"
)

// KeeperName is the keeper's argv[0]. The keeper adopts every orphan of the
// server that it starts, so on Linux a wrapped server cannot fork its way out
// from under that name.
const KeeperName = "agentgate-keeper"

// Info describes a live process.
type Info struct {
	PID, Parent int
	// Started tells apart two processes that had the same PID. Its unit is the platform's.
	Started uint64
	// Name is the short name of its program.
	Name string
	// HasTerminal reports whether it has a controlling terminal.
	HasTerminal bool
}

// ID names the process, and no later one that reuses its PID.
func (i Info) ID() string { return fmt.Sprintf("%d-%d", i.PID, i.Started) }

// Alive reports whether the process still runs.
func (i Info) Alive() bool {
	now, err := Lookup(i.PID)
	return err == nil && now.Started == i.Started
}

// Lineage yields the process and then its ancestors, as far as they can be seen.
func Lineage(pid int) iter.Seq[Info] {
	return func(yield func(Info) bool) {
		info, err := Lookup(pid)
		for err == nil && yield(info) && info.Parent > 0 && info.Parent != info.PID {
			child := info
			// A parent younger than its child is a stranger that got the dead parent's PID.
			if info, err = Lookup(child.Parent); info.Started > child.Started {
				return
			}
		}
	}
}

// UnderKeeper reports whether the process is a wrapped server or descends from one.
func UnderKeeper(pid int) bool {
	for ancestor := range Lineage(pid) {
		if args := Args(ancestor.PID); len(args) > 0 && args[0] == KeeperName {
			return true
		}
	}
	return false
}
