package audit

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/agentgate-mcp/agentgate/internal/home"
)

const childJob = "AUDIT_TEST_JOB"

// runChild works on a log until it is killed, and prints the id of each record that it was told is committed.
func runChild(job string, dir home.Dir) int {
	l := must(Open(dir, Options{}))
	if job == "limit" {
		return fillToLimit(l)
	}
	if job == "prune" {
		go func() {
			for {
				must(l.Prune(context.Background(), time.Now(), Actor{}, nil))
			}
		}()
	}
	for n := 0; ; n++ {
		record := call("read")
		record.Arguments = strings.Repeat("x", n%7*3000)
		if l.Append(Durability(min(n%50, 1)^1), record) != nil {
			return 1
		}
		fmt.Println(record.GetId())
	}
}

func child(t *testing.T, job string, dir home.Dir) *exec.Cmd {
	cmd := exec.CommandContext(t.Context(), must(os.Executable()))
	cmd.Env = append(os.Environ(), childJob+"="+job, home.Variable+"="+string(dir))
	return cmd
}

func TestAKilledProcessLosesNothingAndIsNotTampering(t *testing.T) {
	t.Parallel()
	for _, job := range []string{"append", "prune"} {
		t.Run(job, func(t *testing.T) {
			t.Parallel()
			dir := home.Dir(t.TempDir())
			for _, appends := range []int{1, 300, 1500, 40} {
				cmd := child(t, job, dir)
				lines := bufio.NewScanner(must(cmd.StdoutPipe()))
				check(t, cmd.Start())
				var last uint64
				for n := 1; lines.Scan(); n++ {
					if last = must(strconv.ParseUint(lines.Text(), 10, 64)); n == appends {
						if job == "append" {
							verified(t, dir) // beside the writer
						}
						check(t, cmd.Process.Kill())
					}
				}
				if _ = cmd.Wait(); cmd.ProcessState.Exited() && runtime.GOOS != "windows" {
					t.Fatal("the writer ended by itself")
				}
				before := contents(dir)
				if report := verified(t, dir); report.Pruned+report.Records < last {
					t.Fatalf("record %d was committed; report = %+v", last, report)
				}
				if !maps.Equal(before, contents(dir)) {
					t.Error("verifying changed the home")
				}
			}
			check(t, open(t, dir).Close())
			if report := verified(t, dir); report.Unsealed != 0 {
				t.Errorf("report = %+v", report)
			}
		})
	}
}

// A power cut keeps what was synced, and any part of what was written since.
func TestAPowerCutIsNotTampering(t *testing.T) {
	t.Parallel()
	dir := home.Dir(t.TempDir())
	l := open(t, dir)
	appendCalls(t, l, 20)
	check(t, l.store.Load().seal(nil))
	check(t, l.Append(Synced, call("write")))
	l.store.Load().sealing.Lock()
	synced := must(os.ReadFile(dir.Join(walFile)))
	for range 10 {
		appendCalls(t, l, 30)
	}
	files := contents(dir)
	l.store.Load().sealing.Unlock()

	random := rand.New(rand.NewPCG(1, 2))
	for trial := range 12 {
		wal := []byte(files[walFile])
		old := append(bytes.Clone(synced), make([]byte, len(wal))...)
		for sector := 0; sector < len(wal); sector += 512 {
			if random.IntN(1+trial*20) == 0 {
				copy(wal[sector:], old[sector:sector+512])
			}
		}
		after := home.Dir(t.TempDir())
		for name, content := range files {
			check(t, os.WriteFile(after.Join(name), []byte(content), 0o600))
		}
		check(t, os.WriteFile(after.Join(walFile), wal, 0o600))
		if report := verified(t, after); report.Records < 21 {
			t.Errorf("a synced record was lost: %+v", report)
		}
		reopened := open(t, after)
		check(t, reopened.Append(Synced, call("again")))
		check(t, reopened.Close())
		verified(t, after)
	}
}

func TestAFailedSyncIsRefusedAndRecorded(t *testing.T) {
	t.Parallel()
	dir := home.Dir(t.TempDir())
	l := open(t, dir)
	setSync(l, func(*os.File) error { return syscall.EIO })
	if err := l.Append(Synced, call("write")); !errors.Is(err, syscall.EIO) {
		t.Fatalf("Append = %v", err)
	}
	if state := l.State(); state.GetFailure() == "" || state.GetSealed() != 0 {
		t.Errorf("state = %v", state)
	}
	if related := must(l.Get(t.Context(), 1)).GetRelated(); len(related) != 1 || related[0].GetStatus() != StatusSyncFailed {
		t.Errorf("the log says %v", related)
	}
	setSync(l, syncData)
	check(t, l.Append(Synced, call("again")))
	eventually(t, "recovery", func() bool { state := l.State(); return state.GetFailure() == "" && state.GetSealed() == 3 })
	verified(t, dir)
}

func TestAnInterruptedStartIsFinished(t *testing.T) {
	t.Parallel()
	for _, unwritten := range [][]string{{keyFile}, {keyFile, checkpointFile}, {keyFile, checkpointFile, databaseFile}} {
		dir := closedLog(t, 0)
		for _, name := range unwritten {
			check(t, os.Remove(dir.Join(name)))
		}
		if _, err := Verify(t.Context(), dir, nil, nil); !errors.Is(err, ErrNoLog) {
			t.Errorf("without %v: %v", unwritten, err)
		}
		check(t, open(t, dir).Close())
		verified(t, dir)
	}
}

func TestAnInterruptedSettingAsideIsFinished(t *testing.T) {
	t.Parallel()
	for steps := range 4 {
		dir := closedLog(t, 10)
		database := contents(dir)[databaseFile]
		m := &move{dir, "audit-damaged-1", "why"}
		for _, step := range []func() error{
			func() error {
				return errors.Join(os.Mkdir(dir.Join(m.folder), 0o700), os.Rename(dir.Join(databaseFile), dir.Join(m.folder, databaseFile)))
			},
			func() error { return m.moveFiles(nil) },
			func() error { return createLog(dir, m.reason) },
		}[:steps] {
			check(t, step())
		}
		check(t, os.WriteFile(dir.Join(moveFile), []byte(m.folder+"\n"+m.reason), 0o600))
		if report := must(Verify(t.Context(), dir, nil, nil)); report.OK {
			t.Errorf("after %d steps: %+v", steps, report)
		}
		if state := open(t, dir).State(); state.GetDamage() != "why" || state.GetRecords() != 1 || contents(setAsideIn(t, dir))[databaseFile] != database {
			t.Errorf("after %d steps: %v", steps, state)
		}
	}
}
