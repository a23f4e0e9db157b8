package audit_test

import (
	"cmp"
	"errors"
	"flag"
	"io"
	"os"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/agentgate-mcp/agentgate/controlplane/audit"
	"github.com/agentgate-mcp/agentgate/controlplane/audit/audittest"
	"github.com/agentgate-mcp/agentgate/internal/home"
	pb "github.com/agentgate-mcp/agentgate/proto/agentgate/v1"
)

var (
	largeRecords = flag.Int("records", 1_000_000, "the size of the log in BenchmarkLargeLog")
	largeHome    = flag.String("home", "", "a scratch home that keeps that log between runs")
)

func noError(b *testing.B, err error) {
	if err != nil {
		b.Helper()
		b.Fatal(err)
	}
}

func openLog(b *testing.B, dir home.Dir) *audit.Log {
	log, err := audit.Open(dir, audit.Options{})
	noError(b, err)
	b.Cleanup(func() { noError(b, log.Close()) })
	return log
}

func BenchmarkAppend(b *testing.B) {
	call := audittest.Call(0)
	large := audittest.Call(0)
	large.Arguments = `{"content":"` + strings.Repeat(`\tif err != nil { return fmt.Errorf(\"open: %w\", err) } // why\n`, 504) + `"}`
	var batch []*pb.Record
	for n := range 32 {
		batch = append(batch, audittest.Call(n), audittest.Outcome(call))
	}
	for _, c := range []struct {
		name       string
		durability audit.Durability
		records    []*pb.Record
	}{
		{"call", audit.Committed, []*pb.Record{call}},
		{"call and outcome", audit.Committed, []*pb.Record{audittest.Outcome(call), call}},
		{"batch of 64", audit.Committed, batch},
		{"32 KB", audit.Committed, []*pb.Record{large}},
		{"synced call", audit.Synced, []*pb.Record{call}},
		{"synced 32 KB", audit.Synced, []*pb.Record{large}},
	} {
		b.Run(c.name, func(b *testing.B) {
			log := openLog(b, home.Dir(b.TempDir()))
			b.ReportAllocs()
			var times []time.Duration
			for b.Loop() {
				start := time.Now()
				noError(b, log.Append(c.durability, c.records...))
				times = append(times, time.Since(start))
			}
			slices.Sort(times)
			b.ReportMetric(float64(times[len(times)/2]), "median-ns")
			b.ReportMetric(float64(times[len(times)*99/100]), "p99-ns")
		})
	}
}

func BenchmarkFiftyCallers(b *testing.B) {
	log := openLog(b, home.Dir(b.TempDir()))
	var calls atomic.Int64
	var callers sync.WaitGroup
	b.ResetTimer()
	for n := range 50 {
		callers.Go(func() {
			call := audittest.Call(n)
			for calls.Add(1) <= int64(b.N) {
				if err := errors.Join(log.Append(audit.Committed, call), log.Append(audit.Committed, audittest.Outcome(call))); err != nil {
					b.Error(err)
					return
				}
			}
		})
	}
	callers.Wait()
	b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "calls/s")
}

func BenchmarkLargeLog(b *testing.B) {
	dir := home.Dir(cmp.Or(*largeHome, b.TempDir()))
	if _, err := os.Stat(dir.Join("audit.db")); err != nil {
		noError(b, audittest.Fill(dir, *largeRecords, 30*24*time.Hour))
	}
	b.Run("open", func(b *testing.B) {
		for b.Loop() {
			log, err := audit.Open(dir, audit.Options{})
			noError(b, err)
			noError(b, log.Close())
		}
	})
	b.Run("verify", func(b *testing.B) {
		var records uint64
		for b.Loop() {
			report, err := audit.Verify(b.Context(), dir, nil, nil)
			if noError(b, err); !report.OK {
				b.Fatal(report.Problem)
			}
			records += report.Records
		}
		var memory runtime.MemStats
		runtime.ReadMemStats(&memory)
		b.ReportMetric(float64(records)/b.Elapsed().Seconds(), "records/s")
		b.ReportMetric(float64(memory.Sys)/1e6, "process-MB")
	})

	log := openLog(b, dir)
	run := func(name string, work func() error) {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				noError(b, work())
			}
		})
	}
	for _, c := range []struct {
		name   string
		filter *pb.RecordFilter
	}{
		{"newest", nil},
		{"common value", &pb.RecordFilter{Decision: pb.DecisionDeny}},
		{"rare value", &pb.RecordFilter{Tool: audittest.RareTool}},
		{"absent value", &pb.RecordFilter{Agent: "nobody"}},
		{"absent pair of common values", &pb.RecordFilter{Server: "github", Tool: "edit_file"}},
		{"long ago", &pb.RecordFilter{Until: pb.FormatTime(time.Now().AddDate(0, 0, -29))}},
		{"common text", &pb.RecordFilter{Text: "ID_ED25519"}},
		{"absent text", &pb.RecordFilter{Text: "nowhere"}},
	} {
		run("page/"+c.name, func() error {
			_, err := log.List(b.Context(), &pb.ListRecordsRequest{Filter: c.filter})
			return err
		})
	}
	run("get", func() error {
		_, err := log.Get(b.Context(), 1)
		return err
	})
	run("summary", func() error {
		_, err := log.Summary(b.Context(), 0)
		return err
	})
	run("scan 100,000 calls", func() error {
		calls := 0
		for _, err := range log.Scan(b.Context(), &pb.RecordFilter{Kinds: []string{pb.KindCall}}) {
			if calls++; err != nil || calls == 100_000 {
				return err
			}
		}
		return nil
	})
	run("export", func() error { return log.Export(b.Context(), &pb.ExportRecordsRequest{}, io.Discard) })
}
