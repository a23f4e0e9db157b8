package audit

import (
	"bytes"
	"cmp"
	"fmt"
	"sync"
	"time"
	"unicode/utf8"

	pb "github.com/agentgate-mcp/agentgate/proto/agentgate/v1"
)

// Durability is how safe records are when Append returns.
type Durability int

const (
	// Committed records survive the death of the process, and are synced within a second.
	Committed Durability = iota
	// Synced records also survive a power cut.
	Synced
)

const (
	// A commit looks for deleted files if none has done so for this long.
	inPlaceCheckInterval = 10 * time.Millisecond
	// Buffers that grew past this are not kept.
	keptBufferBytes = 256 << 10
)

// request is one call of Append.
type request struct {
	records []*pb.Record
	// drafts holds the records' encodings, which end at ends.
	drafts bytes.Buffer
	ends   []int
	// time is the records' time, if that is not the commit's.
	time string
	err  error
	// turn receives true if the request is to commit the queue, false once another has committed it.
	turn chan bool
}

var requests = sync.Pool{New: func() any { return &request{turn: make(chan bool, 1)} }}

// Append adds records to the log, together and in order, and sets their Id and
// Time. It cuts arguments that are too long. After an error the records are not
// in the log, or a later record says that they could not be synced.
func (l *Log) Append(durability Durability, records ...*pb.Record) error {
	if len(records) == 0 {
		return nil
	}
	r, err := newRequest(records, l.options.MaxArguments)
	if err != nil {
		return fmt.Errorf("cannot write the audit log: %w", err)
	}
	defer r.release()
	if l.options.Clock != nil {
		r.time = pb.FormatTime(l.options.Clock())
	}

	s := l.store.Load()
	if err = s.append(r); err != nil && l.replaceIfDamaged(s, err) == nil {
		s = l.store.Load()
		err = s.append(r)
	}
	if err == nil && durability == Synced {
		if err = s.sync(records[len(records)-1].GetId()); err != nil {
			s.disown(records, err)
		}
	}
	l.report(&l.appendFailure, err)
	l.scheduleUpkeep(s)
	if err != nil {
		for _, record := range records {
			record.Id = 0
		}
		return fmt.Errorf("cannot write the audit log: %w", err)
	}
	return nil
}

func newRequest(records []*pb.Record, maxArguments int) (*request, error) {
	r := requests.Get().(*request)
	r.records = append(r.records, records...)
	for _, record := range records {
		cutArguments(record, maxArguments)
		if err := encodeDraft(&r.drafts, record); err != nil {
			return nil, err
		}
		r.ends = append(r.ends, r.drafts.Len())
	}
	return r, nil
}

func (r *request) release() {
	if r.drafts.Cap() <= keptBufferBytes {
		clear(r.records)
		r.records, r.ends, r.time = r.records[:0], r.ends[:0], ""
		r.drafts.Reset()
		requests.Put(r)
	}
}

func cutArguments(record *pb.Record, limit int) {
	text := record.GetArguments()
	if len(text) <= limit {
		return
	}
	for limit > 0 && !utf8.RuneStart(text[limit]) {
		limit--
	}
	record.Arguments = text[:limit]
	record.ArgumentsCut += uint64(len(text) - limit)
}

// append commits a request. The first caller commits for itself, with no
// hand-off; those that arrive meanwhile are committed together by one of them.
func (s *store) append(r *request) error {
	s.mu.Lock()
	s.queue = append(s.queue, r)
	if s.committing {
		s.mu.Unlock()
		if mine := <-r.turn; !mine {
			return r.err
		}
		s.mu.Lock()
	}
	group := s.queue
	s.queue, s.committing = nil, true
	s.mu.Unlock()

	err := s.change(func(w *writer) error { return s.commit(w, group) })

	for _, other := range group {
		if other != r {
			other.err = err
			other.turn <- false
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.committing = len(s.queue) > 0; s.committing {
		s.queue[0].turn <- true
	}
	return err
}

func (s *store) commit(w *writer, group []*request) error {
	if s.closing {
		return ErrClosed
	}
	now := time.Now()
	if now.Sub(s.lastChecked) > inPlaceCheckInterval {
		if err := s.checkInPlace(); err != nil {
			return err
		}
		s.lastChecked = now
	}
	stamp := pb.FormatTime(now)
	head := s.head
	s.pending, s.bodies = s.pending[:0], s.bodies[:0]
	for _, r := range group {
		start, stamp := 0, cmp.Or(r.time, stamp)
		for i, record := range r.records {
			at := len(s.bodies)
			s.bodies = appendBody(s.bodies, head.id+1, stamp, r.drafts.Bytes()[start:r.ends[i]])
			head = position{head.id + 1, link(head.hash, s.bodies[at:])}
			s.pending = append(s.pending, row{head, s.bodies[at:]})
			record.Id, record.Time, start = head.id, stamp, r.ends[i]
		}
	}
	size := len(s.bodies)
	err := w.insert(s.pending)
	if cap(s.bodies) > keptBufferBytes {
		s.pending, s.bodies = nil, nil
	}
	if err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.head = head
	s.walBytes += int64(size) + 3*pageBytes/2
	s.wakeWatchers()
	return nil
}

// sync returns once a record is on the disk. One sync serves all who wait, and
// commits go on while it runs.
func (s *store) sync(id uint64) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	for s.syncing && s.synced < id {
		s.syncEnded.Wait()
	}
	if s.synced >= id {
		return nil
	}
	return s.syncNow()
}

// flush syncs the WAL even if it holds no new record.
func (s *store) flush() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	for s.syncing {
		s.syncEnded.Wait()
	}
	return s.syncNow()
}

// syncNow is called with mu held and no sync running. It lets go of mu meanwhile.
func (s *store) syncNow() error {
	if s.stopped != nil {
		return s.stopped
	}
	head, failed, syncFile := s.head.id, s.syncFailed, s.syncFile
	s.syncing = true
	s.mu.Unlock()

	err := syncFile(s.wal)
	if err == nil && failed {
		// A second sync succeeds without writing the pages that the first one dropped.
		err = s.change(func(w *writer) error { return s.drainWAL(w, "TRUNCATE") })
	}

	s.mu.Lock()
	s.syncing, s.syncFailed = false, err != nil
	if err == nil {
		s.synced = head
	}
	s.syncEnded.Broadcast()
	return err
}

// disown says in the log that committed records were reported as failed.
func (s *store) disown(records []*pb.Record, cause error) {
	last := records[len(records)-1].GetId()
	_ = s.note(&pb.Record{
		Kind: pb.KindLog, Status: StatusSyncFailed, CallId: last,
		Reason: fmt.Sprintf("Records %d to %d could not be synced, so what waited for them was refused: %v.", records[0].GetId(), last, cause),
	})
}

// note commits one of the log's own records.
func (s *store) note(record *pb.Record) error {
	r, err := newRequest([]*pb.Record{record}, 0)
	if err != nil {
		return err
	}
	defer r.release()
	return s.append(r)
}
