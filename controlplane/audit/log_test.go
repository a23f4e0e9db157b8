package audit

import (
	"bytes"
	"crypto/sha256"
	"database/sql"
	"errors"
	"fmt"
	"iter"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/agentgate-mcp/agentgate/internal/home"
	pb "github.com/agentgate-mcp/agentgate/proto/agentgate/v1"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t testing.TB, dir home.Dir) *Log {
	t.Helper()
	l, err := Open(dir, Options{})
	check(t, err)
	t.Cleanup(func() { _ = l.Close() })
	return l
}

func call(tool string) *pb.Record {
	return &pb.Record{Kind: pb.KindCall, Connection: "c1", Tool: tool, Decision: pb.DecisionAllow, Arguments: `{"path":"/a"}`}
}

func ids(records []*pb.Record) (ids []uint64) {
	for _, record := range records {
		ids = append(ids, record.GetId())
	}
	return ids
}

func TestRecordsSurviveReopeningInAnOddHome(t *testing.T) {
	name := "a b?mode=ro#%41&é"
	if runtime.GOOS == "windows" {
		name = "a b#%41&é"
	}
	dir := home.Dir(filepath.Join(t.TempDir(), name))
	l := open(t, dir)
	check(t, l.Append(Committed, call("a"), call("b")))
	check(t, l.Append(Synced, call("c")))
	for _, file := range must(os.ReadDir(string(dir))) {
		if mode := must(file.Info()).Mode().Perm(); mode != 0o600 && runtime.GOOS != "windows" {
			t.Errorf("%s has mode %o", file.Name(), mode)
		}
	}
	check(t, l.Close())

	l = open(t, dir)
	if state := l.State(); state.GetRecords() != 3 || state.GetSealed() != 3 || state.GetDamage() != "" {
		t.Fatalf("state = %v", state)
	}
	check(t, l.Append(Committed, call("d")))
	page := must(l.List(t.Context(), &pb.ListRecordsRequest{Limit: 3}))
	if !slices.Equal(ids(page.GetRecords()), []uint64{4, 3, 2}) || page.GetNextBeforeId() != 2 {
		t.Errorf("page = %v", page)
	}
	if recent := must(l.Recent(t.Context(), "c1")); !slices.Equal(ids(recent), []uint64{1, 2, 3, 4}) {
		t.Errorf("recent = %v", recent)
	}
}

func TestMain(m *testing.M) {
	if job := os.Getenv(childJob); job != "" {
		os.Exit(runChild(job, home.Dir(os.Getenv(home.Variable))))
	}
	slog.SetDefault(slog.New(slog.DiscardHandler))
	goleak.VerifyTestMain(m)
}

func appendCalls(t testing.TB, l *Log, count int) {
	t.Helper()
	for ; count > 0; count -= 500 {
		var batch []*pb.Record
		for range min(count, 500) {
			batch = append(batch, call("read"))
		}
		check(t, l.Append(Committed, batch...))
	}
}

// closedLog makes a home with an indexed, sealed log.
func closedLog(t testing.TB, count int) home.Dir {
	t.Helper()
	dir := home.Dir(t.TempDir())
	l := open(t, dir)
	appendCalls(t, l, count)
	check(t, l.Index(t.Context()))
	check(t, l.Close())
	return dir
}

func verified(t testing.TB, dir home.Dir) *Report {
	t.Helper()
	report, err := Verify(t.Context(), dir, nil, nil)
	if check(t, err); !report.OK {
		t.Fatalf("verify: %+v", report)
	}
	return report
}

func eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("never happened:", what)
		}
	}
}

func connect(t testing.TB, dir home.Dir) *sql.DB {
	db := must(sql.Open("sqlite", databaseURI(dir.Join(databaseFile), "_pragma=busy_timeout(60000)")))
	t.Cleanup(func() { _ = db.Close() })
	return db
}

// tamper changes the database as someone would who knows its schema.
func tamper(t testing.TB, dir home.Dir, statements string) {
	t.Helper()
	db := connect(t, dir)
	_, err := db.Exec("DROP TRIGGER IF EXISTS records_no_update; DROP TRIGGER IF EXISTS records_no_delete;" + statements)
	check(t, errors.Join(err, db.Close()))
}

func contents(dir home.Dir) map[string]string {
	files := map[string]string{}
	for _, file := range must(os.ReadDir(string(dir))) {
		if !file.IsDir() && file.Name() != walIndexFile {
			files[file.Name()] = string(must(os.ReadFile(dir.Join(file.Name()))))
		}
	}
	return files
}

func TestTheChainIsAsDocumented(t *testing.T) {
	t.Parallel()
	db := connect(t, closedLog(t, 1))
	var logID, body, kind string
	var hash []byte
	check(t, db.QueryRow("SELECT log.id, body, typeof(body), hash FROM log, records").Scan(&logID, &body, &kind, &hash))
	origin := sha256.Sum256([]byte("agentgate-audit-v1\n" + strings.Repeat("\x00", 32) + logID))
	if want := sha256.Sum256([]byte("agentgate-audit-v1\n" + string(origin[:]) + body)); !bytes.Equal(hash, want[:]) {
		t.Errorf("hash = %x, want %x", hash, want)
	}
	want := `","kind":"call","connection":"c1","tool":"read","decision":"allow","arguments":"{\"path\":\"/a\"}"}`
	if kind != "text" || !strings.HasPrefix(body, `{"id":1,"time":"20`) || !strings.HasSuffix(body, want) {
		t.Errorf("the body is %s: %s", kind, body)
	}
	for _, statement := range []string{"UPDATE records SET body = ''", "DELETE FROM records"} {
		if _, err := db.Exec(statement); err == nil || !strings.Contains(err.Error(), "append-only") {
			t.Errorf("%s: %v", statement, err)
		}
	}
}

func TestConcurrentAppendsMakeOneChain(t *testing.T) {
	t.Parallel()
	dir := home.Dir(t.TempDir())
	l := open(t, dir)
	var callers sync.WaitGroup
	for caller := range 50 {
		callers.Go(func() {
			for n := range 20 {
				a, b := call(fmt.Sprint(caller, n)), call("second")
				if err := l.Append(Durability(n%2), a, b); err != nil || b.GetId() != a.GetId()+1 {
					t.Errorf("ids %d and %d: %v", a.GetId(), b.GetId(), err)
				} else if stored := must(l.List(t.Context(), &pb.ListRecordsRequest{BeforeId: b.GetId(), Limit: 1})).GetRecords()[0]; stored.GetTool() != a.GetTool() || stored.GetTime() != a.GetTime() {
					t.Errorf("appended %v, stored %v", a, stored)
				}
			}
		})
	}
	callers.Wait()
	eventually(t, "sealing with no Close", func() bool { return l.State().GetSealed() == 2000 })
	if report := verified(t, dir); report.Records != 2000 || report.Unsealed != 0 {
		t.Errorf("report = %+v", report)
	}
	check(t, l.Close())
	if err := l.Append(Committed, call("late")); !errors.Is(err, ErrClosed) {
		t.Errorf("after Close: %v", err)
	}
}

func TestOnlySyncedAppendsWaitForTheDisk(t *testing.T) {
	t.Parallel()
	l := open(t, home.Dir(t.TempDir()))
	started, finish := make(chan struct{}, 100), make(chan struct{})
	setSync(l, func(file *os.File) error {
		started <- struct{}{}
		<-finish
		return syncData(file)
	})
	synced := make(chan error, 1)
	go func() { synced <- l.Append(Synced, call("write")) }()
	<-started
	check(t, l.Append(Committed, call("read")))
	if len(synced) > 0 || l.State().GetSealed() > 0 {
		t.Error("a record counted as synced before it was")
	}
	close(finish)
	check(t, <-synced)
}

func setSync(l *Log, syncFile func(*os.File) error) {
	s := l.store.Load()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.syncFile = syncFile
}

func TestOddRecords(t *testing.T) {
	t.Parallel()
	dir := home.Dir(t.TempDir())
	l := open(t, dir)
	long := call("a\x00\xff\"\\\n\u202e")
	long.Arguments = strings.Repeat("x", DefaultMaxArguments-1) + "é and more"
	check(t, l.Append(Committed, long))
	got := must(l.Get(t.Context(), 1)).GetRecord()
	if len(got.GetArguments()) != DefaultMaxArguments-1 || got.GetArgumentsCut() != 11 || got.GetTool() != "a\x00\ufffd\"\\\n\u202e" {
		t.Errorf("kept %d bytes and cut %d of %q", len(got.GetArguments()), got.GetArgumentsCut(), got.GetTool())
	}
	for _, refused := range []*pb.Record{{}, {Kind: pb.KindCall, Reason: strings.Repeat("x", MaxRecordBytes)}} {
		if err := l.Append(Committed, call("beside it"), refused); err == nil {
			t.Error("a record with no kind, or over the limit, was taken")
		}
	}
	if report := verified(t, dir); report.Records != 1 {
		t.Errorf("report = %+v", report)
	}
}

func TestSchemaVersions(t *testing.T) {
	dir := closedLog(t, 3)
	first := migrations
	migrations = append(slices.Clone(first), "CREATE TABLE later (a); CREATE TABLE later_still (b)")
	l, err := Open(dir, Options{})
	if check(t, err); l.State().GetRecords() != 3 {
		t.Error("upgrading lost records")
	}
	check(t, l.Close())
	verified(t, dir)
	migrations = first

	before := contents(dir)
	_, openErr := Open(dir, Options{})
	_, verifyErr := Verify(t.Context(), dir, nil, nil)
	for _, err := range []error{openErr, verifyErr} {
		if err == nil || !strings.Contains(err.Error(), "schema version 2") {
			t.Errorf("a newer schema: %v", err)
		}
	}
	if !maps.Equal(before, contents(dir)) {
		t.Error("a newer log was changed")
	}
}

func TestALargeLogIsWarnedOf(t *testing.T) {
	t.Parallel()
	dir := closedLog(t, 1)
	check(t, os.Truncate(dir.Join(databaseFile), LargeLogBytes)) // sparse; SQLite ignores what is past its last page
	if state := open(t, dir).State(); !strings.Contains(state.GetWarning(), "audit prune") {
		t.Errorf("state = %v", state)
	}
}

func TestReadersDoNotMakeTheWALGrow(t *testing.T) {
	t.Parallel()
	dir := home.Dir(t.TempDir())
	l := open(t, dir)
	appendCalls(t, l, 1000)
	next, stop := iter.Pull2(l.Scan(t.Context(), nil))
	defer stop()
	_, _, _ = next() // and stall
	large := call("write")
	large.Arguments = strings.Repeat("x", DefaultMaxArguments)
	for range 5 {
		for l.store.Load().walInUse() < walDrainBytes {
			check(t, l.Append(Committed, large))
		}
		eventually(t, "draining", func() bool { return l.store.Load().walInUse() < walDrainBytes/2 })
	}
	if size := must(os.Stat(dir.Join(walFile))).Size(); size > 2*walDrainBytes {
		t.Errorf("the WAL has grown to %d bytes", size)
	}
}
