// Package cores keeps a process on one core, except while it has long work.
//
// A call passes through several goroutines in turn. On one core no hand-off has to
// wake a thread, which saves a tenth of a call's time. But long work would hold
// calls up there, so it asks for the other cores.
package cores

import (
	"runtime"
	"sync"
	"time"
)

const (
	// Work on this many bytes takes some milliseconds.
	longBytes = 2 << 20
	// Each change stops the world for a moment, so it is not undone at once.
	linger = 250 * time.Millisecond
)

var state struct {
	sync.Mutex
	narrow  *time.Timer // nil unless UseOne was called
	workers int
}

// UseOne is for a program's start. Without it, Spread does nothing.
func UseOne() {
	state.Lock()
	defer state.Unlock()
	runtime.GOMAXPROCS(1)
	state.narrow = time.AfterFunc(linger, func() {
		state.Lock()
		defer state.Unlock()
		if state.workers == 0 {
			runtime.GOMAXPROCS(1)
		}
	})
	state.narrow.Stop()
}

// Spread gives the process every core until done is called.
func Spread() (done func()) {
	state.Lock()
	defer state.Unlock()
	if state.narrow == nil {
		return func() {}
	}
	state.workers++
	runtime.GOMAXPROCS(runtime.NumCPU())
	return func() {
		state.Lock()
		defer state.Unlock()
		state.workers--
		state.narrow.Reset(linger)
	}
}

// SpreadFor is Spread, if work on so many bytes is long.
func SpreadFor(bytes int) (done func()) {
	if bytes < longBytes {
		return func() {}
	}
	return Spread()
}
