package keeper

import (
	"os"
	"os/exec"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/agentgate-mcp/agentgate/internal/home"
	pb "github.com/agentgate-mcp/agentgate/proto/agentgate/v1"
)

var sandboxes = []struct {
	name     string
	settings *pb.Sandbox
}{
	{"plain", nil},
	{"no-network", &pb.Sandbox{NoNetwork: true}},
	{"contain", &pb.Sandbox{Contain: true}},
	{"allow-host", &pb.Sandbox{Contain: true, AllowHosts: []string{"a.invalid"}}},
}

// confined gives a command a scratch home, and skips where the kernel lacks a layer.
func confined(t testing.TB, settings *pb.Sandbox, command ...string) Spec {
	spec := Spec{
		Command: []string{"true"}, Env: []string{"HOME=" + t.TempDir(), "TMPDIR=" + t.TempDir()},
		ProjectRoot: t.TempDir(), Home: home.Dir(t.TempDir()), Sandbox: settings,
	}
	if _, err := tryStart(t, spec); err != nil && strings.Contains(err.Error(), "sandbox lacks") {
		t.Skip(err)
	}
	spec.Command = command
	return spec
}

func TestTheServerInheritsOnlyItsStreams(t *testing.T) {
	leaked, err := syscall.Open("/", syscall.O_RDONLY, 0)
	if err == nil {
		defer syscall.Close(leaked)
		leaked, err = unix.FcntlInt(uintptr(leaked), unix.F_DUPFD, 50)
	}
	if err != nil {
		t.Fatal(err)
	}
	defer syscall.Close(leaked)
	for _, sandbox := range sandboxes {
		t.Run(sandbox.name, func(t *testing.T) {
			runtime.LockOSThread() // The thread ends with the test, and its mask with it.
			blocked := unix.Sigset_t{}
			blocked.Val[0] = 1 << (unix.SIGUSR1 - 1)
			if err := unix.PthreadSigmask(unix.SIG_BLOCK, &blocked, nil); err != nil {
				t.Fatal(err)
			}
			// The fourth is the one through which ls reads the folder.
			if got := output(t, confined(t, sandbox.settings, "ls", "/proc/self/fd")); got != "0\n1\n2\n3\n" {
				t.Errorf("descriptors: %q", got)
			}
			if got := output(t, confined(t, sandbox.settings, "grep", "SigBlk", "/proc/self/status")); got != "SigBlk:\t0000000000000000\n" {
				t.Errorf("signals: %q", got)
			}
		})
	}
}

func TestTheServerDiesWithItsKeeperUnaided(t *testing.T) {
	for _, sandbox := range sandboxes {
		t.Run(sandbox.name, func(t *testing.T) {
			t.Parallel()
			server := mustStart(t, confined(t, sandbox.settings, self, "stubborn"))
			tree := readTree(t, server.Stdout, 1)
			_ = server.keeper.Kill()
			awaitGone(t, tree)
		})
	}
}

// BenchmarkStart times a server's whole life, for a server that exits at once.
func BenchmarkStart(b *testing.B) {
	b.Run("no keeper", func(b *testing.B) {
		for b.Loop() {
			if err := exec.Command("/bin/true").Run(); err != nil {
				b.Fatal(err)
			}
		}
	})
	for _, sandbox := range sandboxes {
		b.Run(sandbox.name, func(b *testing.B) {
			spec := confined(b, sandbox.settings, "/bin/true")
			spec.Env = append(spec.Env, "PATH="+os.Getenv("PATH"))
			for b.Loop() {
				server := mustStart(b, spec)
				server.Wait()
				closeAll(server.Stdin, server.Stdout)
			}
		})
	}
}
