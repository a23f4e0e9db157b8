package eventlog

import (
	"fmt"
	"io"
	"sync"
	"time"
)

const (
	// MaxSpooled is how many bytes wait for stderr before further lines are dropped.
	MaxSpooled = 1 << 20

	flushTimeout = 250 * time.Millisecond
)

// A spool writes in the background. Some clients never read a server's stderr, and
// that must not hold up a call.
type spool struct {
	output io.Writer

	mu      sync.Mutex
	pending []byte
	dropped int
	drained chan struct{} // nil unless a goroutine is writing
}

func (s *spool) write(line string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.pending) >= MaxSpooled {
		s.dropped++
		return
	}
	s.pending = append(s.pending, line...)
	if s.drained == nil {
		s.drained = make(chan struct{})
		go s.drain()
	}
}

func (s *spool) drain() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for len(s.pending) > 0 {
		lines := s.pending
		if s.dropped > 0 {
			lines = fmt.Appendf(lines, "agentgate: %d lines were dropped, because stderr is read too slowly\n", s.dropped)
		}
		s.pending, s.dropped = nil, 0
		s.mu.Unlock()
		_, _ = s.output.Write(lines)
		s.mu.Lock()
	}
	close(s.drained)
	s.drained = nil
}

func (s *spool) flush() {
	s.mu.Lock()
	drained := s.drained
	s.mu.Unlock()
	if drained != nil {
		select {
		case <-drained:
		case <-time.After(flushTimeout):
		}
	}
}
