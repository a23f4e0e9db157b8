package e2e_test

import (
	"bytes"
	"errors"
	"os"
	"os/exec"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/agentgate-mcp/agentgate/e2e/harness"
)

// The log cannot be written between spoil and mend.
func testUnwritableLog(t *testing.T, w *harness.World, spoil, mend func()) {
	server := w.Fixture(harness.Script{})
	shim := w.Connect(server.Wrapped()...)
	mustWriteNumbered(t, w, shim, 0)

	// Space that the log already has may last for some calls.
	spoil()
	n := int64(1)
	for !writeNumbered(w, shim, n).Failed() {
		if n++; n > 5000 {
			t.Fatal("calls are never refused")
		}
	}
	ran := int(n)
	mustRefuseNumbered(t, w, shim, n, "log")
	if reply := shim.Call("read_file", harness.Args{"path": w.InProject("file-0")}); !reply.Refused() {
		t.Errorf("a read went out unrecorded: %s", reply)
	}
	if status := w.CtlJSON("status")[0]; status.Get("log.failure").Str() == "" {
		t.Errorf("the status does not show the failure: %s", status)
	}

	mend()
	mustWriteNumbered(t, w, shim, n+1)
	assertEachCallRecorded(t, w, server, ran+1)
}

func TestFileSizeLimit(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	limit := func(bytes uint64) func() {
		return func() {
			if err := unix.Prlimit(w.DaemonPID(), unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: bytes, Max: unix.RLIM_INFINITY}, nil); err != nil {
				t.Fatal(err)
			}
		}
	}
	testUnwritableLog(t, w, limit(0), limit(unix.RLIM_INFINITY))
}

// This one fills a real file system: a small one, which only the test can see.
func TestFullDisk(t *testing.T) {
	t.Parallel()
	if !withOwnMounts(t) {
		return
	}
	disk := t.TempDir()
	if err := unix.Mount("tmpfs", disk, "tmpfs", 0, "size=8m,mode=0700"); err != nil {
		t.Skipf("cannot mount a small file system: %v", err)
	}
	t.Cleanup(func() { _ = unix.Unmount(disk, unix.MNT_DETACH) })
	w := harness.New(t)
	w.GateHome = disk
	ballast := w.InGateHome("ballast")
	fill := func() {
		if err := os.WriteFile(ballast, make([]byte, 8<<20), 0o600); !errors.Is(err, syscall.ENOSPC) {
			t.Fatalf("the disk did not fill: %v", err)
		}
	}
	testUnwritableLog(t, w, fill, func() { _ = os.Remove(ballast) })
}

// withOwnMounts runs the test again in a new user and mount namespace, and is true there.
func withOwnMounts(t *testing.T) bool {
	const marker = "E2E_OWN_MOUNTS"
	if os.Getenv(marker) != "" {
		return true
	}
	again := harness.Rerun(t, marker+"=1")
	again.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:  syscall.CLONE_NEWUSER | syscall.CLONE_NEWNS,
		UidMappings: []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}},
	}
	output, err := again.CombinedOutput()
	if _, ran := errors.AsType[*exec.ExitError](err); ran {
		t.Fatalf("%s", output)
	} else if err != nil || bytes.Contains(output, []byte("--- SKIP")) {
		t.Skipf("this system allows no private mounts: %v\n%s", err, output)
	}
	t.Logf("%s", output)
	return false
}
