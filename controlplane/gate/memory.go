package gate

import (
	"runtime/debug"
	"sync"
	"time"
)

const (
	largeMessageBytes = 4 << 20
	trimDelay         = 2 * time.Second
)

// memoryTrimmer hands memory back after a large message. An idle Go program
// would otherwise keep it for minutes.
type memoryTrimmer struct {
	mu    sync.Mutex
	timer *time.Timer
}

func (m *memoryTrimmer) saw(bytes int) {
	if bytes < largeMessageBytes {
		return
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.timer != nil {
		m.timer.Stop()
	}
	m.timer = time.AfterFunc(trimDelay, func() {
		debug.FreeOSMemory() // the first collection only ages what pools hold
		debug.FreeOSMemory()
	})
}
