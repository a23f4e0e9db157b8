package audit

import (
	"context"
	"errors"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/agentgate-mcp/agentgate/internal/home"
	pb "github.com/agentgate-mcp/agentgate/proto/agentgate/v1"
)

func TestPruneLeavesASmallerLogThatVerifies(t *testing.T) {
	t.Parallel()
	l, records := history(t)
	check(t, l.store.Load().tend(l.store.Load().drain))
	size := func() int64 { return must(os.Stat(l.dir.Join(databaseFile))).Size() }
	before, cut := size(), records[5000].GetTime()
	want := uint64(slices.IndexFunc(records, func(r *pb.Record) bool { return r.GetTime() >= cut }))
	prune := func(ctx context.Context, progress Progress) (uint64, error) {
		return l.Prune(ctx, must(time.Parse(time.RFC3339, cut)), Actor{"ada", "agentctl"}, progress)
	}

	ctx, interrupt := context.WithCancel(t.Context())
	first, err := prune(ctx, func(uint64, uint64) { interrupt() })
	if report := verified(t, l.dir); !errors.Is(err, context.Canceled) || first == 0 || first >= want || report.Pruned != first {
		t.Fatalf("interrupted after %d: %v; %+v", first, err, report)
	}
	second := must(prune(t.Context(), func(uint64, uint64) { verified(t, l.dir) }))
	if first+second != want || must(prune(t.Context(), nil)) != 0 || size() > before/2 {
		t.Errorf("pruned %d and %d, want %d; from %d to %d bytes", first, second, want, before, size())
	}

	if _, err := l.Get(t.Context(), want); err == nil || !strings.Contains(err.Error(), "pruned") {
		t.Errorf("Get: %v", err)
	}
	if oldest := must(l.Get(t.Context(), want+1)).GetRecord(); len(oldest.GetPreviousHash()) != 64 {
		t.Errorf("oldest = %v", oldest)
	}
	if rare := ids(must(l.List(t.Context(), &pb.ListRecordsRequest{Filter: &pb.RecordFilter{Tool: "rare"}})).GetRecords()); !slices.Equal(rare, []uint64{6008}) {
		t.Errorf("rare = %v", rare)
	}
	if note := must(l.List(t.Context(), &pb.ListRecordsRequest{Limit: 1})).GetRecords()[0]; note.GetStatus() != StatusPruned || note.GetActor() != "ada" {
		t.Errorf("the newest record is %v", note)
	}
	check(t, l.Close())
	if state := open(t, l.dir).State(); state.GetDamage() != "" {
		t.Errorf("state = %v", state)
	}
}

func TestPruneDoesNotDestroyEvidence(t *testing.T) {
	t.Parallel()
	dir := closedLog(t, OpenCheckRecords+100)
	tamper(t, dir, "DELETE FROM records WHERE id = 7")
	l := open(t, dir)
	if removed, err := l.Prune(t.Context(), time.Now(), Actor{}, nil); err == nil || removed != 0 {
		t.Errorf("pruned %d: %v", removed, err)
	}
	if report := must(Verify(t.Context(), setAsideIn(t, dir), nil, nil)); report.FirstBadID != 7 {
		t.Errorf("report = %+v", report)
	}
}

func TestRetentionPrunesByItself(t *testing.T) {
	t.Parallel()
	dir := home.Dir(t.TempDir())
	for _, age := range []time.Duration{3 * time.Hour, 2 * time.Hour, time.Minute} {
		l := must(Open(dir, Options{Clock: func() time.Time { return time.Now().Add(-age) }}))
		check(t, errors.Join(l.Append(Committed, call("read")), l.Close()))
	}
	l := must(Open(dir, Options{Retention: time.Hour}))
	defer l.Close()
	eventually(t, "pruning", func() bool { return verified(t, dir).Pruned == 2 })
}
