package harness

import (
	"bytes"
	"sync"
	"testing"
	"time"
)

// Patience bounds every wait. It is long because only a failing test spends it.
const Patience = 60 * time.Second

// Eventually polls until the condition holds; what completes "timed out waiting for".
func Eventually(t testing.TB, what string, condition func() bool) {
	t.Helper()
	if !poll(Patience, condition) {
		t.Fatalf("timed out waiting for %s", what)
	}
}

func poll(limit time.Duration, condition func() bool) bool {
	deadline := time.Now().Add(limit)
	for pause := 2 * time.Millisecond; !condition(); pause = min(2*pause, 100*time.Millisecond) {
		if time.Now().After(deadline) {
			return false
		}
		time.Sleep(pause)
	}
	return true
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// transcript collects output that a test may read while it is being written.
type transcript struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (tr *transcript) Write(p []byte) (int, error) {
	tr.mu.Lock()
	defer tr.mu.Unlock()
	return tr.text.Write(p)
}

func (tr *transcript) String() string {
	tr.mu.Lock()
	defer tr.mu.Unlock()
	return tr.text.String()
}

// tail keeps a failure's report readable.
func tail(text string) string {
	const shown = 4000
	if len(text) <= shown {
		return text
	}
	return "..." + text[len(text)-shown:]
}
