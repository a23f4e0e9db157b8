package stdio

import (
	"os"
	"time"

	"github.com/agentgate-mcp/agentgate/internal/process"
)

const parentPollInterval = 2 * time.Second

// parentExit is closed when the process that started this one has ended. Its pipes
// do not always show that: another of its children may have inherited them.
func parentExit() <-chan struct{} {
	parent, err := process.Lookup(os.Getppid())
	if err != nil {
		return nil
	}
	return background(func() {
		for !awaitExit(parent.PID) && parent.Alive() {
			time.Sleep(parentPollInterval)
		}
	})
}
