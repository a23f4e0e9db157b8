package e2e_test

import (
	"bufio"
	"encoding/csv"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/agentgate-mcp/agentgate/e2e/harness"
)

const auditedPolicy = `version: 1
defaults:
  decision: allow
rules:
  - id: no-vault
    paths: ["/vault/**"]
    decision: deny
`

// auditedWorld has recorded an allowed call and a denied one, whose path would command a terminal.
func auditedWorld(t *testing.T) (*harness.World, *harness.Shim) {
	w := harness.New(t)
	w.Policy(auditedPolicy)
	shim := w.Connect(w.Fixture(harness.Script{}).Wrapped("--name", "=files", "--agent", "tester")...)
	shim.MustCall("echo", harness.Args{"text": "Marzipan é\u2028"})
	if reply := shim.Call("write_file", harness.Args{"path": "/vault/\x1b[2J\u202e", "content": "x"}); !reply.Refused() {
		t.Fatalf("not refused: %s", reply)
	}
	w.AwaitJSON(harness.Where("kind", "outcome"), "log")
	return w, shim
}

func stopAuditedWorld(w *harness.World, shim *harness.Shim) {
	shim.Close()
	shim.Wait()
	w.AwaitExit(w.SignalDaemon(syscall.SIGTERM))
}

func expectAuditResult(t *testing.T, result harness.Result, code int, says string) {
	t.Helper()
	if result.Code != code || !strings.Contains(result.Stdout+result.Stderr, says) {
		t.Errorf("want exit %d and %q, got %s", code, says, result)
	}
}

func TestLogFiltersAndShow(t *testing.T) {
	t.Parallel()
	w, _ := auditedWorld(t)
	session := w.CtlJSON("log", "--kind", "call")[0].Get("session").Str()
	for flags, want := range map[string][]string{
		"--agent tester --server =files --since 1h --session " + session: {"echo", "write_file"},
		"--tool echo": {"echo"}, "--decision deny": {"write_file"}, "--rule no-vault": {"write_file"}, "--text MARZIPAN": {"echo"},
		"-n 1": {"write_file"}, "-n 0": nil, "--until 1h": nil, "--since 2999-01-01": nil, "--agent nobody": nil,
	} {
		var tools []string
		for _, record := range w.CtlJSON(append([]string{"log", "--kind", "call", "--method", "tools/call"}, strings.Fields(flags)...)...) {
			tools = append(tools, record.Get("tool").Str())
		}
		if !slices.Equal(tools, want) {
			t.Errorf("log %s shows %v, want %v", flags, tools, want)
		}
	}

	denied := string(w.CtlJSON("log", "--decision", "deny")[0].Get("id"))
	for _, args := range [][]string{{"log"}, {"log", "--json"}, {"audit", "show", denied}, {"audit", "show", denied, "--json"}} {
		if out := w.MustCtl(args...); strings.ContainsAny(out, "\x1b\u202e") || !strings.Contains(out, `[2J\u202e`) || !strings.Contains(out, "no-vault") {
			t.Errorf("agentctl %v printed %q", args, out)
		}
	}
	allowed := w.CtlJSON("log", "--tool", "echo", "--kind", "call")[0].Get("id")
	if shown := w.CtlJSON("audit", "show", string(allowed))[0]; shown.Get("id") != allowed || shown.Get("related.0.kind").Str() != "outcome" {
		t.Errorf("audit show printed %s", shown)
	}

	expectAuditResult(t, w.Ctl("audit", "show", "999"), 1, "no such record")
	expectAuditResult(t, w.Ctl("audit", "show", "x"), 2, "not a record's id")
	expectAuditResult(t, w.Ctl("log", "--decision", "denied"), 2, "not a decision")
	expectAuditResult(t, w.Ctl("log", "--since", "noon"), 2, "such as 15m")
}

func TestLogPagesThroughManyRecords(t *testing.T) {
	t.Parallel()
	w, shim := auditedWorld(t)
	for range 1100 {
		shim.MustCall("echo", harness.Args{"text": "x"})
	}
	all := w.CtlJSON("log", "--all")
	for i, record := range all {
		if record.Get("id").Int() != i+1 || i > 0 && record.Get("previous_hash") != all[i-1].Get("hash") {
			t.Fatalf("line %d is %s", i+1, record)
		}
	}
	calls := w.CtlJSON("log", "--kind", "call", "-n", "1001")
	if want := harness.Filter(all, harness.Where("kind", "call")); !slices.Equal(calls, want[len(want)-1001:]) {
		t.Errorf("-n 1001 printed %d records, from %s", len(calls), calls[0])
	}
}

func TestLogFollowsAcrossADaemonRestart(t *testing.T) {
	t.Parallel()
	w, shim := auditedWorld(t)
	follower := w.StartCtl("log", "-f", "--json")
	_ = follower.Stdout.SetReadDeadline(time.Now().Add(harness.Patience))
	lines, last := bufio.NewScanner(follower.Stdout), 0
	for round := range 3 {
		text := fmt.Sprint("round-", round)
		harness.Eventually(t, "a call to get through", func() bool { return !shim.Call("echo", harness.Args{"text": text}).Failed() })
		for !strings.Contains(lines.Text(), text) {
			if last++; !lines.Scan() || harness.JSON(lines.Text()).Get("id").Int() != last {
				t.Fatalf("want record %d, got %q: %v %s", last, lines.Text(), lines.Err(), follower.Stderr())
			}
		}
		if round < 2 {
			w.AwaitExit(w.SignalDaemon([]syscall.Signal{syscall.SIGKILL, syscall.SIGTERM}[round]))
		}
	}
	if follower.Signal(syscall.SIGINT); follower.Wait() != 0 {
		t.Errorf("after an interrupt: %s", follower.Stderr())
	}
}

func TestAuditDamageIsNamedSetAsideAndAcknowledged(t *testing.T) {
	t.Parallel()
	w, shim := auditedWorld(t)
	kept := w.Write("kept.checkpoint", w.MustCtl("audit", "checkpoint"))
	expectAuditResult(t, w.Ctl("audit", "verify", "--checkpoint", kept), 0, "OK: ")
	edited := w.CtlJSON("log", "--text", "Marzipan")[0].Get("id")
	stopAuditedWorld(w, shim)

	expectAuditResult(t, w.Ctl("audit", "verify", w.Write("agentgate.yml", "")), 0, "lives in "+w.GateHome)
	tampered := strings.ReplaceAll(w.Read(w.InGateHome("audit.db")), "Marzipan", "Mariposa")
	w.Write(w.InGateHome("audit.db"), tampered)
	expectAuditResult(t, w.Ctl("audit", "verify"), 1, fmt.Sprintf("first bad record is %s.", edited))
	if report := harness.JSON(w.Ctl("audit", "verify", "--json").Stdout); report.Get("ok") != "false" || report.Get("first_bad_id") != edited {
		t.Errorf("report = %s", report)
	}
	if len(w.Daemons()) > 0 {
		t.Error("verifying started a daemon")
	}

	expectAuditResult(t, w.Ctl("audit", "show", "1"), 0, "An earlier audit log was damaged")
	folders, _ := filepath.Glob(w.InGateHome("audit-damaged-*"))
	if len(folders) != 1 || w.Read(filepath.Join(folders[0], "audit.db")) != tampered {
		t.Fatalf("the damaged log is not kept as it was in %v", folders)
	}
	expectAuditResult(t, w.Ctl("audit", "verify", folders[0]), 1, fmt.Sprintf("first bad record is %s.", edited))
	expectAuditResult(t, w.Ctl("audit", "verify"), 1, "audit acknowledge")
	if status := w.Ctl("status"); !strings.Contains(status.Stdout, "damaged") {
		t.Errorf("status: %s", status)
	}
	expectAuditResult(t, w.Ctl("audit", "acknowledge"), 0, "Acknowledged.")
	expectAuditResult(t, w.Ctl("audit", "verify"), 0, "OK: ")
	expectAuditResult(t, w.Ctl("audit", "verify", "--checkpoint", kept), 1, "replaced")
}

func TestAuditExports(t *testing.T) {
	t.Parallel()
	w, _ := auditedWorld(t)
	w.MustCtl("audit", "export", "-o", "all.jsonl")
	kept := w.Write("kept.checkpoint", w.MustCtl("audit", "checkpoint"))
	expectAuditResult(t, w.Ctl("audit", "export", "-o", "all.jsonl"), 1, "exists")
	if info, err := os.Stat(w.InProject("all.jsonl")); err != nil || info.Mode().Perm() != 0o600 {
		t.Errorf("the export is %v: %v", info, err)
	}

	elsewhere := harness.New(t)
	expectAuditResult(t, elsewhere.Ctl("audit", "verify"), 0, "no audit log")
	expectAuditResult(t, elsewhere.Ctl("audit", "verify", w.InProject("all.jsonl"), "--checkpoint", kept), 0, "same key")
	expectAuditResult(t, elsewhere.StartCtl("audit", "verify", "-").Finish(w.MustCtl("audit", "export", "--decision", "deny")), 0, "signed selection")
	forged := elsewhere.Write("forged.jsonl", strings.Replace(w.Read("all.jsonl"), `"decision":"deny"`, `"decision":"allow"`, 1))
	expectAuditResult(t, elsewhere.Ctl("audit", "verify", forged), 1, "does not match its hash")

	w.MustCtl("audit", "export", "--decision", "deny", "-o", "denied.csv")
	rows, err := csv.NewReader(strings.NewReader(w.Read("denied.csv"))).ReadAll()
	if err != nil || len(rows) != 2 || rows[1][slices.Index(rows[0], "server")] != "'=files" {
		t.Errorf("CSV = %q: %v", rows, err)
	}

	terminal := w.Terminal("audit", "export")
	terminal.Expect(`"seal"`)
	if screen := terminal.Screen(); strings.Contains(screen, "\u202e") {
		t.Errorf("the terminal was sent %q", screen)
	}
}

func TestAuditPruneNeedsAPerson(t *testing.T) {
	t.Parallel()
	w, _ := auditedWorld(t)
	client := w.Client()
	client.Connect(w.Fixture(harness.Script{}).Wrapped()...)
	expectAuditResult(t, w.Ctl("audit", "prune"), 2, "before")
	expectAuditResult(t, w.Ctl("audit", "prune", "--before", "30d"), 0, "Pruned 0 records")

	denied := w.CtlJSON("log", "--decision", "deny")[0]
	prune := []string{"audit", "prune", "--before", denied.Get("time").Str()}
	if result := client.Ctl(prune...); result.Code != 1 || w.Ctl("audit", "show", "1").Code != 0 {
		t.Fatalf("a client's shell pruned the log: %s", result)
	}
	terminal := client.Terminal(prune...)
	terminal.Expect("Type yes")
	terminal.Type("yes\n")
	terminal.Expect("Pruned ")

	expectAuditResult(t, w.Ctl("audit", "show", "1"), 1, "pruned")
	expectAuditResult(t, w.Ctl("status"), 0, fmt.Sprintf(" %d records,", len(w.CtlJSON("log", "--all"))))
	expectAuditResult(t, w.Ctl("audit", "show", string(denied.Get("id"))), 0, "no-vault")
	expectAuditResult(t, w.Ctl("audit", "verify"), 0, "were pruned")
	if note := w.CtlJSON("log", "--kind", "log"); len(note) != 1 || note[0].Get("status").Str() != "pruned" || note[0].Get("actor").Str() == "" {
		t.Errorf("the prune is recorded as %s", note)
	}
}
