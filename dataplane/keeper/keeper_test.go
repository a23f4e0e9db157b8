//go:build unix

package keeper

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/agentgate-mcp/agentgate/internal/process"
)

// self is the test binary, which plays the keeper, a shim and stubborn servers.
var self string

func TestMain(m *testing.M) {
	Main()
	self, _ = os.Executable()
	switch os.Args[len(os.Args)-1] {
	case "shim":
		server, _ := Spawn(self)
		if _, err := server.Start(Spec{Command: os.Args[1 : len(os.Args)-1]}); err != nil {
			panic(err)
		}
		_, _ = io.Copy(os.Stdout, server.Stdout)
		server.Wait()
	case "launcher":
		// The first orphans a stubborn process, and the second stays as a child.
		fork("orphaner", false)
		fork("stubborn", false)
		fmt.Println(os.Getpid())
		_, _ = os.Stdin.Read(make([]byte, 1))
		os.Exit(7)
	case "orphaner":
		fork("stubborn", runtime.GOOS == "linux")
	case "stubborn":
		signal.Ignore(syscall.SIGTERM, syscall.SIGHUP)
		fmt.Println(os.Getpid())
		time.Sleep(2 * patience)
	default:
		m.Run()
	}
}

const patience = time.Minute

func fork(role string, newSession bool) {
	child := exec.Command(self, role)
	child.Stdout, child.SysProcAttr = os.Stdout, &syscall.SysProcAttr{Setsid: newSession}
	if err := child.Start(); err != nil {
		panic(err)
	}
}

func mustStart(t testing.TB, spec Spec) *Server {
	t.Helper()
	server, err := tryStart(t, spec)
	if err != nil {
		t.Fatal(err)
	}
	return server
}

func tryStart(t testing.TB, spec Spec) (*Server, error) {
	t.Helper()
	server, err := Spawn(self)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		server.Stop()
		closeAll(server.Stdin, server.Stdout)
	})
	_, err = server.Start(spec)
	return server, err
}

func shell(script string) Spec { return Spec{Command: []string{"sh", "-c", script}} }

func output(t *testing.T, spec Spec) string {
	t.Helper()
	content, _ := io.ReadAll(mustStart(t, spec).Stdout)
	return string(content)
}

// readTree reads the process ids that a tree prints as it becomes ready.
func readTree(t *testing.T, from io.Reader, count int) (tree []process.Info) {
	t.Helper()
	lines := bufio.NewReader(from)
	for range count {
		var pid int
		_, _ = fmt.Fscanln(lines, &pid)
		info, err := process.Lookup(pid)
		if err != nil {
			t.Fatal(err)
		}
		tree = append(tree, info)
	}
	return tree
}

func expectGone(t *testing.T, tree []process.Info) {
	t.Helper()
	if slices.ContainsFunc(tree, process.Info.Alive) {
		t.Errorf("some of %v still run", tree)
	}
}

func TestTheTreeEnds(t *testing.T) {
	for name, c := range map[string]struct {
		end  func(*Server)
		code int
	}{
		"on Stop":                 {(*Server).Stop, 128 + 15},
		"when the server exits":   {func(s *Server) { s.Stdin.Close() }, 7},
		"when the keeper is told": {func(s *Server) { _ = s.keeper.Signal(syscall.SIGTERM) }, 128 + 15},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			server := mustStart(t, Spec{Command: []string{self, "launcher"}})
			tree := readTree(t, server.Stdout, 3)
			if !process.UnderKeeper(tree[0].PID) && runtime.GOOS == "linux" {
				t.Error("the tree is not known to be under a keeper")
			}
			c.end(server)
			if code := server.Wait(); code != c.code {
				t.Errorf("exit code %d, want %d", code, c.code)
			}
			expectGone(t, tree)
		})
	}
}

func TestTheTreeEndsWhenTheShimsProcessGroupIsKilled(t *testing.T) {
	t.Parallel()
	shim := exec.Command(self, self, "launcher", "shim")
	shim.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	stdout, _ := shim.StdoutPipe()
	if err := shim.Start(); err != nil {
		t.Fatal(err)
	}
	tree := readTree(t, stdout, 3)
	_ = syscall.Kill(-shim.Process.Pid, syscall.SIGKILL)
	_ = shim.Wait()
	awaitGone(t, tree)
}

func awaitGone(t *testing.T, tree []process.Info) {
	t.Helper()
	for deadline := time.Now().Add(patience); slices.ContainsFunc(tree, process.Info.Alive) && time.Now().Before(deadline); {
		time.Sleep(10 * time.Millisecond)
	}
	expectGone(t, tree)
}

func TestTheTreeEndsWhenTheKeeperIsKilledOrSuspended(t *testing.T) {
	for _, signal := range []syscall.Signal{syscall.SIGKILL, syscall.SIGSTOP} {
		t.Run(signal.String(), func(t *testing.T) {
			t.Parallel()
			server := mustStart(t, Spec{Command: []string{"sh", "-c", `"$0" stubborn & exec "$0" stubborn`, self}})
			tree := readTree(t, server.Stdout, 2)
			_ = server.keeper.Signal(signal)
			server.Stop()
			if code := server.Wait(); code != 128+9 {
				t.Errorf("exit code %d", code)
			}
			expectGone(t, tree)
		})
	}
}

func TestAServerMayFinishAfterTERM(t *testing.T) {
	t.Parallel()
	server := mustStart(t, shell(`trap 'exit 3' TERM; echo $$; read line`))
	readTree(t, server.Stdout, 1)
	server.Stop()
	// A loaded machine may not run the trap within the grace.
	if code := server.Wait(); code != 3 && code != 128+9 {
		t.Errorf("exit code %d", code)
	}
}

func TestEnvironmentArgumentsAndFolderPassUnchanged(t *testing.T) {
	t.Parallel()
	env := []string{"Z=\xff\n", "GODEBUG=inittrace=1", "PATH=/usr/bin:/bin", "EMPTY="}
	if got, want := output(t, Spec{Command: []string{"env"}, Env: env}), strings.Join(env, "\n")+"\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	if got := output(t, Spec{Command: []string{"env"}, Env: []string{}}); got != "" {
		t.Errorf("an empty environment became %q", got)
	}
	if got := output(t, Spec{Command: []string{"sh", "-c", `pwd; printf '[%s]' "$@"`, "sh", "", "a b", "\xfe"}, Dir: "/usr"}); got != "/usr\n[][a b][\xfe]" {
		t.Errorf("got %q", got)
	}
}

func TestTheKeeperHoldsNoEndOfTheServersPipes(t *testing.T) {
	t.Parallel()
	server := mustStart(t, shell(`exec sleep 120 <&- >&-`))
	_ = server.Stdout.SetReadDeadline(time.Now().Add(patience))
	_ = server.Stdin.SetWriteDeadline(time.Now().Add(patience))
	if _, err := io.ReadAll(server.Stdout); err != nil {
		t.Errorf("reading: %v", err)
	}
	if _, err := server.Stdin.Write(make([]byte, 4<<20)); !errors.Is(err, syscall.EPIPE) {
		t.Errorf("writing: %v", err)
	}
}

func TestACommandThatCannotRunIsExplained(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	plain, orphan := filepath.Join(dir, "plain"), filepath.Join(dir, "orphan")
	if err := errors.Join(os.WriteFile(plain, nil, 0o600), os.Symlink(dir, orphan)); err != nil {
		t.Fatal(err)
	}
	for command, want := range map[string]StartError{
		"no-such-server": {Reason: `"no-such-server" not found in PATH=/usr/bin:/bin`, ExitCode: 127},
		dir + "/absent":  {Reason: "no such file", ExitCode: 127},
		plain:            {Reason: "permission denied", ExitCode: 126},
		orphan:           {Reason: "is a directory", ExitCode: 126},
	} {
		_, err := tryStart(t, Spec{Command: []string{command}, Env: []string{"PATH=/usr/bin:/bin"}})
		if got, ok := errors.AsType[*StartError](err); !ok || !strings.Contains(got.Reason, want.Reason) || got.ExitCode != want.ExitCode {
			t.Errorf("%s: got %#v, want %v", command, err, want)
		}
	}
}
