package harness

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"
)

// Set by Main.
var e2eDir, binDir string

// builtVariable tells a test run that the one that started it has built everything.
const builtVariable = "E2E_BUILT"

// Main builds the product, all of e2e/cmd and the Go SDK's everything-server,
// then runs the tests. The output folder is kept, so that a program that has
// not changed is not linked again.
func Main(m *testing.M) {
	if err := build(); err != nil {
		fmt.Fprintln(os.Stderr, "cannot build the programs under test:", err)
		os.Exit(1)
	}
	os.Exit(m.Run())
}

func build() (err error) {
	if e2eDir, err = os.Getwd(); err != nil {
		return err
	}
	binDir = filepath.Join(e2eDir, ".build", "plain")
	args, cgo := []string{"build", "-buildvcs=false"}, "CGO_ENABLED=0"
	if withRaceDetector() {
		binDir = filepath.Join(e2eDir, ".build", "race")
		args, cgo = append(args, "-race"), "CGO_ENABLED=1"
	} else {
		args = append(args, "-ldflags=-s -w")
	}
	if IsRerun() {
		return nil
	}
	cmd := exec.Command("go", append(args, "-o", binDir+"/", "./.../cmd/agent...", "./e2e/cmd/...",
		"github.com/modelcontextprotocol/go-sdk/conformance/everything-server")...)
	cmd.Dir, cmd.Env, cmd.Stderr = Repository(), append(os.Environ(), cgo), os.Stderr
	if err := cmd.Run(); err != nil {
		return err
	}
	if err := os.WriteFile(cacheStamp(), nil, 0o600); err != nil {
		return err
	}
	return os.Chtimes(cacheStamp(), time.Time{}, time.Now().Add(time.Hour))
}

// cacheStamp is a file dated in the future. The go command cannot see that these
// tests depend on the product's source, but it caches no run that read such a file.
func cacheStamp() string { return filepath.Join(binDir, ".uncached") }

// Rerun is a command that runs this top-level test alone.
func Rerun(t testing.TB) *exec.Cmd {
	cmd := exec.Command(os.Args[0], "-test.v", "-test.run=^"+t.Name()+"$")
	cmd.Env = append(os.Environ(), builtVariable+"=1")
	return cmd
}

// IsRerun reports whether this process is such a command.
func IsRerun() bool { return os.Getenv(builtVariable) != "" }

// Repository is the top folder of the checkout.
func Repository() string { return filepath.Dir(e2eDir) }

// BinDir is the folder of the built programs.
func BinDir() string {
	_, _ = os.ReadFile(cacheStamp())
	return binDir
}

// Bin is the path of a built program: agentgate, agentgated, agentctl,
// everything-server, or one from e2e/cmd.
func Bin(name string) string { return filepath.Join(BinDir(), name) }

// Node is the command line of a program that e2e/package.json installs:
// mcp-server-filesystem, mcp-server-everything or conformance. It is for tests
// tagged "full".
func Node(t testing.TB, program string, args ...string) []string {
	t.Helper()
	return NodeScript(t, filepath.Join("node_modules", ".bin", program), args...)
}

// NodeScript is the command line of a script, named relative to e2e/, which may
// import the packages of e2e/package.json.
func NodeScript(t testing.TB, script string, args ...string) []string {
	t.Helper()
	node, err := exec.LookPath("node")
	if err != nil {
		t.Fatalf("this test needs Node.js 26: %v", err)
	}
	if _, err := os.Stat(filepath.Join(e2eDir, "node_modules")); err != nil {
		t.Fatalf("run npm ci in e2e/ first: %v", err)
	}
	path, err := filepath.EvalSymlinks(filepath.Join(e2eDir, script))
	must(t, err)
	return append([]string{node, path}, args...)
}

func withRaceDetector() bool { return os.Getenv("E2E_RACE") != "" }
