package harness

import (
	"bytes"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
)

// AllowAll is a policy that lets every call through.
const AllowAll = "version: 1\ndefaults:\n  decision: allow\n"

// World is one test's private machine. Its fields may be changed before a
// program is started.
type World struct {
	// Root holds everything. Home is $HOME, GateHome is $AGENTGATE_HOME, and
	// Project is the working folder of every program.
	Root, Home, GateHome, Project string
	// Bin is the folder that agentgate and agentctl are run from.
	Bin string
	// Env is the whole environment of every program, but for HOME and AGENTGATE_HOME.
	Env map[string]string
	// Era is what new connections speak.
	Era Era

	t        testing.TB
	mu       sync.Mutex
	clients  []*Client
	programs []*Process

	personOnce sync.Once
	person     *Client
}

// New makes a world. When the test ends its daemon is stopped, a process that is
// left fails the test, and on failure the daemon's log and each program's stderr
// are shown.
func New(t testing.TB) *World {
	t.Helper()
	// Not t.TempDir, whose long name would end up in every path and record.
	root, err := os.MkdirTemp("", "agentgate-e2e-")
	must(t, err)
	root, err = filepath.EvalSymlinks(root)
	must(t, err)
	home := filepath.Join(root, "home")
	w := &World{
		Root: root, Home: home, GateHome: filepath.Join(home, ".agentgate"), Project: filepath.Join(home, "project"),
		Bin: BinDir(), Era: Legacy, t: t,
		Env: map[string]string{
			"PATH":                       os.Getenv("PATH"),
			"AGENTGATE_UI_LISTEN":        "127.0.0.1:0",
			"AGENTGATE_PROXY_LISTEN":     "127.0.0.1:0",
			"AGENTGATE_APPROVALS_NOTIFY": "false",
			"E2E_WORLD":                  root + "/", // marks a process whose HOME was changed
		},
	}
	t.Cleanup(w.cleanUp)
	must(t, os.MkdirAll(w.Project, 0o700))
	return w
}

// Environ is the environment of the world's programs.
func (w *World) Environ() []string {
	all := map[string]string{"HOME": w.Home, "AGENTGATE_HOME": w.GateHome}
	if withRaceDetector() {
		all["GORACE"] = "atexit_sleep_ms=0"
	}
	maps.Copy(all, w.Env)
	var env []string
	for name, value := range all {
		env = append(env, name+"="+value)
	}
	slices.Sort(env)
	return env
}

// InProject names something in the project folder.
func (w *World) InProject(elem ...string) string { return join(w.Project, elem) }

// InHome names something in the user's home.
func (w *World) InHome(elem ...string) string { return join(w.Home, elem) }

// InGateHome names something in AgentGate's home.
func (w *World) InGateHome(elem ...string) string { return join(w.GateHome, elem) }

func join(dir string, elem []string) string { return filepath.Join(dir, filepath.Join(elem...)) }

func (w *World) abs(path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return w.InProject(path)
}

// Write replaces a file in one step, making its folders, and returns its absolute
// path. A relative path is in the project. A file that starts with "#!" can be run.
func (w *World) Write(path, content string) string {
	w.t.Helper()
	path = w.abs(path)
	must(w.t, os.MkdirAll(filepath.Dir(path), 0o700))
	mode := fs.FileMode(0o600)
	if strings.HasPrefix(content, "#!") {
		mode = 0o700
	}
	must(w.t, writeFile(path+".new", []byte(content), mode))
	must(w.t, os.Rename(path+".new", path))
	return path
}

// writeFile keeps parallel tests from forking meanwhile: a child that inherited
// the open file would make running it fail with "text file busy".
func writeFile(path string, content []byte, mode fs.FileMode) error {
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	return os.WriteFile(path, content, mode)
}

// Install copies built programs to a new folder, which it returns. Set Bin to run them.
func (w *World) Install(programs ...string) string {
	w.t.Helper()
	dir, err := os.MkdirTemp(w.Root, "bin")
	must(w.t, err)
	for _, program := range programs {
		must(w.t, writeFile(filepath.Join(dir, program), []byte(w.Read(Bin(program))), 0o700))
	}
	return dir
}

// Read returns a file's content. A relative path is in the project.
func (w *World) Read(path string) string {
	w.t.Helper()
	content, err := os.ReadFile(w.abs(path))
	must(w.t, err)
	return string(content)
}

// Exists reports whether anything is at the path. A relative path is in the project.
func (w *World) Exists(path string) bool {
	_, err := os.Lstat(w.abs(path))
	return err == nil
}

// Policy writes the policy in AgentGate's home and returns its path. A running
// daemon takes a moment to notice.
func (w *World) Policy(yaml string) string {
	w.t.Helper()
	return w.Write(w.InGateHome("policy.yaml"), yaml)
}

// Config writes the daemon's settings and returns their path.
func (w *World) Config(yaml string) string {
	w.t.Helper()
	return w.Write(w.InGateHome("config.yaml"), yaml)
}

// AssertNotStored fails the test if a secret is in any byte of any file in
// AgentGate's home, or in what a program of this world wrote to stderr.
func (w *World) AssertNotStored(secrets ...string) {
	w.t.Helper()
	for _, secret := range secrets {
		if places := w.Stored(secret); len(places) > 0 {
			w.t.Errorf("%q is stored in %s", secret, strings.Join(places, ", "))
		}
	}
}

// Stored names the places, of those that AssertNotStored searches, that hold the text.
func (w *World) Stored(text string) (places []string) {
	w.t.Helper()
	must(w.t, filepath.WalkDir(w.GateHome, func(path string, entry fs.DirEntry, err error) error {
		var content []byte
		if err == nil && entry.Type().IsRegular() {
			content, err = os.ReadFile(path)
		}
		if bytes.Contains(content, []byte(text)) || strings.Contains(path, text) {
			places = append(places, path)
		}
		if errors.Is(err, fs.ErrNotExist) && path != w.GateHome {
			return nil // a temporary file of a running daemon
		}
		return err
	}))
	for _, program := range w.started() {
		if strings.Contains(program.Stderr(), text) {
			places = append(places, "the stderr of "+program.name)
		}
	}
	return places
}

func (w *World) started() []*Process {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Clone(w.programs)
}

func (w *World) cleanUp() {
	w.endProcesses()
	log, _ := os.ReadFile(w.InGateHome("daemon.log"))
	w.review("the daemon's log", string(log))
	for _, program := range w.started() {
		w.review("stderr of "+program.name, program.Stderr())
	}
	if err := os.RemoveAll(w.Root); err != nil {
		w.t.Error(err)
	}
}

func (w *World) review(name, output string) {
	if strings.Contains(output, "WARNING: DATA RACE") || strings.Contains(output, " [running]:\n") {
		w.t.Errorf("a race or a panic in %s:\n%s", name, output)
	} else if w.t.Failed() && output != "" {
		w.t.Logf("%s:\n%s", name, tail(output))
	}
}
