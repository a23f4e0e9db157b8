package audit

import (
	"cmp"
	"context"
	"maps"
	"math"
	"slices"
	"time"

	pb "github.com/agentgate-mcp/agentgate/proto/agentgate/v1"
)

const (
	// SummaryRows is the length of each ranking, and of the list of high-risk records.
	SummaryRows = 10
	// SummaryIntervals is the most intervals that a period is cut into.
	SummaryIntervals = 60
)

// What a record counts as.
const (
	countsAllowed = iota
	countsDenied
	countsHeld
	countsFlagged
	countsNot
)

type tally [countsNot]uint64

func (t tally) message(time string) *pb.Tally {
	return &pb.Tally{Time: time, Allowed: t[countsAllowed], Denied: t[countsDenied], Held: t[countsHeld], Flagged: t[countsFlagged]}
}

func countsAs(kind, decision []byte) int {
	switch {
	case string(kind) == pb.KindFinding:
		return countsFlagged
	case string(kind) != pb.KindCall:
		return countsNot
	case string(decision) == pb.DecisionDeny:
		return countsDenied
	case string(decision) == pb.DecisionApproval:
		return countsHeld
	}
	return countsAllowed
}

// summary gathers blocks, oldest first. Times are in microseconds.
type summary struct {
	since, start, interval int64
	total                  tally
	activity               []tally
	blocked                map[int]map[string]uint64
	highRisk               []uint64
}

// Summary counts the calls and findings of the last period, or of all time if that is zero.
func (l *Log) Summary(ctx context.Context, period time.Duration) (*pb.GetSummaryResponse, error) {
	s := l.store.Load()
	sum, err := s.startSummary(ctx, l.now(), period)
	if err != nil {
		return nil, explain(err)
	}
	e, _ := s.current()
	c, b := new(chunk), new(block)
	for number, part := range blocksOf(e.span(), oldestFirst) {
		if end, known := s.blockEnds.Load(number); known && end.(int64) < sum.since {
			continue
		}
		packed, err := s.storedBlock(number, e.span())
		stored := packed != nil && b.unpack(part.first, packed)
		if err == nil && !stored {
			part.first, packed, err = s.pack(ctx, c, part)
			b.unpack(part.first, packed)
		}
		if err != nil {
			return nil, explain(err)
		}
		if end := sum.add(b); stored {
			s.blockEnds.Store(number, end)
		}
	}
	response := sum.message()
	if len(sum.highRisk) > 0 {
		slices.Reverse(sum.highRisk)
		for record, err := range decoded(s.pick(ctx, c, sum.highRisk)) {
			if err != nil {
				return nil, err
			}
			abridge(record)
			response.HighRisk = append(response.HighRisk, record)
		}
	}
	return response, s.fillPreviousHashes(response.GetHighRisk())
}

func (s *store) startSummary(ctx context.Context, now time.Time, period time.Duration) (*summary, error) {
	sum := &summary{
		since:   now.Add(-period).UnixMicro(),
		blocked: map[int]map[string]uint64{fieldRule: {}, fieldMethod: {}, fieldTool: {}, fieldServer: {}},
	}
	if period == 0 {
		sum.since, period = math.MinInt64, time.Hour
		for oldest, err := range s.rows(ctx, new(chunk), allIDs, oldestFirst) {
			if err != nil {
				return nil, err
			}
			if h, err := oldest.heading(); err == nil {
				period = max(period, now.Sub(time.UnixMicro(h.micros)))
			}
			break
		}
	}
	// Intervals start on round times, so a chart does not shift each time it is drawn.
	interval := roundInterval(period)
	start := now.Add(-period).Truncate(interval)
	sum.start, sum.interval = start.UnixMicro(), interval.Microseconds()
	sum.activity = make([]tally, now.Sub(start)/interval+1)
	return sum, nil
}

func roundInterval(period time.Duration) time.Duration {
	const day = 24 * time.Hour
	least := period / SummaryIntervals
	for _, interval := range []time.Duration{
		time.Second, 5 * time.Second, 15 * time.Second, time.Minute, 5 * time.Minute, 15 * time.Minute, 30 * time.Minute,
		time.Hour, 3 * time.Hour, 6 * time.Hour, 12 * time.Hour,
	} {
		if interval >= least {
			return interval
		}
	}
	return (least + day - 1).Truncate(day)
}

// add counts a block, and returns the latest time in it.
func (sum *summary) add(b *block) (end int64) {
	counts := make([]int, len(b.shapes))
	for shape := range b.shapes {
		counts[shape] = countsAs(b.value(shape, fieldKind), b.value(shape, fieldDecision))
	}
	denials := make([]uint64, len(b.shapes))
	for e := range b.all() {
		end = max(end, e.micros)
		as := counts[e.shape]
		if as == countsNot || e.micros < sum.since {
			continue
		}
		sum.total[as]++
		// A clock that was set back leaves times outside the period.
		sum.activity[min(max((e.micros-sum.start)/sum.interval, 0), int64(len(sum.activity)-1))][as]++
		if as == countsDenied {
			denials[e.shape]++
		}
		if as == countsDenied || as == countsFlagged {
			sum.highRisk = append(sum.highRisk, e.id)
		}
	}
	sum.highRisk = slices.Delete(sum.highRisk, 0, max(len(sum.highRisk)-SummaryRows, 0))
	for field, byName := range sum.blocked {
		for shape, count := range denials {
			if name := b.value(shape, field); count > 0 && len(name) > 0 {
				byName[string(name)] += count
			}
		}
	}
	return end
}

func (sum *summary) message() *pb.GetSummaryResponse {
	response := &pb.GetSummaryResponse{
		Total:        sum.total.message(""),
		BlockedRules: rank(sum.blocked[fieldRule]), BlockedMethods: rank(sum.blocked[fieldMethod]),
		BlockedTools: rank(sum.blocked[fieldTool]), BlockedServers: rank(sum.blocked[fieldServer]),
	}
	for i, t := range sum.activity {
		response.Activity = append(response.Activity, t.message(pb.FormatTime(time.UnixMicro(sum.start+int64(i)*sum.interval))))
	}
	return response
}

func rank(counts map[string]uint64) (ranked []*pb.Ranked) {
	names := slices.SortedFunc(maps.Keys(counts), func(a, b string) int {
		return cmp.Or(cmp.Compare(counts[b], counts[a]), cmp.Compare(a, b))
	})
	for _, name := range names[:min(len(names), SummaryRows)] {
		ranked = append(ranked, &pb.Ranked{Name: name, Count: counts[name]})
	}
	return ranked
}
