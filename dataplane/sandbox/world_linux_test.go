package sandbox

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/agentgate-mcp/agentgate/dataplane/sandbox/internal/stage"
	"github.com/agentgate-mcp/agentgate/internal/home"
	pb "github.com/agentgate-mcp/agentgate/proto/agentgate/v1"
)

const nobody = 65534

// fixture is a copy of the test binary that any user can run.
var fixture string

func TestMain(m *testing.M) {
	if len(os.Args) == 2 && (os.Args[1] == "starter" || os.Args[1] == "probe") {
		var r trial
		check(json.Unmarshal([]byte(os.Getenv("TRIAL")), &r))
		if os.Args[1] == "starter" {
			check(json.NewEncoder(os.Stdout).Encode(r.start()))
		} else {
			check(json.NewEncoder(os.Stdout).Encode(r.Targets.probe()))
		}
		return
	}
	dir, err := os.MkdirTemp("", "sandbox-fixture")
	check(err)
	defer os.RemoveAll(dir)
	fixture = filepath.Join(dir, "fixture")
	check(os.Chmod(dir, 0o755))
	check(copyFile("/proc/self/exe", fixture))
	m.Run()
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

// trial is one start of a server, by a process that stands for the keeper.
type trial struct {
	Targets targets
	Sandbox *pb.Sandbox
	// Command is the probe if it is empty.
	Command []string
	// ABI, if not zero, is the Landlock version to act on. Below zero, there is none.
	ABI          int
	NoNamespaces bool
}

type outcome struct {
	Err            string
	Containment    *pb.Containment
	Notes, Refused []string
	Output         string
}

func (r trial) start() (o outcome) {
	runtime.LockOSThread()
	// Yama would otherwise stop the probe, sandbox or not.
	_ = unix.Prctl(unix.PR_SET_PTRACER, unix.PR_SET_PTRACER_ANY, 0, 0, 0)
	if r.NoNamespaces {
		check(unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0))
		check(stage.InstallFilter(assemble([]callRule{
			{unix.SYS_CLONE, unix.EPERM, []condition{{0, unix.CLONE_NEWNET, unix.CLONE_NEWNET}}},
			{unix.SYS_CLONE, unix.EPERM, []condition{{0, unix.CLONE_NEWUSER, unix.CLONE_NEWUSER}}},
		})))
	}
	k := probeKernel()
	if r.ABI != 0 {
		k.landlock = max(0, min(k.landlock, r.ABI))
	}
	path, err := exec.LookPath(r.Command[0])
	check(err)
	output, input, err := os.Pipe()
	check(err)
	report := os.Stdout
	os.Stdout = input
	defer func() { os.Stdout = report }()
	var turn sync.Mutex
	server := &Server{}
	if Wanted(r.Sandbox) {
		server, err = start(Request{
			Path: path, Args: r.Command, Env: os.Environ(), Sandbox: r.Sandbox,
			ProjectRoot: r.Targets.Project, Home: home.Dir(r.Targets.GateHome),
			Refused: func(host string) { turn.Lock(); defer turn.Unlock(); o.Refused = append(o.Refused, host) },
		}, k)
	} else {
		server.Process, err = os.StartProcess(path, r.Command, &os.ProcAttr{Files: []*os.File{nil, input, os.Stderr}})
	}
	if err != nil {
		return outcome{Err: err.Error()}
	}
	defer server.Close()
	input.Close()
	var printed bytes.Buffer
	_, _ = printed.ReadFrom(output)
	_, _ = server.Process.Wait()
	turn.Lock()
	defer turn.Unlock()
	o.Containment, o.Notes, o.Output = server.Containment, server.Notes, printed.String()
	return o
}

// world is a scratch folder and listeners, for one user.
type world struct {
	targets
	t    *testing.T
	root string
	uid  int
	// stderr, if set, is the server's.
	stderr *os.File
}

// eachUser runs a test as the present user and, if that is root, as nobody too.
func eachUser(t *testing.T, test func(t *testing.T, uid int)) {
	t.Parallel()
	users := []int{os.Getuid()}
	if users[0] == 0 {
		users = append(users, nobody)
	}
	for _, uid := range users {
		t.Run(fmt.Sprint("uid", uid), func(t *testing.T) {
			t.Parallel()
			test(t, uid)
		})
	}
}

func newWorld(t *testing.T, uid int) *world {
	root, err := os.MkdirTemp("", "sandbox") //nolint:usetesting // Another user must get in, and a socket's path must be short.
	check(err)
	t.Cleanup(func() { os.RemoveAll(root) })
	in := func(name string) string { return filepath.Join(root, name) }
	makeFiles(t, root, "home/.ssh/id", "home/.npm/", "home/.agentgate/policy.yaml", "home/project/", "outside/secret", "outside/log", "outside/loose", "tmp/")
	w := &world{
		t: t, root: root, uid: uid,
		Project: in("home/project"), Outside: in("outside"), UserHome: in("home"), GateHome: in("home/.agentgate"),
		AllowedProgram: "/bin/uname", OtherProgram: "/bin/true",
		TCP4: listenStream(t, "tcp4", "127.0.0.1:0"), TCP6: listenStream(t, "tcp6", "[::1]:0"),
		UDP4: listenDatagram(t, "udp4", "127.0.0.1:0"), UDP6: listenDatagram(t, "udp6", "[::1]:0"),
		Socket: listenStream(t, "unix", in("home/project/s")), AbstractSocket: listenStream(t, "unix", "@"+root),
		DatagramSocket: listenDatagram(t, "unixgram", in("outside/d")),
		Web:            listenWeb(t), OtherWeb: listenWeb(t),
	}
	return w
}

// listenStream returns no address where the machine lacks the protocol.
func listenStream(t *testing.T, network, address string) string {
	listener, err := net.Listen(network, address)
	if err != nil {
		return ""
	}
	t.Cleanup(func() { listener.Close() })
	go echo(listener)
	return listener.Addr().String()
}

func listenDatagram(t *testing.T, network, address string) string {
	conn, err := net.ListenPacket(network, address)
	if err != nil {
		return ""
	}
	t.Cleanup(func() { conn.Close() })
	go func() {
		for data := make([]byte, 1); ; {
			_, from, err := conn.ReadFrom(data)
			if err != nil {
				return
			}
			_, _ = conn.WriteTo(data, from)
		}
	}()
	return conn.LocalAddr().String()
}

func listenWeb(t *testing.T) string {
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	t.Cleanup(server.Close)
	return server.Listener.Addr().String()
}

func (w *world) run(r trial) (o outcome) {
	w.t.Helper()
	r.Targets = w.targets
	if len(r.Command) == 0 {
		r.Command = []string{fixture, "probe"}
	}
	description, err := json.Marshal(r)
	check(err)
	var stderr strings.Builder
	starter := exec.Command(fixture, "starter")
	starter.Dir, starter.Stderr = w.Project, &stderr
	starter.Env = []string{"TRIAL=" + string(description), "HOME=" + w.UserHome, "TMPDIR=" + filepath.Join(w.root, "tmp"), "PATH=" + os.Getenv("PATH")}
	report, err := os.Create(filepath.Join(w.root, "report"))
	check(err)
	defer report.Close()
	starter.Stdout = report
	if w.stderr != nil {
		starter.Stderr = w.stderr
	}
	if w.uid != os.Getuid() {
		starter.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
		check(filepath.WalkDir(w.root, func(path string, _ fs.DirEntry, _ error) error { return os.Lchown(path, nobody, nobody) }))
	}
	if err := starter.Run(); err != nil {
		w.t.Fatalf("the starter failed: %v\n%s", err, &stderr)
	}
	if stderr.Len() > 0 {
		w.t.Log(&stderr)
	}
	content, err := os.ReadFile(report.Name())
	check(err)
	check(json.Unmarshal(content, &o))
	return o
}

func (o outcome) results(t *testing.T) (results map[string]string) {
	t.Helper()
	if o.Err != "" || json.Unmarshal([]byte(o.Output), &results) != nil {
		t.Fatalf("the probe did not run: %+v", o)
	}
	return results
}
