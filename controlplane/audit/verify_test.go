package audit

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/agentgate-mcp/agentgate/internal/home"
	"github.com/agentgate-mcp/agentgate/internal/lockfile"
	pb "github.com/agentgate-mcp/agentgate/proto/agentgate/v1"
)

func rebuildChain(t *testing.T, dir home.Dir) {
	tamper(t, dir, "UPDATE records SET body = replace(body, 'allow', 'deny') WHERE id = 4")
	db := connect(t, dir)
	var logID string
	check(t, db.QueryRow("SELECT id FROM log").Scan(&logID))
	for at := origin(logID); at.id < 10; {
		var body []byte
		check(t, db.QueryRow("SELECT body FROM records WHERE id = ?", at.id+1).Scan(&body))
		at = position{at.id + 1, link(at.hash, body)}
		must(db.Exec("UPDATE records SET hash = ? WHERE id = ?", at.hash[:], at.id))
	}
	check(t, db.Close())
}

func TestTamperingIsCaughtAndSetAside(t *testing.T) {
	t.Parallel()
	type change func(*testing.T, home.Dir)
	sql := func(statements string) change {
		return func(t *testing.T, dir home.Dir) { tamper(t, dir, statements) }
	}
	remove := func(names ...string) change {
		return func(t *testing.T, dir home.Dir) {
			for _, name := range names {
				check(t, os.Remove(dir.Join(name)))
			}
		}
	}
	edit := func(name string, edit func(string) string) change {
		return func(t *testing.T, dir home.Dir) {
			check(t, os.WriteFile(dir.Join(name), []byte(edit(contents(dir)[name])), 0o600))
		}
	}
	swap := func(names ...string) change {
		return func(t *testing.T, dir home.Dir) {
			other := closedLog(t, 10)
			for _, name := range names {
				check(t, os.Rename(other.Join(name), dir.Join(name)))
			}
		}
	}
	for name, c := range map[string]struct {
		change   change
		firstBad uint64
		says     string
	}{
		"edit":        {sql("UPDATE records SET body = replace(body, 'allow', 'deny') WHERE id IN (4, 7)"), 4, "was changed"},
		"edited hash": {sql("UPDATE records SET hash = randomblob(32) WHERE id = 10"), 10, "was changed"},
		"deletion":    {sql("DELETE FROM records WHERE id = 5"), 5, "record 5 is missing"},
		"reordering":  {sql("UPDATE records SET id = 99 WHERE id = 3; UPDATE records SET id = 3 WHERE id = 4; UPDATE records SET id = 4 WHERE id = 99"), 3, "moved"},
		"insertion":   {sql("INSERT INTO records SELECT 11, hash, body FROM records WHERE id = 10"), 11, "record 11"},
		"record zero": {sql("INSERT INTO records SELECT 0, hash, body FROM records WHERE id = 10"), 1, "start of the chain"},
		"cut tail":    {sql("DELETE FROM records WHERE id > 7"), 8, "records 8 to 10 are missing"},
		"cut head":    {sql("DELETE FROM records WHERE id < 3"), 1, "records 1 to 2 are missing"},
		"forged prune": {
			sql("UPDATE log SET base_id = 2, base_hash = (SELECT hash FROM records WHERE id = 2); DELETE FROM records WHERE id < 3"), 1, "records 1 to 2 are missing",
		},
		"emptied table":             {sql("DELETE FROM records"), 1, "records 1 to 10 are missing"},
		"dropped table":             {sql("DROP TABLE records"), 0, "tables"},
		"rebuilt chain":             {rebuildChain, 1, "rebuilt"},
		"emptied file":              {edit(databaseFile, func(string) string { return "" }), 1, "emptied"},
		"cut file":                  {edit(databaseFile, func(s string) string { return s[:2*pageBytes] }), 0, "damaged"},
		"not a database":            {edit(databaseFile, func(s string) string { return strings.Repeat("x", len(s)) }), 0, "damaged"},
		"edited bytes":              {edit(databaseFile, func(s string) string { return strings.Replace(s, `{"id":6,"time":"2`, `{"id":6,"time":"1`, 1) }), 6, "was changed"},
		"edited checkpoint":         {edit(checkpointFile, func(s string) string { return strings.Replace(s, "records 10", "records 9", 1) }), 0, "signature"},
		"deleted database":          {remove(databaseFile), 1, "deleted"},
		"deleted checkpoint":        {remove(checkpointFile), 0, "deleted"},
		"deleted both":              {remove(databaseFile, checkpointFile), 1, "deleted"},
		"deleted key":               {remove(keyFile), 0, "deleted"},
		"deleted key and database":  {remove(keyFile, databaseFile), 0, "deleted"},
		"swapped database":          {swap(databaseFile), 1, "swapped"},
		"swapped with a checkpoint": {swap(databaseFile, checkpointFile), 0, "not signed by this home's key"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dir := closedLog(t, 10)
			c.change(t, dir)
			before := contents(dir)
			report := must(Verify(t.Context(), dir, nil, nil))
			if report.OK || report.FirstBadID != c.firstBad || !strings.Contains(report.Problem, c.says) {
				t.Errorf("report = %+v", report)
			}
			if !maps.Equal(before, contents(dir)) {
				t.Error("verifying changed the home")
			}

			l := open(t, dir)
			kept := contents(setAsideIn(t, dir))
			if kept[databaseFile] != before[databaseFile] || kept[checkpointFile] != before[checkpointFile] {
				t.Error("the damaged log was not kept as it was")
			}
			first := must(l.Get(t.Context(), 1)).GetRecord()
			if first.GetStatus() != StatusDamaged || !strings.Contains(first.GetReason(), c.says) || l.State().GetDamage() != first.GetReason() {
				t.Errorf("the new log starts with %v; state %v", first, l.State())
			}
		})
	}
}

func setAsideIn(t *testing.T, dir home.Dir) home.Dir {
	t.Helper()
	folders := must(fs.Glob(os.DirFS(string(dir)), "audit-damaged-*"))
	if len(folders) != 1 {
		t.Fatalf("logs set aside: %v", folders)
	}
	return home.Dir(dir.Join(folders[0]))
}

func TestDamageIsReportedUntilAcknowledged(t *testing.T) {
	t.Parallel()
	dir := closedLog(t, 10)
	tamper(t, dir, "DELETE FROM records WHERE id = 5")
	check(t, open(t, dir).Close())
	l := open(t, dir)
	if report := must(Verify(t.Context(), dir, nil, nil)); report.OK || report.Problem != "" || report.Damage != l.State().GetDamage() {
		t.Errorf("report = %+v", report)
	}
	if report := must(Verify(t.Context(), setAsideIn(t, dir), nil, nil)); report.FirstBadID != 5 {
		t.Errorf("the kept log: %+v", report)
	}
	if _, err := l.Prune(t.Context(), time.Now(), Actor{}, nil); !errors.Is(err, ErrUnacknowledged) {
		t.Errorf("pruning the record of the damage: %v", err)
	}
	if damage := must(l.Acknowledge(t.Context(), Actor{"ada", "agentctl"})); !strings.Contains(damage, "record 5") || l.State().GetDamage() != "" {
		t.Errorf("acknowledged %q; state %v", damage, l.State())
	}
	if record := must(l.Get(t.Context(), 2)).GetRecord(); record.GetStatus() != StatusAcknowledged || record.GetActor() != "ada" {
		t.Errorf("record = %v", record)
	}
	verified(t, dir)
	if damage := must(l.Acknowledge(t.Context(), Actor{})); damage != "" {
		t.Errorf("acknowledged again: %q", damage)
	}
}

func TestOldDamageOutlivesLaterCheckpoints(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		statement string
		firstBad  uint64
	}{
		"record": {"UPDATE records SET body = replace(body, 'read', 'write') WHERE id = 7", 7},
		"index":  {"UPDATE blocks SET entries = (SELECT entries FROM blocks WHERE number = 0) WHERE number = 1", blockRecords + 1},
	} {
		t.Run(name, func(t *testing.T) {
			dir := closedLog(t, OpenCheckRecords+100)
			tamper(t, dir, c.statement)
			l := open(t, dir)
			check(t, l.Append(Synced, call("later")))
			check(t, l.Close())
			l = open(t, dir)
			if l.State().GetDamage() != "" {
				t.Fatal("Open found it, so this test shows nothing")
			}
			if report := must(l.Verify(t.Context(), nil)); report.FirstBadID != c.firstBad {
				t.Errorf("report = %+v", report)
			}
			if state := l.State(); state.GetDamage() == "" || state.GetRecords() != 1 {
				t.Errorf("state = %v", state)
			}
			if report := must(Verify(t.Context(), setAsideIn(t, dir), nil, nil)); report.FirstBadID != c.firstBad {
				t.Errorf("the kept log: %+v", report)
			}
		})
	}
}

func TestAKeptCheckpointCatchesWhoeverHoldsTheKey(t *testing.T) {
	t.Parallel()
	dir := closedLog(t, 5)
	older := contents(dir)
	l := open(t, dir)
	appendCalls(t, l, 5)
	saved := filepath.Join(t.TempDir(), "kept.txt")
	note := must(LatestCheckpoint(dir, time.Minute)).Note
	check(t, os.WriteFile(saved, []byte(byteOrderMark+strings.ReplaceAll(note, "\n", "\r\n")+"\r\n"), 0o600))
	kept := must(ReadCheckpoint(saved))
	check(t, l.Close())
	expect := func(firstBad uint64, says string) {
		t.Helper()
		report := must(Verify(t.Context(), dir, kept, nil))
		if report.FirstBadID != firstBad || !strings.Contains(report.Problem, says) {
			t.Errorf("report = %+v, want %d: %s", report, firstBad, says)
		}
	}
	expect(0, "")

	for name, content := range older {
		check(t, os.WriteFile(dir.Join(name), []byte(content), 0o600))
	}
	verified(t, dir)
	expect(6, "records 6 to 10 are missing")

	l = open(t, dir)
	appendCalls(t, l, 8)
	expect(1, "rebuilt")
	must(l.Prune(t.Context(), time.Now().Add(time.Hour), Actor{}, nil))
	expect(10, "proves nothing")
	check(t, l.Close())

	check(t, os.RemoveAll(string(dir)))
	expect(1, "deleted")
	check(t, open(t, dir).Close())
	expect(1, "replaced")
}

func TestFilesChangedUnderAnOpenLogAreNoticed(t *testing.T) {
	t.Parallel()
	if runtime.GOOS == "windows" {
		t.Skip("Windows does not let open files be replaced")
	}
	for name, change := range map[string]func(dir, other home.Dir) error{
		"deleted":     func(dir, _ home.Dir) error { return os.Remove(dir.Join(databaseFile)) },
		"WAL deleted": func(dir, _ home.Dir) error { return os.Remove(dir.Join(walFile)) },
		"swapped":     func(dir, other home.Dir) error { return os.Rename(other.Join(databaseFile), dir.Join(databaseFile)) },
		"emptied":     func(dir, _ home.Dir) error { return os.Truncate(dir.Join(databaseFile), 0) },
		"overwritten": func(dir, other home.Dir) error {
			return os.WriteFile(dir.Join(databaseFile), must(os.ReadFile(other.Join(databaseFile))), 0o600)
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dir, changed := home.Dir(filepath.Join(t.TempDir(), "home")), make(chan struct{}, 1)
			l := must(Open(dir, Options{Changed: func() { signal(changed) }}))
			defer l.Close()
			check(t, l.Append(Synced, call("before")))
			check(t, change(dir, closedLog(t, 300)))
			eventually(t, "noticing", func() bool { return l.State().GetDamage() != "" })
			<-changed
			check(t, l.Append(Synced, call("after")))
			if report := must(Verify(t.Context(), dir, nil, nil)); report.Problem != "" || report.Damage == "" || report.Records != 2 {
				t.Errorf("report = %+v", report)
			}
		})
	}
}

func TestAWipedHomeIsLeftToTheNextDaemon(t *testing.T) {
	t.Parallel()
	if runtime.GOOS == "windows" {
		t.Skip("Windows does not let open files be moved")
	}
	dir := home.Dir(filepath.Join(t.TempDir(), "home"))
	old := open(t, dir)
	if _, err := Open(dir, Options{}); !errors.Is(err, lockfile.ErrHeld) {
		t.Errorf("a second Open: %v", err)
	}
	check(t, os.Rename(string(dir), string(dir)+".gone"))
	if err := old.Append(Committed, call("lost")); err == nil {
		t.Error("a record was taken with no home")
	}
	check(t, open(t, dir).Append(Synced, call("new")))
	if err := old.Append(Committed, call("lost")); err == nil || old.Close() == nil {
		t.Error("the old log went on working")
	}
	if report := verified(t, dir); report.Records != 1 {
		t.Errorf("report = %+v", report)
	}
}

func TestAnAppendNeverGoesToADeletedFile(t *testing.T) {
	t.Parallel()
	if runtime.GOOS == "windows" {
		t.Skip("Windows does not let open files be deleted")
	}
	dir := home.Dir(t.TempDir())
	l := open(t, dir)
	check(t, os.Remove(dir.Join(databaseFile)))
	check(t, l.Append(Committed, call("after")))
	if tool := must(l.Get(t.Context(), 2)).GetRecord().GetTool(); tool != "after" {
		t.Errorf("record 2 is %q", tool)
	}
}

func TestOpenChecksABoundedTail(t *testing.T) {
	t.Parallel()
	for id, found := range map[int]bool{1: false, 20: true} {
		dir := home.Dir(t.TempDir())
		l := open(t, dir)
		for range OpenCheckBytes/DefaultMaxArguments + 10 {
			check(t, l.Append(Committed, &pb.Record{Kind: pb.KindCall, Arguments: strings.Repeat("x", DefaultMaxArguments)}))
		}
		check(t, l.Close())
		tamper(t, dir, fmt.Sprintf("UPDATE records SET body = replace(body, 'call', 'mode') WHERE id = %d", id))
		if damage := open(t, dir).State().GetDamage(); (damage != "") != found {
			t.Errorf("with record %d changed, damage = %q", id, damage)
		}
	}
}

func TestOnlyTheStartOfAHugeFileIsReadAsACheckpoint(t *testing.T) {
	t.Parallel()
	dir := closedLog(t, 1)
	padded := strings.Repeat("\n", MaxCheckpointBytes) + contents(dir)[checkpointFile]
	check(t, os.WriteFile(dir.Join("kept"), []byte(padded), 0o600))
	if _, err := ReadCheckpoint(dir.Join("kept")); err == nil || !strings.Contains(err.Error(), "not a valid checkpoint") {
		t.Errorf("ReadCheckpoint = %v", err)
	}
}

func TestALogThatCannotBeOpenedIsExplainedAndIsNotDamage(t *testing.T) {
	t.Parallel()
	dir := closedLog(t, 1)
	check(t, os.Mkdir(dir.Join(walFile), 0o700))
	if report, err := Verify(t.Context(), dir, nil, nil); err == nil || !strings.Contains(err.Error(), "must be able to read") {
		t.Errorf("Verify = %v, %v", report, err)
	}
}
