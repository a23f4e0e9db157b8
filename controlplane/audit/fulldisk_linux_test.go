package audit

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/agentgate-mcp/agentgate/internal/home"
)

// exhaust appends until the disk is full, then frees room and sees that all works again.
func exhaust(l *Log, free func() error) error {
	ctx := context.Background()
	var last uint64
	for failures := 0; failures < 20; {
		record := call("write")
		record.Arguments = strings.Repeat("x", 20_000)
		if err := l.Append(Durability(last%2), record); err == nil {
			last = record.GetId()
		} else if failures++; asDamage(err) != nil || record.GetId() != 0 {
			return fmt.Errorf("record %d: %w", record.GetId(), err)
		}
	}
	if state := l.State(); state.GetFailure() == "" || state.GetRecords() != last {
		return fmt.Errorf("%d records were committed; state = %v", last, state)
	}
	_, _ = l.Prune(ctx, time.Now(), Actor{}, nil) // it may get anywhere
	if report, err := Verify(ctx, l.dir, nil, nil); err != nil || !report.OK {
		return fmt.Errorf("on the full disk: %+v, %w", report, err)
	}
	if err := errors.Join(free(), l.Append(Synced, call("again"))); err != nil {
		return err
	}
	if _, err := l.Prune(ctx, time.Now(), Actor{}, nil); err != nil {
		return err
	}
	return l.Close()
}

func fillToLimit(l *Log) int {
	limit := func(size uint64) error {
		return unix.Setrlimit(unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: size, Max: unix.RLIM_INFINITY})
	}
	if err := errors.Join(limit(1<<20), exhaust(l, func() error { return limit(unix.RLIM_INFINITY) })); err != nil {
		fmt.Println(err)
		return 1
	}
	return 0
}

func TestWriteErrorsAreNotTampering(t *testing.T) {
	t.Parallel()
	dir := home.Dir(t.TempDir())
	if output, err := child(t, "limit", dir).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	verified(t, dir)
}

func TestAFullDiskIsNotTampering(t *testing.T) {
	t.Parallel()
	disk := t.TempDir()
	if err := unix.Mount("tmpfs", disk, "tmpfs", 0, "size=32m"); err != nil {
		t.Skip("cannot mount a small disk:", err)
	}
	t.Cleanup(func() { check(t, unix.Unmount(disk, unix.MNT_DETACH)) })
	dir, ballast := home.Dir(filepath.Join(disk, "home")), filepath.Join(disk, "ballast")

	// The first start fails at each of its steps in turn.
	_ = os.WriteFile(ballast, make([]byte, 32<<20), 0o600)
	l, err := Open(dir, Options{})
	for size := int64(32 << 20); err != nil && size > 31<<20; l, err = Open(dir, Options{}) {
		size -= 4096
		check(t, os.Truncate(ballast, size))
	}
	check(t, err)
	defer l.Close()

	check(t, os.Truncate(ballast, 21<<20))
	check(t, exhaust(l, func() error { return os.Remove(ballast) }))
	verified(t, dir)
}
