package e2e_test

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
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
	if !inNamespaceAs(t, 0) {
		return
	}
	disk := smallDisk(t, 8)
	w := harness.New(t)
	w.GateHome = disk
	var free func()
	testUnwritableLog(t, w, func() { free = fillDisk(t, disk) }, func() { free() })
}

// smallDisk mounts a file system. Call it before harness.New, so that it outlasts the world.
func smallDisk(t *testing.T, mebibytes int) string {
	disk := t.TempDir()
	if err := unix.Mount("tmpfs", disk, "tmpfs", 0, fmt.Sprintf("size=%dm,mode=0700", mebibytes)); err != nil {
		t.Skipf("cannot mount a small file system: %v", err)
	}
	t.Cleanup(func() { _ = unix.Unmount(disk, unix.MNT_DETACH) })
	return disk
}

func fillDisk(t *testing.T, disk string) (free func()) {
	ballast := filepath.Join(disk, "ballast")
	file, err := os.Create(ballast)
	for chunk := make([]byte, 1<<20); err == nil; {
		_, err = file.Write(chunk)
	}
	if !errors.Is(err, syscall.ENOSPC) {
		t.Errorf("the disk did not fill: %v", err)
	}
	_ = file.Close()
	return func() { _ = os.Remove(ballast) }
}

// inNamespaceAs runs the test again as this user of a new user and mount namespace, and is true there.
func inNamespaceAs(t *testing.T, user int) bool {
	if harness.IsRerun() {
		return true
	}
	again := harness.Rerun(t)
	again.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:  syscall.CLONE_NEWUSER | syscall.CLONE_NEWNS,
		UidMappings: []syscall.SysProcIDMap{{ContainerID: user, HostID: os.Getuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{ContainerID: user, HostID: os.Getgid(), Size: 1}},
	}
	output, err := again.CombinedOutput()
	if _, ran := errors.AsType[*exec.ExitError](err); ran {
		t.Fatalf("%s", output)
	} else if err != nil || bytes.Contains(output, []byte("--- SKIP")) {
		t.Skipf("this system lacks what the test needs: %v\n%s", err, output)
	}
	t.Logf("%s", output)
	return false
}
