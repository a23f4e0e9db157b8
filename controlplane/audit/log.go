// Package audit keeps AgentGate's audit log: an append-only SQLite table of JSON
// records in a SHA-256 chain, whose head a signed checkpoint outside the database
// pins. docs/audit.md specifies the formats.
package audit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/agentgate-mcp/agentgate/internal/home"
	"github.com/agentgate-mcp/agentgate/internal/lockfile"
	pb "github.com/agentgate-mcp/agentgate/proto/agentgate/v1"
)

// Statuses of the log's own records, whose kind is pb.KindLog.
const (
	StatusDamaged      = "damaged"
	StatusAcknowledged = "acknowledged"
	StatusPruned       = "pruned"
	StatusSyncFailed   = "sync_failed"
)

const (
	// DefaultMaxArguments is how many bytes of a call's arguments a record keeps.
	DefaultMaxArguments = 64 << 10
	// LargeLogBytes is the size from which State advises pruning.
	LargeLogBytes = 1 << 30

	lockPatience = 2 * time.Second
)

// ErrClosed is what a closed log answers.
var ErrClosed = errors.New("the audit log is closed")

// Options configures a log. The zero value keeps everything.
type Options struct {
	// Retention is the age at which records are pruned; zero is never.
	Retention time.Duration
	// MaxArguments is DefaultMaxArguments if zero.
	MaxArguments int
	// Changed, if set, is called when the damage or the failure in State changes. It must not block.
	Changed func()
	// Clock, if set, stands in for the real time, for made-up histories.
	Clock func() time.Time
}

// Log is the audit log of one home. It is safe for concurrent use.
type Log struct {
	dir     home.Dir
	options Options

	store atomic.Pointer[store]
	// replacing is held while the store is set aside or closed, and guards lock.
	replacing sync.Mutex
	lock      *os.File
	// pruning admits one prune at a time.
	pruning chan struct{}

	appendFailure, sealFailure, tidyFailure atomic.Pointer[string]

	// written and walFull wake the upkeep.
	written, walFull chan struct{}
	stopWorkers      context.CancelFunc
	workers          sync.WaitGroup
}

// Open opens the log in a home, or starts one. A damaged log is set aside, and
// the new one says why.
func Open(dir home.Dir, options Options) (*Log, error) {
	if err := dir.Create(); err != nil {
		return nil, err
	}
	lock, err := takeLock(dir)
	if err != nil {
		return nil, fmt.Errorf("cannot open the audit log in %s: %w", dir, err)
	}
	s, err := openOrCreate(dir)
	if err != nil {
		_ = lock.Close()
		return nil, fmt.Errorf("cannot open the audit log in %s: %w", dir, err)
	}
	if options.MaxArguments <= 0 {
		options.MaxArguments = DefaultMaxArguments
	}
	ctx, cancel := context.WithCancel(context.Background())
	l := &Log{
		dir: dir, options: options, lock: lock, stopWorkers: cancel,
		written: make(chan struct{}, 1), walFull: make(chan struct{}, 1), pruning: make(chan struct{}, 1),
	}
	l.store.Store(s)
	l.scheduleUpkeep(s) // a crash leaves records to seal
	l.workers.Go(func() { l.keepSealed(ctx) })
	l.workers.Go(func() { l.keepTidy(ctx) })
	if options.Retention > 0 {
		l.workers.Go(func() { l.keepRetention(ctx) })
	}
	return l, nil
}

// takeLock gives a process that is just ending a moment to let go.
func takeLock(dir home.Dir) (*os.File, error) {
	for deadline := time.Now().Add(lockPatience); ; time.Sleep(10 * time.Millisecond) {
		lock, err := lockfile.Try(dir.Join(lockFile))
		if !errors.Is(err, lockfile.ErrHeld) || time.Now().After(deadline) {
			return lock, err
		}
	}
}

// keepLock sees that the home is still this log's. If it was wiped, another
// daemon may have started a log there, which is not this one's to set aside.
func (l *Log) keepLock() error {
	held, _ := l.lock.Stat()
	if now, err := os.Stat(l.dir.Join(lockFile)); err == nil && os.SameFile(held, now) {
		return nil
	}
	lock, err := lockfile.Try(l.dir.Join(lockFile))
	if err == nil {
		_ = l.lock.Close()
		l.lock = lock
	}
	return err
}

func openOrCreate(dir home.Dir) (*store, error) {
	if pending, err := pendingMove(dir); err != nil || pending != nil {
		if err != nil {
			return nil, err
		}
		return pending.finish(nil)
	}
	s, err := openStore(dir)
	if damage := asDamage(err); damage != nil {
		return setAside(dir, damage, nil)
	}
	if !errors.Is(err, ErrNoLog) {
		return s, err
	}
	if err := createLog(dir, ""); err != nil {
		return nil, err
	}
	return openStore(dir)
}

// Close syncs and seals what was appended. Appends that come later fail.
func (l *Log) Close() error {
	l.stopWorkers()
	l.workers.Wait()
	l.checkUntouched(l.store.Load())
	l.replacing.Lock()
	defer l.replacing.Unlock()
	defer l.lock.Close()
	s := l.store.Load()
	_ = s.change(func(*writer) error {
		s.closing = true
		return nil
	})
	err := s.seal(nil)
	if errors.Is(err, ErrClosed) {
		return nil
	}
	s.stop(ErrClosed)
	return errors.Join(err, s.disconnect())
}

// State describes the log as it is now.
func (l *Log) State() *pb.LogState {
	l.checkUntouched(l.store.Load())
	s := l.store.Load()
	checkpoint := s.sealed()
	e, _ := s.current()
	state := &pb.LogState{
		Id: e.logID, Records: e.head.id, Head: e.head.hash.String(),
		Sealed: checkpoint.Records, Pruned: checkpoint.Pruned, Damage: checkpoint.Damage,
	}
	for _, name := range []string{databaseFile, walFile} {
		if info, err := os.Stat(l.dir.Join(name)); err == nil {
			state.Bytes += uint64(info.Size())
		}
	}
	if state.Bytes >= LargeLogBytes {
		state.Warning = fmt.Sprintf("The audit log takes %.1f GiB. Shrink it with `agentctl audit prune --before 90d`, or set audit.retention.",
			float64(state.Bytes)/(1<<30))
	}
	if failure := cmp.Or(l.appendFailure.Load(), l.sealFailure.Load(), l.tidyFailure.Load()); failure != nil {
		state.Failure = *failure
		signal(l.written) // no timer retries, so whoever asks does
	}
	return state
}

// checkUntouched replaces a store whose files were tampered with, unless the upkeep is at them anyway.
func (l *Log) checkUntouched(s *store) {
	if !s.tending.TryLock() {
		return
	}
	err := s.checkUntouched()
	s.tending.Unlock()
	_ = l.replaceIfDamaged(s, err)
}

// report notes that a kind of work fails, or works again.
func (l *Log) report(failure *atomic.Pointer[string], err error) {
	if err == nil && failure.Load() == nil || errors.Is(err, ErrClosed) {
		return
	}
	var now *string
	if err != nil {
		now = new(err.Error())
	}
	if before := failure.Swap(now); (before == nil) != (now == nil) {
		if err != nil {
			slog.Error("cannot write the audit log", "error", err)
		}
		l.changed()
	}
}

func (l *Log) now() time.Time {
	if l.options.Clock != nil {
		return l.options.Clock()
	}
	return time.Now()
}

func (l *Log) changed() {
	if l.options.Changed != nil {
		l.options.Changed()
	}
}
