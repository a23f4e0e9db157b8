package e2e_test

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"syscall"

	"github.com/agentgate-mcp/agentgate/e2e/harness"
)

var (
	parkedForAClient = regexp.MustCompile(`(?s)^goroutine [^\n]*\[(select|chan |IO wait|sleep).*(gate\.\(\*connection\)|\(\*http2Server\))`)
	parkedForACall   = regexp.MustCompile(`(?s)^goroutine [^\n]*\[(select|chan |IO wait|sleep).*relay\.\(\*(request|hold)\)`)
)

// descriptors counts what a process has open, and says what that is.
func descriptors(pid int) (count int, targets string) {
	folder := fmt.Sprintf("/proc/%d/fd/", pid)
	entries, _ := os.ReadDir(folder)
	for _, entry := range entries {
		target, _ := os.Readlink(folder + entry.Name())
		targets += target + "\n"
	}
	return len(entries), targets
}

// checkLeaks ends the daemon, since that is how it is made to list its goroutines.
func (s *soak) checkLeaks() {
	harness.Eventually(s, "all but the daemon and the person to end", func() bool { return len(s.w.Processes()) == 2 })
	s.w.AwaitJSON(func(status harness.JSON) bool {
		return len(status.Get("connections").List()) == 0 && status.Get("pending_approvals").Int() == 0
	}, "status")
	daemon := s.w.DaemonPID()
	harness.Eventually(s, "the daemon to close all sockets but its listeners, and all that is gone", func() bool {
		count, targets := descriptors(daemon)
		return count < 32 && strings.Count(targets, "socket:") == 3 && !strings.Contains(targets, "(deleted)")
	})

	path := s.w.InGateHome("daemon.log")
	log := s.w.Read(path)
	s.w.AwaitExit(s.w.SignalDaemon(syscall.SIGQUIT))
	dump := strings.TrimPrefix(s.w.Read(path), log)
	s.w.Write(path, log) // the harness would take the dump for a panic
	s.checkGoroutines(dump, "daemon.Run", parkedForAClient)
}

// checkLeaks ends an idle shim that has outlived several daemons.
func (u *soakUser) checkLeaks(stderrFile string) {
	s := u.s
	u.call("echo", mayRun, harness.Args{}) // all that was cancelled has now been withdrawn
	// Its sockets lead to its keeper and to the daemon.
	if count, targets := descriptors(u.shim.PID); count > 24 || strings.Count(targets, "socket:") > 2 {
		s.Errorf("a shim has these open:\n%s", targets)
	}
	u.killed.Store(true)
	u.shim.Signal(syscall.SIGQUIT)
	u.shim.Wait()
	log, dump, _ := strings.Cut(s.w.Read(stderrFile), "SIGQUIT")
	if strings.Contains(log, "DATA RACE") || strings.Contains(log, relayToken) {
		s.Errorf("a race or the secret in a shim's stderr:\n%s", log)
	}
	s.checkGoroutines(dump, "stdio.Serve", parkedForACall)
	if count := strings.Count(dump, "(*http2Client).reader("); count > 1 {
		s.Errorf("a shim still reads from %d daemons:\n%s", count, dump)
	}
}

func (s *soak) checkGoroutines(dump, mainFunction string, leaked *regexp.Regexp) {
	if !strings.Contains(dump, mainFunction) {
		s.Errorf("%s is not among the goroutines: %s", mainFunction, dump)
	}
	for stack := range strings.SplitSeq(dump, "\n\n") {
		if leaked.MatchString(stack) {
			s.Errorf("a goroutine has outlived its work:\n%s", stack)
		}
	}
}
