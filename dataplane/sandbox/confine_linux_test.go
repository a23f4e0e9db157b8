package sandbox

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	pb "github.com/agentgate-mcp/agentgate/proto/agentgate/v1"
)

// needsMore are the attempts that a machine or a user may be unable to make at all.
var needsMore = []string{"ip tcp6", "ip udp6", "ip fast open", "raw ip", "raw packet", "raw io_uring", "process trace", "exec memory file"}

func requireLandlock(t *testing.T, abi int) {
	t.Helper()
	if k := probeKernel(); k.landlock < abi || !k.seccomp {
		t.Skipf("this kernel has Landlock ABI %d and seccomp %v; the test needs ABI %d and seccomp", k.landlock, k.seccomp, abi)
	}
}

// expectBlocked checks that the attempts of these groups failed, and that all others succeeded.
func expectBlocked(t *testing.T, o outcome, groups string) {
	t.Helper()
	for name, failure := range o.results(t) {
		group, _, _ := strings.Cut(name, " ")
		switch blocked := slices.Contains(strings.Fields(groups), group); {
		case slices.Contains(strings.Fields(groups), group+"?"):
		case blocked && failure == "":
			t.Errorf("%s: got through", name)
		case !blocked && failure != "" && !slices.Contains(needsMore, name):
			t.Errorf("%s: %s", name, failure)
		case !blocked && failure != "":
			t.Logf("%s: not possible here: %s", name, failure)
		}
	}
}

func TestEveryAttemptSucceedsWithoutASandbox(t *testing.T) {
	eachUser(t, func(t *testing.T, uid int) { expectBlocked(t, newWorld(t, uid).run(trial{}), "") })
}

func TestLimits(t *testing.T) {
	const (
		always    = "raw process "
		noNetwork = always + "ip unix loopback proxy stranger "
		contained = noNetwork + "file signal limits "
	)
	contain := func(*world) *pb.Sandbox { return &pb.Sandbox{Contain: true} }
	offline := func(*world) *pb.Sandbox { return &pb.Sandbox{NoNetwork: true} }
	for _, c := range []struct {
		name            string
		sandbox         func(*world) *pb.Sandbox
		trial           trial
		abi             int
		blocked, layers string
	}{
		{"no network", offline, trial{}, abiUnixSockets, noNetwork, "no-network:seccomp"},
		{"no network or namespaces", offline, trial{NoNamespaces: true, ABI: abiTCP}, abiRefer, noNetwork + "listen", "no-network:seccomp"},
		{"no network or Landlock", offline, trial{ABI: -1}, 0, "raw process? ip unix loopback proxy stranger listen", "no-network:seccomp"},
		{"no network on ABI 1", offline, trial{ABI: abiFiles}, abiFiles, "raw process? ip unix loopback proxy stranger listen", "no-network:seccomp"},
		{"contain", contain, trial{}, abiUnixSockets, contained, "no-network:seccomp files:landlock signals:landlock environment"},
		{"contain on ABI 6 with no namespaces", contain, trial{ABI: abiScopes, NoNamespaces: true}, abiScopes, contained + "listen", "no-network:seccomp files:landlock signals:landlock environment"},
		{
			"contain on ABI 4, at best effort", func(*world) *pb.Sandbox { return &pb.Sandbox{Contain: true, BestEffort: true} },
			trial{ABI: abiTCP},
			abiTruncate, noNetwork + "file limits listen", "no-network:seccomp files:landlock environment",
		},
		{
			"files", func(w *world) *pb.Sandbox { return &pb.Sandbox{AllowWrite: []string{w.Project}} },
			trial{},
			abiTruncate, always + "file", "files:landlock",
		},
		{
			"programs", func(w *world) *pb.Sandbox { return &pb.Sandbox{AllowBins: []string{filepath.Base(w.AllowedProgram)}} },
			trial{},
			abiRefer, always + "exec", "programs:landlock memory-files:seccomp",
		},
	} {
		t.Run(c.name, func(t *testing.T) {
			requireLandlock(t, c.abi)
			eachUser(t, func(t *testing.T, uid int) {
				w, r := newWorld(t, uid), c.trial
				r.Sandbox = c.sandbox(w)
				o := w.run(r)
				expectBlocked(t, o, c.blocked)
				if layers := strings.Join(o.Containment.GetLayers(), " "); layers != c.layers {
					t.Errorf("layers are %q, want %q", layers, c.layers)
				}
				if left, _ := filepath.Glob(filepath.Join(w.root, "tmp", "agentgate-*")); len(left) > 0 {
					t.Errorf("the temporary folder was left: %v", left)
				}
			})
		})
	}
}

func TestAllowHost(t *testing.T) {
	requireLandlock(t, abiScopes)
	eachUser(t, func(t *testing.T, uid int) {
		w := newWorld(t, uid)
		o := w.run(trial{Sandbox: &pb.Sandbox{Contain: true, AllowHosts: []string{w.Web}}})
		if strings.Contains(o.Err, "hosts:namespace") {
			t.Skip(o.Err)
		}
		expectBlocked(t, o, "raw process ip unix stranger file signal limits listen?")
		if want := []string{w.OtherWeb, w.OtherWeb}; !slices.Equal(o.Refused, want) {
			t.Errorf("refused %v, want %v", o.Refused, want)
		}
		if !slices.Contains(o.Containment.GetLayers(), "hosts:namespace") {
			t.Errorf("layers are %v", o.Containment.GetLayers())
		}
	})
}

func TestAllowHostAtBestEffortKeepsToTheProxysPort(t *testing.T) {
	requireLandlock(t, abiTCP)
	eachUser(t, func(t *testing.T, uid int) {
		w := newWorld(t, uid)
		o := w.run(trial{Sandbox: &pb.Sandbox{BestEffort: true, AllowHosts: []string{w.Web}}, NoNamespaces: true})
		expectBlocked(t, o, "raw process ip unix stranger loopback listen?")
		if !slices.Equal(o.Containment.GetMissing(), []string{"hosts:namespace"}) || !strings.Contains(strings.Join(o.Notes, ""), "warning") {
			t.Errorf("got %v and %q, want the missing layer and a warning", o.Containment, o.Notes)
		}
	})
}

func TestAMissingLayerIsARefusalThatNamesIt(t *testing.T) {
	requireLandlock(t, abiTCP)
	eachUser(t, func(t *testing.T, uid int) {
		w := newWorld(t, uid)
		for layer, r := range map[string]trial{
			"hosts:namespace":     {Sandbox: &pb.Sandbox{AllowHosts: []string{w.Web}}, NoNamespaces: true},
			"signals:landlock":    {Sandbox: &pb.Sandbox{Contain: true}, ABI: abiTCP},
			"truncation:landlock": {Sandbox: &pb.Sandbox{AllowRead: []string{w.Project}}, ABI: abiRefer},
			"files:landlock":      {Sandbox: &pb.Sandbox{AllowRead: []string{w.Project}}, ABI: -1},
			"programs:landlock":   {Sandbox: &pb.Sandbox{AllowBins: []string{"true"}}, ABI: -1},
		} {
			if o := w.run(r); !strings.Contains(o.Err, layer) || !strings.Contains(o.Err, "--no-network-best-effort") {
				t.Errorf("without %s: got %+v", layer, o)
			}
		}
	})
}

func TestAFolderAroundCredentialsIsGrantedWithoutThem(t *testing.T) {
	requireLandlock(t, abiScopes)
	eachUser(t, func(t *testing.T, uid int) {
		w := newWorld(t, uid)
		makeFiles(t, w.UserHome, "notes/a", ".bashrc")
		check(os.Symlink(".ssh", filepath.Join(w.UserHome, "keys")))
		script := `exec 2>/dev/null; cd "$0"; ls >/dev/null && echo list
			for f in notes/a .ssh/id keys/id .agentgate/policy.yaml .bashrc; do cat $f >/dev/null && echo $f; done
			for f in notes/b new; do touch $f && echo $f; done; cat ~/notes/b && echo mirrored`
		o := w.run(trial{Sandbox: &pb.Sandbox{Contain: true}, Command: []string{"sh", "-c", script, w.UserHome}})
		if want := "list\nnotes/a\nnotes/b\nmirrored\n"; o.Output != want {
			t.Errorf("got %+v, want the output %q", o, want)
		}
	})
}

func TestAReadGrantCannotBeWritten(t *testing.T) {
	requireLandlock(t, abiTruncate)
	w := newWorld(t, os.Getuid())
	script := `exec 2>/dev/null; cd "$0"; cat secret; touch new && echo made; rm log && echo removed; (: >secret) && echo cut`
	if o := w.run(trial{Sandbox: &pb.Sandbox{AllowRead: []string{w.Outside}}, Command: []string{"sh", "-c", script, w.Outside}}); o.Output != "outside/secret" {
		t.Errorf("got %+v", o)
	}
}

func TestATerminalOnStderrCanBeWrittenButNotRead(t *testing.T) {
	requireLandlock(t, abiScopes)
	keyboard, err := os.OpenFile("/dev/ptmx", os.O_RDWR|unix.O_NOCTTY, 0)
	if err != nil {
		t.Skip(err)
	}
	defer keyboard.Close()
	check(unix.IoctlSetPointerInt(int(keyboard.Fd()), unix.TIOCSPTLCK, 0))
	number, err := unix.IoctlGetInt(int(keyboard.Fd()), unix.TIOCGPTN)
	check(err)
	w := newWorld(t, os.Getuid())
	w.stderr, err = os.OpenFile(fmt.Sprint("/dev/pts/", number), os.O_RDWR|unix.O_NOCTTY, 0)
	check(err)
	defer w.stderr.Close()
	command := []string{"sh", "-c", `head -n1 <&2; head -n1 /dev/stderr; echo >/dev/stderr && echo written`}
	for want, settings := range map[string]*pb.Sandbox{"typed\ntyped\nwritten\n": nil, "written\n": {Contain: true}} {
		fmt.Fprint(keyboard, "typed\ntyped\n")
		if o := w.run(trial{Sandbox: settings, Command: command}); o.Output != want {
			t.Errorf("with %v: got %+v", settings, o)
		}
	}
}

func TestAScriptRunsWithItsInterpreterAndNoMore(t *testing.T) {
	requireLandlock(t, abiScopes)
	w := newWorld(t, os.Getuid())
	script := filepath.Join(w.Outside, "server")
	check(os.WriteFile(script, []byte("#!/usr/bin/env sh\nexec 2>/dev/null\nuname; ls || echo refused\n"), 0o755))
	if o := w.run(trial{Sandbox: &pb.Sandbox{Contain: true, AllowBins: []string{"uname"}}, Command: []string{script}}); o.Output != "Linux\nrefused\n" {
		t.Errorf("got %+v", o)
	}
}

// These run wherever the runtime is installed, be it under a version manager.
func TestRuntimesStartChildrenWithNoNetwork(t *testing.T) {
	requireLandlock(t, abiScopes)
	for _, command := range [][]string{
		{"node", "-e", `require("os").networkInterfaces(); require("child_process").execFile("echo", ["ok"], (e, out) => process.stdout.write(out))`},
		{"python3", "-c", `import asyncio, subprocess, tempfile; tempfile.TemporaryFile(); asyncio.run(asyncio.sleep(0)); subprocess.run(["echo", "ok"])`},
	} {
		t.Run(command[0], func(t *testing.T) {
			t.Parallel()
			if _, err := exec.LookPath(command[0]); err != nil {
				t.Skip(err)
			}
			w := newWorld(t, os.Getuid())
			if o := w.run(trial{Command: command}); o.Output != "ok\n" {
				t.Skipf("%s does not run in a scratch home: %+v", command[0], o)
			}
			if o := w.run(trial{Sandbox: &pb.Sandbox{Contain: true}, Command: command, ABI: abiScopes}); o.Output != "ok\n" {
				t.Errorf("got %+v", o)
			}
		})
	}
}
