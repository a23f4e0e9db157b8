package harness

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// leakPatience is how long programs get to leave once their clients have gone.
const leakPatience = 20 * time.Second

// Running is a live process that descends from something the world started.
type Running struct {
	PID  int
	Args []string
}

func (r Running) isDaemon() bool { return filepath.Base(r.Args[0]) == "agentgated" }

// Processes lists the world's live processes, orphans included. They are known by
// the world's own folder in their environment.
func (w *World) Processes() (found []Running) {
	mark := "=" + w.Root + "/"
	if runtime.GOOS != "linux" {
		listing, err := exec.Command("ps", "-axwwE", "-o", "pid=,command=").Output()
		must(w.t, err)
		for line := range strings.Lines(string(listing)) {
			if fields := strings.Fields(line); strings.Contains(line, mark) {
				pid, _ := strconv.Atoi(fields[0])
				found = append(found, Running{pid, fields[1:]})
			}
		}
		return found
	}
	entries, err := os.ReadDir("/proc")
	must(w.t, err)
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil {
			continue
		}
		if env, _ := os.ReadFile("/proc/" + entry.Name() + "/environ"); bytes.Contains(env, []byte(mark)) {
			args, _ := os.ReadFile("/proc/" + entry.Name() + "/cmdline")
			found = append(found, Running{pid, strings.Split(strings.TrimSuffix(string(args), "\x00"), "\x00")})
		}
	}
	return found
}

// Alive reports whether a process of this world still runs.
func (w *World) Alive(pid int) bool {
	return slices.ContainsFunc(w.Processes(), func(r Running) bool { return r.PID == pid })
}

// AwaitExit waits until a process of this world has gone.
func (w *World) AwaitExit(pid int) {
	w.t.Helper()
	Eventually(w.t, "process "+strconv.Itoa(pid)+" to end", func() bool { return !w.Alive(pid) })
}

// Daemons lists the process ids of the world's daemons, and starts none.
func (w *World) Daemons() (pids []int) {
	for _, process := range w.Processes() {
		if process.isDaemon() {
			pids = append(pids, process.PID)
		}
	}
	return pids
}

// DaemonPID waits until exactly one daemon runs, and returns its process id.
func (w *World) DaemonPID() int {
	w.t.Helper()
	var pids []int
	Eventually(w.t, "exactly one daemon", func() bool {
		pids = w.Daemons()
		return len(pids) == 1
	})
	return pids[0]
}

// SignalDaemon signals the daemon, and returns its process id.
func (w *World) SignalDaemon(signal syscall.Signal) int {
	w.t.Helper()
	pid := w.DaemonPID()
	must(w.t, syscall.Kill(pid, signal))
	return pid
}

// FreezeDaemon stalls the daemon until it is sent SIGCONT.
func (w *World) FreezeDaemon() {
	w.t.Helper()
	pid := strconv.Itoa(w.SignalDaemon(syscall.SIGSTOP))
	// Its threads stop one by one, after the signal has been sent.
	Eventually(w.t, "the daemon to freeze", func() bool {
		threads, _ := filepath.Glob("/proc/" + pid + "/task/*/stat")
		return !slices.ContainsFunc(threads, func(path string) bool {
			stat, _ := os.ReadFile(path)
			return !bytes.Contains(stat, []byte(") T "))
		})
	})
}

// KillDaemon is kill -9. It returns once that daemon has gone; a shim may have
// started another by then.
func (w *World) KillDaemon() {
	w.t.Helper()
	w.AwaitExit(w.SignalDaemon(syscall.SIGKILL))
}

// endProcesses closes every program's input, as clients that quit do, and stops
// the daemon last, since a shim that is still there would start another.
func (w *World) endProcesses() {
	for _, program := range w.started() {
		program.hangUp()
	}
	for _, client := range w.clients {
		client.quit()
	}
	for _, pid := range w.Daemons() {
		_ = syscall.Kill(pid, syscall.SIGCONT)
	}
	poll(leakPatience, func() bool {
		return !slices.ContainsFunc(w.Processes(), func(r Running) bool {
			return r.Args[0] != "" && !r.isDaemon() && !slices.Contains(r.Args, "--routes")
		})
	})
	for _, pid := range w.Daemons() {
		_ = syscall.Kill(pid, syscall.SIGTERM)
	}
	poll(leakPatience, func() bool { return len(w.Processes()) == 0 })
	for _, left := range w.Processes() {
		w.t.Errorf("process %d was left running: %q", left.PID, left.Args)
		_ = syscall.Kill(left.PID, syscall.SIGKILL)
	}
}
