// Package memory hands memory back after a large message. An idle Go program
// would otherwise keep it for minutes.
package memory

import (
	"runtime/debug"
	"sync"
	"time"
)

const (
	largeBytes   = 512 << 10
	releaseDelay = 2 * time.Second
)

var release = sync.OnceValue(func() *time.Timer {
	return time.AfterFunc(releaseDelay, func() {
		debug.FreeOSMemory() // the first collection only ages what pools hold
		debug.FreeOSMemory()
	})
})

// Done says that a message of this size is no longer needed. Memory is handed back
// once large ones have stopped coming.
func Done(bytes int) {
	if bytes >= largeBytes {
		release().Reset(releaseDelay)
	}
}
