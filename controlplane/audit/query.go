package audit

import (
	"cmp"
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"iter"
	"math"
	"slices"
	"time"

	pb "github.com/agentgate-mcp/agentgate/proto/agentgate/v1"
)

// Limits of queries.
const (
	// DefaultPageRecords is the size of a page that asks for none.
	DefaultPageRecords = 100
	// MaxPageRecords bounds a page, a batch of a watch, and the related records of a call.
	MaxPageRecords = 1000
	// MaxPageBytes ends a page early.
	MaxPageBytes = 4 << 20
	// MaxSearchedRecords is how far back one page looks for text, so that a search shows its first matches soon.
	MaxSearchedRecords = 16 * blockRecords
	// RecentWindow is how many of the newest records Recent looks at.
	RecentWindow = 100_000
	// MaxRecentRecords is how many it returns.
	MaxRecentRecords = 4096
	// A watcher gathers records for this long after each batch, so that commits seldom have one to wake.
	watchPause = 20 * time.Millisecond
)

var (
	// ErrNotFound means that the log holds no record with an id.
	ErrNotFound = errors.New("no such record")
	// ErrReplaced ends a watch of a log that was set aside.
	ErrReplaced = errors.New("the audit log was damaged and has been replaced")
)

var allIDs = span{1, math.MaxInt64}

// search yields the rows in a span that pass a filter.
func (s *store) search(ctx context.Context, f *filter, within span, o order) iter.Seq2[row, error] {
	return func(yield func(row, error) bool) {
		e, _ := s.current()
		c, b := new(chunk), new(block)
		var ids []uint64
		for number, part := range blocksOf(within.within(e.span()), o) {
			rows := s.rows(ctx, c, part, o)
			if f.indexed() {
				packed, err := s.storedBlock(number, e.span())
				if err != nil {
					yield(row{}, err)
					return
				}
				if packed != nil && b.unpack(blockSpan(number).first, packed) {
					if ids = f.candidates(ids[:0], b, part); len(ids) == 0 {
						continue
					}
					if o == newestFirst {
						slices.Reverse(ids)
					}
					rows = s.pick(ctx, c, ids)
				}
			}
			for r, err := range rows {
				admitted := false
				if err == nil {
					admitted, err = f.admits(r)
				}
				if (admitted || err != nil) && (!yield(r, err) || err != nil) {
					return
				}
			}
		}
	}
}

// blocksOf yields the number of each block that a span touches, and its part of the span.
func blocksOf(s span, o order) iter.Seq2[uint64, span] {
	return func(yield func(uint64, span) bool) {
		if s.empty() {
			return
		}
		first, last := blockOf(s.first), blockOf(s.last)
		for i := range last - first + 1 {
			number := first + i
			if o == newestFirst {
				number = last - i
			}
			if !yield(number, blockSpan(number).within(s)) {
				return
			}
		}
	}
}

// page decodes rows until it has limit of them or MaxPageBytes, and says if it stopped for that.
func (s *store) page(rows iter.Seq2[row, error], limit int) (records []*pb.Record, full bool, err error) {
	size := 0
	for r, err := range rows {
		var record *pb.Record
		if err == nil {
			record, err = r.decode()
		}
		if err != nil {
			return nil, false, explain(err)
		}
		records, size = append(records, record), size+len(r.body)
		if full = len(records) == limit || size >= MaxPageBytes; full {
			break
		}
	}
	return records, full, s.fillPreviousHashes(records)
}

// abridge leaves what a list shows. Short arguments stay where there is no target to tell the call by.
func abridge(records ...*pb.Record) {
	const shortArguments = 256
	for _, record := range records {
		record.Trace = nil
		if len(record.GetArguments()) > shortArguments || len(record.GetFacts().GetTargets()) > 0 {
			record.Arguments = ""
		}
	}
}

func explain(err error) error {
	if asDamage(err) != nil {
		return fmt.Errorf("%w\nRun `agentctl audit verify`", err)
	}
	return err
}

func (s *store) fillPreviousHashes(records []*pb.Record) error {
	known := make(map[uint64]string, len(records))
	for _, record := range records {
		known[record.GetId()] = record.GetHash()
	}
	for _, record := range records {
		if record.PreviousHash = known[record.GetId()-1]; record.GetPreviousHash() == "" && record.GetId() > 0 {
			hash, err := s.hashOf(record.GetId() - 1)
			if err != nil {
				return err
			}
			record.PreviousHash = hex.EncodeToString(hash)
		}
	}
	return nil
}

// List returns a page of records, newest first. A page of a search for text may be empty, and not the last.
func (l *Log) List(ctx context.Context, request *pb.ListRecordsRequest) (*pb.ListRecordsResponse, error) {
	f, err := compile(request.GetFilter())
	if err != nil {
		return nil, err
	}
	s := l.store.Load()
	e, _ := s.current()
	within := e.span().within(span{1, request.GetBeforeId() - 1}) // zero wraps round to no bound
	limit := min(cmp.Or(request.GetLimit(), DefaultPageRecords), MaxPageRecords)
	searched := within
	if f.spellings != nil && within.last > MaxSearchedRecords {
		searched.first = max(within.first, within.last-MaxSearchedRecords+1)
	}
	records, full, err := s.page(s.search(ctx, f, searched, newestFirst), int(limit))
	if err != nil {
		return nil, err
	}
	if request.GetBrief() {
		abridge(records...)
	}
	response := &pb.ListRecordsResponse{Records: records, HeadId: e.head.id, LogId: e.logID}
	if full {
		searched.first = records[len(records)-1].GetId()
	}
	if searched.first > within.first {
		response.NextBeforeId = searched.first
	}
	return response, nil
}

// Get returns a record with the others of its call.
func (l *Log) Get(ctx context.Context, id uint64) (*pb.GetRecordResponse, error) {
	s := l.store.Load()
	found, _, err := s.page(s.search(ctx, everything(), span{id, id}, oldestFirst), 1)
	if err != nil {
		return nil, err
	}
	if len(found) == 0 {
		e, _ := s.current()
		if id > 0 && id <= e.base.id {
			return nil, fmt.Errorf("%w: %d was pruned", ErrNotFound, id)
		}
		return nil, fmt.Errorf("%w: %d; the newest is %d", ErrNotFound, id, e.head.id)
	}
	followers := everything()
	followers.callID = cmp.Or(found[0].GetCallId(), id)
	call, _, err := s.page(s.search(ctx, everything(), span{followers.callID, followers.callID}, oldestFirst), 1)
	if err != nil {
		return nil, err
	}
	rest, _, err := s.page(s.search(ctx, followers, span{followers.callID, allIDs.last}, oldestFirst), MaxPageRecords)
	related := slices.DeleteFunc(slices.Concat(call, rest), func(other *pb.Record) bool { return other.GetId() == id })
	return &pb.GetRecordResponse{Record: found[0], Related: related, Sealed: id <= s.sealed().Records}, err
}

// Scan yields, oldest first, the records that pass a filter, up to the newest at
// its start. They have no PreviousHash.
func (l *Log) Scan(ctx context.Context, from *pb.RecordFilter) iter.Seq2[*pb.Record, error] {
	return l.scan(ctx, from, oldestFirst)
}

// ScanNewest is Scan in the other direction.
func (l *Log) ScanNewest(ctx context.Context, from *pb.RecordFilter) iter.Seq2[*pb.Record, error] {
	return l.scan(ctx, from, newestFirst)
}

func (l *Log) scan(ctx context.Context, from *pb.RecordFilter, o order) iter.Seq2[*pb.Record, error] {
	f, err := compile(from)
	if err != nil {
		return func(yield func(*pb.Record, error) bool) { yield(nil, err) }
	}
	return decoded(l.store.Load().search(ctx, f, allIDs, o))
}

func decoded(rows iter.Seq2[row, error]) iter.Seq2[*pb.Record, error] {
	return func(yield func(*pb.Record, error) bool) {
		for r, err := range rows {
			var record *pb.Record
			if err == nil {
				record, err = r.decode()
			}
			if !yield(record, explain(err)) || err != nil {
				return
			}
		}
	}
}

// Recent returns, oldest first, a connection's latest records. To bound their
// memory, they have no Arguments or Trace.
func (l *Log) Recent(ctx context.Context, connection string) ([]*pb.Record, error) {
	s := l.store.Load()
	e, _ := s.current()
	f := everything()
	f.anyOf[fieldConnection] = []string{connection}
	var records []*pb.Record
	for record, err := range decoded(s.search(ctx, f, span{e.head.id - min(e.head.id, RecentWindow) + 1, e.head.id}, newestFirst)) {
		if err != nil {
			return nil, err
		}
		abridge(record)
		if records = append(records, record); len(records) == MaxRecentRecords {
			break
		}
	}
	slices.Reverse(records)
	return records, nil
}

// Watch sends the records after an id, then new ones as they are committed,
// until ctx ends or send fails. It reads them from the database at its own pace,
// so a stalled watcher misses nothing and holds nothing up.
func (l *Log) Watch(ctx context.Context, request *pb.WatchRecordsRequest, send func(*pb.WatchRecordsResponse) error) error {
	f, err := compile(request.GetFilter())
	if err != nil {
		return err
	}
	s := l.store.Load()
	e, _ := s.current()
	after := min(request.GetAfterId(), e.head.id)
	if id := request.GetLogId(); id != "" && id != e.logID {
		after = 0
	}
	for first := true; ; first = false {
		records, full, err := s.page(s.search(ctx, f, span{after + 1, e.head.id}, oldestFirst), MaxPageRecords)
		if request.GetBrief() {
			abridge(records...)
		}
		if err == nil && (first || len(records) > 0) {
			err = send(&pb.WatchRecordsResponse{Records: records, LogId: e.logID})
		}
		if err != nil {
			return err
		}
		if full {
			after = records[len(records)-1].GetId()
			continue
		}
		after = e.head.id
		sleep(ctx, watchPause)
		if e, err = s.waitBeyond(ctx, after); err != nil {
			return err
		}
	}
}

// waitBeyond returns once the log has a record after the given one.
func (s *store) waitBeyond(ctx context.Context, id uint64) (extent, error) {
	for {
		s.mu.Lock()
		if s.grown == nil {
			s.grown = make(chan struct{})
		}
		grown := s.grown
		s.mu.Unlock()
		e, err := s.current()
		if asDamage(err) != nil {
			err = ErrReplaced
		}
		if err != nil || e.head.id > id {
			return e, err
		}
		select {
		case <-grown:
		case <-ctx.Done():
			return e, ctx.Err()
		}
	}
}
