package e2e_test

import (
	"encoding/pem"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"github.com/agentgate-mcp/agentgate/e2e/harness"
)

// sayHost answers every call with the host that was asked for.
func sayHost(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	w.Header().Set("Content-Type", "application/json")
	fmt.Fprintf(w, `{"jsonrpc":"2.0","id":%s,"result":%s}`, harness.JSON(body).Get("id"), harness.TextResult(r.Host))
}

func awaitProxyPID(w *harness.World, other int) int {
	return w.AwaitJSON(func(status harness.JSON) bool {
		return status.Get("proxy.state").Str() == "running" && status.Get("proxy.pid").Int() != other
	}, "status").Get("proxy.pid").Int()
}

func awaitProxyAlert(w *harness.World, text string) {
	w.AwaitJSON(func(status harness.JSON) bool { return strings.Contains(string(status.Get("alerts")), text) }, "status")
}

func TestDaemonSupervisesTheProxy(t *testing.T) {
	t.Parallel()
	w, server := harness.New(t), httptest.NewServer(http.HandlerFunc(sayHost))
	defer server.Close()
	w.Env["AGENTGATE_PROXY_LISTEN"], w.Env["AGENTGATE_PROXY_PATH"] = freeAddress(t), "/remote"
	w.Policy(harness.AllowAll)
	if status := w.CtlJSON("status")[0]; status.Get("proxy") != "" {
		t.Errorf("with no route, the status is %s", status)
	}
	local, client := strings.TrimSpace(w.MustCtl("routes", "add", "docs", server.URL)), w.Client().HTTP()
	works := func(after string) {
		t.Helper()
		client.CloseIdleConnections()
		if _, reply := postCall(t, client, local, "search"); "http://"+reply.Text() != server.URL {
			t.Errorf("after %s, got %s", after, reply)
		}
	}
	if !strings.HasPrefix(local, "http://"+w.Env["AGENTGATE_PROXY_LISTEN"]+"/remote/docs/") || w.MustCtl("routes", "add", "docs", server.URL) != local+"\n" {
		t.Errorf("the route is at %s", local)
	}
	works("adding the route")
	if root := w.CtlJSON("status")[0].Get("connections.0.project_root"); root != "" {
		t.Errorf("a route with no project has the root %s", root)
	}

	pid := awaitProxyPID(w, 0)
	if err := syscall.Kill(pid, syscall.SIGKILL); err != nil {
		t.Fatal(err)
	}
	pid = awaitProxyPID(w, pid)
	works("the proxy's death")
	if status := w.MustCtl("status"); !strings.Contains(status, "restarts: 1") || !strings.Contains(status, server.URL) {
		t.Errorf("the status is\n%s", status)
	}

	w.KillDaemon()
	w.AwaitExit(pid)
	w.DaemonPID() // which nothing but the proxy has started
	pid = awaitProxyPID(w, pid)
	works("the daemon's death")

	good := w.Read(w.InGateHome("routes.json"))
	w.Write(w.InGateHome("routes.json"), good[:len(good)/2])
	awaitProxyAlert(w, "not a valid routes file")
	works("a broken edit")
	w.Write(w.InGateHome("routes.json"), good)

	w.MustCtl("daemon", "stop")
	if w.Alive(pid) || len(w.Daemons()) > 0 {
		t.Errorf("after a stop, these run: %v", w.Processes())
	}
	pid = awaitProxyPID(w, pid)
	w.MustCtl("routes", "remove", "docs")
	w.AwaitExit(pid)
}

func TestProxyWaitsForItsPort(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	squatter, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer squatter.Close()
	w.Env["AGENTGATE_PROXY_LISTEN"] = squatter.Addr().String()
	if result := w.Ctl("routes", "add", "docs", "http://"+freeAddress(t)); result.Code != 1 || !strings.Contains(result.Stderr, "address already in use") {
		t.Error(result)
	}
	awaitProxyAlert(w, "cannot listen on "+squatter.Addr().String())
	_ = squatter.Close()
	awaitProxyPID(w, 0)
	if alerts := w.CtlJSON("status")[0].Get("alerts"); alerts != "" {
		t.Errorf("the alerts are %s", alerts)
	}
}

func TestSavedRouteWithoutASecretIsNotServed(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	w.Write(w.InGateHome("routes.json"), fmt.Sprintf(`{"routes":{"docs":"http://%s"}}`, freeAddress(t)))
	awaitProxyAlert(w, "has no secret")
	awaitProxyPID(w, 0)
	address := "http://" + w.CtlJSON("status")[0].Get("proxy.listen").Str() + "/mcp/docs"
	if status, reply := postCall(t, w.Client().HTTP(), address, "search"); status != http.StatusForbidden {
		t.Errorf("got status %d and %s", status, reply)
	}
}

func TestSavedRoutesUseTheConfiguredNetwork(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	webProxy, private := httptest.NewServer(http.HandlerFunc(sayHost)), httptest.NewTLSServer(http.HandlerFunc(sayHost))
	defer webProxy.Close()
	defer private.Close()
	w.Policy(harness.AllowAll)
	w.Write(w.InGateHome("ca.pem"), string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: private.Certificate().Raw})))
	w.Config(fmt.Sprintf("proxy:\n  web_proxy: %s\n  ca_file: ca.pem\n", webProxy.URL))
	upstreams := []string{"http://docs.invalid"}
	if runtime.GOOS == "linux" {
		upstreams = append(upstreams, private.URL)
	}
	for _, upstream := range upstreams {
		local := strings.TrimSpace(w.MustCtl("routes", "add", "docs", upstream))
		if _, reply := postCall(t, w.Client().HTTP(), local, "search"); reply.Failed() || !strings.HasSuffix(upstream, "//"+reply.Text()) {
			t.Errorf("%s gave %s", upstream, reply)
		}
	}
}
