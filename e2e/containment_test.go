//go:build linux

package e2e_test

import (
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/agentgate-mcp/agentgate/e2e/harness"
)

// sandboxWorld allows every call, so that only the kernel refuses. It skips the
// test where the kernel lacks a layer that the flags need.
func sandboxWorld(t *testing.T, flags ...string) *harness.World {
	t.Parallel()
	w := harness.New(t)
	w.Policy(harness.AllowAll)
	trial := w.Client().Run(slices.Concat([]string{harness.Bin("agentgate"), "--name", "trial"}, flags, []string{"--", "true"})...)
	if strings.Contains(trial.Stderr, "sandbox lacks") {
		t.Skip(trial.Stderr)
	}
	return w
}

// succeeds runs a command inside the fixture server.
func succeeds(shim *harness.Shim, argv ...string) bool {
	return shim.Call("run", harness.Args{"argv": argv}).Get("result.structuredContent.exit_code") == "0"
}

func TestContainBindsTheServerAndShowsItsLayers(t *testing.T) {
	w := sandboxWorld(t, "--mode", "contain")
	w.Env["OTHER_TOKEN"], w.Env["OWN_TOKEN"] = "other", "own"
	diary := w.Write(w.InHome("diary"), "private")
	server := w.Fixture(harness.Script{})
	free := w.Connect(server.Wrapped("--name", "free")...)
	contained := w.Connect(server.Wrapped("--name", "contained", "--mode", "contain", "--allow-write", server.Dir, "--keep-env", "OWN_TOKEN")...)

	// The policy sees only a script's name, and not what it does.
	for name, script := range map[string]string{
		"read the user's files":   "cat " + diary,
		"read AgentGate's policy": "cat " + w.InGateHome("policy.yaml"),
		"signal the daemon":       "kill -0 " + string(harness.Encode(w.DaemonPID())),
		"read the shim's secrets": "cat /proc/" + string(harness.Encode(contained.PID)) + "/environ",
		"see another's token":     `test -n "$OTHER_TOKEN"`,
	} {
		path := w.Write("attempt", "#!/bin/sh\n"+script+" >/dev/null")
		if !succeeds(free, path) || succeeds(contained, path) {
			t.Errorf("to %s must succeed without the sandbox, and fail within it", name)
		}
	}
	if !succeeds(contained, w.Write("work", "#!/bin/sh\n"+`printf %s "$OWN_TOKEN" >result`)) || w.Read("result") != "own" {
		t.Error("the server cannot work in the project with its own token")
	}
	contained.AwaitStderr("OTHER_TOKEN")

	want := []string{"no-network:seccomp", "files:landlock", "signals:landlock", "environment"}
	record := w.AwaitJSON(harness.Where("kind", "sandbox", "server", "contained"), "log")
	if got := record.Get("containment.layers").Strings(); !slices.Equal(got, want) {
		t.Errorf("the record has the layers %q, want %q", got, want)
	}
	for _, command := range []string{"status", "log"} {
		if shown := w.MustCtl(command); !strings.Contains(shown, "files:landlock") {
			t.Errorf("%s shows no layers:\n%s", command, shown)
		}
	}
}

func TestSandboxFromThePolicy(t *testing.T) {
	w := sandboxWorld(t, "--allow-bin", "uname")
	policy := w.Write(w.InHome("sandbox.yaml"), harness.AllowAll+"sandbox:\n  - servers: limited\n    allow_bins: [uname]\n")
	server := w.Fixture(harness.Script{})
	limited := w.Connect(server.Wrapped("--policy", policy, "--name", "limited")...)
	other := w.Connect(server.Wrapped("--policy", policy, "--name", "other")...)
	if !succeeds(limited, "uname") || succeeds(limited, "id") || !succeeds(other, "id") {
		t.Error("the policy's allow_bins must bind the server that it names, and no other")
	}
}

func TestAllowHostRecordsARefusedConnection(t *testing.T) {
	if _, err := exec.LookPath("curl"); err != nil {
		t.Skip(err)
	}
	w := sandboxWorld(t, "--allow-host", "127.0.0.1")
	listen := func() string {
		web := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
		t.Cleanup(web.Close)
		return web.Listener.Addr().String()
	}
	allowed, other := listen(), listen()
	shim := w.Connect(w.Fixture(harness.Script{}).Wrapped("--allow-host", allowed)...)
	if !succeeds(shim, "curl", "-sf", allowed) || !succeeds(shim, "curl", "-sf", "--proxytunnel", allowed) {
		t.Error("the allowed host is out of reach")
	}
	if succeeds(shim, "curl", "-sf", other) || succeeds(shim, "curl", "-sf", "--noproxy", "*", allowed) {
		t.Error("the server got past the proxy")
	}
	w.AwaitJSON(func(record harness.JSON) bool {
		return record.Get("kind").Str() == "sandbox" && strings.Contains(record.Get("reason").Str(), other)
	}, "log")
}

func TestAMistypedProgramStartsNothingEvenAtBestEffort(t *testing.T) {
	w := sandboxWorld(t)
	result := w.Client().Run(harness.Bin("agentgate"), "--allow-bin", "gti", "--no-network-best-effort", "--", "touch", "started")
	if result.Code == 0 || !strings.Contains(result.Stderr, `--allow-bin "gti"`) || w.Exists("started") {
		t.Errorf("got %s", result)
	}
}

func TestContainmentNeedsNoRoot(t *testing.T) {
	if os.Getuid() != 0 && !harness.IsRerun() {
		t.Skip("the other tests show it")
	}
	t.Parallel()
	if inNamespaceAs(t, 1000) {
		t.Run("contain", TestContainBindsTheServerAndShowsItsLayers)
		t.Run("programs", TestSandboxFromThePolicy)
		t.Run("hosts", TestAllowHostRecordsARefusedConnection)
	}
}
