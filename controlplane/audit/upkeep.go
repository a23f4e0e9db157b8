package audit

import (
	"context"
	"errors"
	"os"
	"time"
)

const (
	// SealDelay is how long after an append its sync and checkpoint begin.
	SealDelay = 500 * time.Millisecond
	// The WAL is copied into the database, and then reused, once it holds this much.
	walDrainBytes = 8 << 20
	// Past this size, which is also what it is cut back to, commits pause a moment for readers to let go of it.
	walCrowdedBytes = 32 << 20
	// The WAL is kept this much longer than its content.
	walReserveBytes = 1 << 20
)

var errWALInUse = errors.New("a reader is holding the WAL")

func signal(wake chan<- struct{}) {
	select {
	case wake <- struct{}{}:
	default:
	}
}

func (l *Log) scheduleUpkeep(s *store) {
	signal(l.written)
	if s.walInUse() >= walDrainBytes {
		signal(l.walFull)
	}
}

func (s *store) walInUse() int64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.walBytes
}

// keepSealed syncs and seals shortly after each burst of appends. Idle, it has no timer.
func (l *Log) keepSealed(ctx context.Context) {
	for {
		select {
		case <-l.written:
		case <-ctx.Done():
			return
		}
		if !sleep(ctx, SealDelay) {
			return
		}
		s := l.store.Load()
		err := s.seal(nil)
		if err == nil {
			err = s.reserveWAL()
		}
		l.report(&l.sealFailure, l.replaceIfDamaged(s, err))
		signal(l.walFull)
	}
}

// keepTidy indexes new records and drains the WAL. It runs apart from
// keepSealed, whose deadline it could otherwise miss.
func (l *Log) keepTidy(ctx context.Context) {
	for {
		select {
		case <-l.walFull:
		case <-ctx.Done():
			return
		}
		s := l.store.Load()
		err := l.replaceIfDamaged(s, s.tidy(ctx))
		if ctx.Err() != nil {
			return
		}
		if l.report(&l.tidyFailure, err); err != nil {
			sleep(ctx, SealDelay)
		}
	}
}

func sleep(ctx context.Context, d time.Duration) (completed bool) {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}

func (s *store) tidy(ctx context.Context) error {
	if err := s.tend(s.drainIfFull); err != nil {
		return err
	}
	return s.indexNewBlocks(ctx)
}

// tend runs work that may write to the database file, having seen that nobody else did.
func (s *store) tend(work func() error) error {
	s.tending.Lock()
	defer s.tending.Unlock()
	if err := s.checkUntouched(); err != nil {
		return err
	}
	err := work()
	s.lastSeen, _ = os.Stat(s.dir.Join(databaseFile))
	return err
}

func (s *store) drainIfFull() error {
	if s.walInUse() < walDrainBytes {
		return nil
	}
	return s.drain()
}

// drain copies the bulk of the WAL while commits go on. The WAL is reused only
// if all of it was copied, so commits wait for the little that came meanwhile.
func (s *store) drain() error {
	for range 3 {
		before := s.walInUse()
		if _, err := s.db.Exec("PRAGMA wal_checkpoint(PASSIVE)"); err != nil {
			return classify(err)
		}
		if s.walInUse()-before < walReserveBytes/4 {
			break
		}
	}
	err := s.change(func(w *writer) error {
		err := s.drainWAL(w, "PASSIVE")
		if info, _ := s.wal.Stat(); info == nil || info.Size() <= walCrowdedBytes {
			return err
		}
		// Readers that overlap without end would let the WAL grow without end. Theirs are short snapshots.
		for tries := 0; errors.Is(err, errWALInUse) && tries < 5; tries++ {
			time.Sleep(time.Millisecond)
			err = s.drainWAL(w, "PASSIVE")
		}
		return err
	})
	if errors.Is(err, errWALInUse) {
		return nil
	}
	return err
}

// drainWAL copies all of the WAL into the database, and syncs that.
func (s *store) drainWAL(w *writer, mode string) error {
	result, err := w.query("PRAGMA wal_checkpoint(" + mode + ")")
	if err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if busy, frames, copied := result[0], result[1], result[2]; busy != int64(0) || frames != copied {
		s.walBytes = min(s.walBytes, walDrainBytes-walReserveBytes) // try again a little later
		return errWALInUse
	}
	s.walBytes = 0
	return nil
}

// reserveWAL extends the WAL with zeros, which SQLite ignores. Syncing blocks
// that are only overwritten spares the file system a journal commit.
func (s *store) reserveWAL() error {
	var zeros [pageBytes]byte
	want := min(s.walInUse(), walDrainBytes) + walReserveBytes
	for grown := false; ; grown = true {
		full := true
		err := s.change(func(*writer) error {
			if info, err := s.wal.Stat(); err == nil && info.Size() < want {
				_, err = s.wal.WriteAt(zeros[:], info.Size())
				full = err != nil // a full disk is for the next commit to report
			}
			return nil
		})
		if err != nil || full && !grown {
			return err
		}
		if full {
			return s.flush()
		}
	}
}
