package audit

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	pb "github.com/agentgate-mcp/agentgate/proto/agentgate/v1"
)

const (
	// One step of a prune removes this much, so that appends wait little for it.
	pruneStepBytes = 128 << 10
	// RetentionInterval is the longest time between two prunes for Options.Retention.
	RetentionInterval = time.Hour
)

// ErrUnacknowledged refuses to prune the record that says why a log was set aside.
var ErrUnacknowledged = errors.New("damage to an earlier log has not been acknowledged\nRun `agentctl audit acknowledge` first")

// Prune removes the oldest records, up to the first that is not before the given
// time, and returns how many. The log verifies wherever it stops: a signed
// checkpoint first allows the removal, and each step moves the chain's start in
// the transaction that deletes.
func (l *Log) Prune(ctx context.Context, before time.Time, by Actor, progress Progress) (removed uint64, err error) {
	select {
	case l.pruning <- struct{}{}:
		defer func() { <-l.pruning }()
	case <-ctx.Done():
		return 0, ctx.Err()
	}
	s := l.store.Load()
	if s.sealed().Damage != "" {
		return 0, ErrUnacknowledged
	}
	removed, err = s.prune(ctx, before, by, progress)
	if asDamage(err) != nil {
		return removed, errors.Join(fmt.Errorf("the log is damaged, so it is set aside and not pruned: %w", err), l.replaceIfDamaged(s, err))
	}
	return removed, err
}

func (s *store) prune(ctx context.Context, before time.Time, by Actor, progress Progress) (removed uint64, err error) {
	checkpoint := s.sealed() // before the extent, which is never behind it
	e, _ := s.current()
	steps, err := s.planPrune(ctx, e, &checkpoint, before)
	if err != nil || len(steps) == 0 {
		return 0, err
	}
	last := steps[len(steps)-1].id
	err = s.note(&pb.Record{
		Kind: pb.KindLog, Status: StatusPruned, Actor: by.Name, Via: by.Via,
		Reason: fmt.Sprintf("Pruning records %d to %d, from before %s.", e.base.id+1, last, pb.FormatTime(before)),
	})
	if err == nil {
		err = s.seal(func(c *Checkpoint) { c.Pruned = last })
	}
	for _, base := range steps {
		if err == nil {
			err = ctx.Err()
		}
		if err == nil {
			err = s.tend(func() error { return s.removeThrough(base) })
		}
		if err != nil {
			return removed, err
		}
		removed = base.id - e.base.id
		progress.report(removed, last-e.base.id)
		// On a crowded disk, draining may fail until more has been removed.
		_ = s.tend(s.drainIfFull)
	}
	_ = s.tend(s.drain) // which shrinks the file
	return removed, nil
}

// planPrune returns the chain's start after each step. It verifies what is to
// go, and the record after it, or pruning could destroy the evidence of tampering.
func (s *store) planPrune(ctx context.Context, e extent, checkpoint *Checkpoint, before time.Time) (steps []position, err error) {
	errReached := errors.New("reached")
	end, size := e.base, 0
	err = s.follow(ctx, e.base, e.head.id, checkpoint, func(r row, _ digest) error {
		h, err := r.heading()
		if err != nil {
			return err
		}
		if h.micros >= before.UnixMicro() {
			return errReached
		}
		if size >= pruneStepBytes {
			steps, size = append(steps, end), 0
		}
		end, size = r.position, size+len(r.body)
		return nil
	})
	if size > 0 {
		steps = append(steps, end)
	}
	if err == nil || errors.Is(err, errReached) {
		return steps, nil
	}
	return nil, err
}

func (s *store) removeThrough(base position) error {
	return s.change(func(w *writer) error {
		err := w.transact(func() error {
			if err := w.exec("UPDATE log SET base_id = ?, base_hash = ?", int64(base.id), base.hash[:]); err != nil {
				return err
			}
			if err := w.exec("DELETE FROM records WHERE id <= ?", int64(base.id)); err != nil {
				return err
			}
			if err := w.exec("DELETE FROM blocks WHERE number <= ?", int64(blockOf(base.id))); err != nil {
				return err
			}
			return w.exec("PRAGMA incremental_vacuum")
		})
		if err == nil {
			s.mu.Lock()
			defer s.mu.Unlock()
			s.base = base
			s.walBytes += 2 * pruneStepBytes
		}
		return err
	})
}

func (l *Log) keepRetention(ctx context.Context) {
	retention := l.options.Retention
	for {
		_, err := l.Prune(ctx, l.now().Add(-retention), Actor{Via: "audit.retention"}, nil)
		if err != nil && ctx.Err() == nil {
			slog.Warn("cannot prune the audit log for audit.retention", "error", err)
		}
		if !sleep(ctx, min(max(retention/4, time.Second), RetentionInterval)) {
			return
		}
	}
}
