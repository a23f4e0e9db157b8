package cores

import (
	"runtime"
	"testing"
	"testing/synctest"
	"time"
)

func TestOnlyLongWorkHasEveryCore(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		expect := func(when string, want int) {
			t.Helper()
			time.Sleep(2 * linger)
			if got := runtime.GOMAXPROCS(0); got != want {
				t.Errorf("%s: %d cores, want %d", when, got, want)
			}
		}
		UseOne()
		defer SpreadFor(longBytes - 1)()
		expect("during short work", 1)
		first, second := Spread(), SpreadFor(longBytes)
		first()
		expect("while one of two goes on", runtime.NumCPU())
		second()
		expect("after both", 1)
	})
}
