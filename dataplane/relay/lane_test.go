package relay

import (
	"sync/atomic"
	"testing"
	"testing/synctest"
)

func TestAReaderWaitsWhileTooManyBytesAreOnTheirWay(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var l lane
		var large turn
		var reading atomic.Bool
		large.enter(&l, MaxQueuedBytes)
		go func() {
			l.awaitRoom()
			reading.Store(true)
		}()
		if synctest.Wait(); reading.Load() {
			t.Error("it read on with the lane full")
		}
		large.leave()
		if synctest.Wait(); !reading.Load() {
			t.Error("it still waits with the lane empty")
		}
	})
}
