package vault

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	pb "github.com/agentgate-mcp/agentgate/proto/agentgate/v1"
)

// watchedFile returns a file in which a value is hidden, and its placeholder.
func watchedFile(t *testing.T, v *Vault) (file, hidden string) {
	t.Helper()
	folder, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	file = writeFile(t, filepath.Join(folder, ".env"), "A=hunter2\n")
	return file, v.Hide(password("hunter2"), &Source{Origin: "a", File: file})
}

func awaitRestore(t *testing.T, reports chan *pb.Report) {
	t.Helper()
	select {
	case report := <-reports:
		if report.GetKind() != pb.KindRestore || !strings.HasPrefix(report.GetReason(), "put back 1 ") || strings.Contains(report.GetReason(), "hunter2") {
			t.Errorf("reported %v", report)
		}
	case <-time.After(time.Minute):
		t.Fatal("nothing was restored")
	}
}

func wantFile(t *testing.T, file, want string) {
	t.Helper()
	if got, err := os.ReadFile(file); err != nil || string(got) != want {
		t.Errorf("the file holds %q, want %q: %v", got, want, err)
	}
}

func TestWatchPutsTheValueBack(t *testing.T) {
	v, reports := newVault(t)
	file, hidden := watchedFile(t, v)
	writeFile(t, file, "\uFEFFA="+hidden+"\r\nB=\xff")
	awaitRestore(t, reports)
	wantFile(t, file, "\uFEFFA=hunter2\r\nB=\xff")

	saved := writeFile(t, file+".tmp", "C="+hidden)
	if err := errors.Join(os.Chmod(saved, 0o640), os.Rename(saved, file)); err != nil {
		t.Fatal(err)
	}
	awaitRestore(t, reports)
	wantFile(t, file, "C=hunter2")
	if info, err := os.Stat(file); err != nil || runtime.GOOS != "windows" && info.Mode().Perm() != 0o640 {
		t.Errorf("the mode changed: %v, %v", info, err)
	}
}

func TestCloseRestoresTheLastSave(t *testing.T) {
	v, _ := newVault(t)
	file, hidden := watchedFile(t, v)
	writeFile(t, file, hidden)
	v.Close()
	wantFile(t, file, "hunter2")
}

func TestWatchRestoresNowhereElse(t *testing.T) {
	v, _ := newVault(t)
	file, hidden := watchedFile(t, v)
	public := writeFile(t, filepath.Join(filepath.Dir(file), "public"), hidden)
	v.Hide(password("another"), &Source{Origin: "b", File: public})
	if err := errors.Join(os.Remove(file), os.Symlink(public, file)); err != nil {
		t.Skip(err)
	}
	v.Close()
	wantFile(t, public, hidden)
}

func TestWatchWaitsForAWriterToFinish(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux says whether a file is open for writing")
	}
	v, reports := newVault(t)
	file, hidden := watchedFile(t, v)
	editor, err := os.Create(file)
	if err != nil {
		t.Fatal(err)
	}
	fmt.Fprintln(editor, hidden)
	if v.watcher.check(file) {
		t.Error("a half-written file was taken as saved")
	}
	fmt.Fprint(editor, "the rest")
	editor.Close()
	awaitRestore(t, reports)
	wantFile(t, file, "hunter2\nthe rest")
}

func TestSaveByRenameDuringARewriteWins(t *testing.T) {
	v, _ := newVault(t)
	file, _ := watchedFile(t, v)
	v.Close()
	calls := 0
	_, _ = rewrite(file, func([]byte) ([]byte, int) {
		if calls++; calls == 2 {
			if err := os.Rename(writeFile(t, file+".tmp", "newer"), file); err != nil {
				t.Skip(err)
			}
		}
		return []byte("older"), 1
	})
	wantFile(t, file, "newer")
}

func TestWatchLimits(t *testing.T) {
	v, _ := newVault(t)
	if v.Hide(password("hunter2"), &Source{Origin: "remote"}); v.watcher.events != nil {
		t.Error("watching began with no file to watch")
	}
	first, hidden := watchedFile(t, v)
	last := ""
	for i := range MaxWatchedFiles {
		last = writeFile(t, fmt.Sprint(first, i), "hunter2")
		v.Hide(password("hunter2"), &Source{Origin: last, File: last})
	}
	large := hidden + strings.Repeat(" ", MaxFileBytes)
	writeFile(t, last, large)
	v.Close()
	if info, err := os.Stat(last); err != nil || info.Size() != int64(len(large)) || v.watcher.watches(first) || !v.watcher.watches(last) {
		t.Errorf("a limit was passed: %v", err)
	}
}
