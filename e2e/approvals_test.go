package e2e_test

import (
	"fmt"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/agentgate-mcp/agentgate/e2e/harness"
)

const askToWrite = `version: 1
defaults:
  decision: allow
rules:
  # The user's own comment.
  - id: ask-writes
    tools: [write_file, confirm]
    decision: require_approval
`

// asking is a shim whose writes need approval.
type asking struct {
	*harness.Shim
	t      *testing.T
	w      *harness.World
	client *harness.Client
	server *harness.Fixture
}

// announced makes a world whose notifier works, so that calls are held for as long as a test needs.
func announced(t *testing.T) *harness.World {
	w := harness.New(t)
	w.Env["AGENTGATE_APPROVALS_NOTIFY"] = "true"
	w.Env["AGENTGATE_APPROVALS_NOTIFIER"] = w.Write(w.InHome("notifier"), "#!/bin/sh\nprintf '%s\\n' \"$@\" >> \"$0.log\"\n")
	w.Env["AGENTGATE_APPROVALS_HOLD"] = "10m"
	w.Policy(askToWrite)
	return w
}

func connectAsking(t *testing.T, w *harness.World, flags ...string) *asking {
	a := &asking{t: t, w: w, client: w.Client(), server: w.Fixture(harness.Script{})}
	a.Shim = a.client.Connect(a.server.Wrapped(append(flags, "--name", "files")...)...)
	return a
}

func (a *asking) writing(name string) harness.Args {
	return harness.Args{"path": a.w.InProject(name), "content": "new\n"}
}

// hold starts a write, and returns its request id and its approval's.
func (a *asking) hold(name string) (request harness.JSON, approval string) {
	request = a.Begin("write_file", a.writing(name))
	return request, a.pending(name).Get("id").Str()
}

func (a *asking) pending(name string) harness.JSON {
	return a.w.AwaitJSON(harness.Where("facts.targets.0.value", a.w.InProject(name)), "approvals", "list")
}

func (a *asking) mustRefuse(reply harness.Message, saying string) {
	a.t.Helper()
	if !reply.Refused() || !strings.Contains(reply.Text(), saying) {
		a.t.Fatalf("want a refusal that says %q, got %s", saying, reply)
	}
}

func (a *asking) mustRun(reply harness.Message) {
	a.t.Helper()
	if reply.Failed() {
		a.t.Fatalf("the call did not run: %s", reply)
	}
}

func (a *asking) mustHaveWritten(count int) {
	a.t.Helper()
	a.MustCall("echo", nil) // the server has read all that came before
	writes := 0
	for _, call := range a.server.Calls() {
		if call.Get("params.name").Str() == "write_file" {
			writes++
		}
	}
	if writes != count {
		a.t.Fatalf("the server received %d writes, not %d", writes, count)
	}
}

func (a *asking) awaitEnd(approval, status string) harness.JSON {
	return a.w.AwaitJSON(harness.Where("approval_id", approval, "status", status), "log", "--kind", "approval")
}

func TestAHeldCallWaitsWhileOthersFlowAndRunsOnceApproved(t *testing.T) {
	t.Parallel()
	for _, era := range harness.Eras {
		w := announced(t)
		w.Era = era
		a := connectAsking(t, w)
		request, approval := a.hold("a")
		a.mustHaveWritten(0)
		w.MustCtl("approvals", "approve", approval)
		a.mustRun(a.Await(request))
		if answer := a.awaitEnd(approval, "approved"); answer.Get("actor").Str() == "" || answer.Get("via").Str() != "agentctl" {
			t.Errorf("the record does not say who answered: %s", answer)
		}

		request, second := a.hold("a")
		if second == approval {
			t.Fatal("an approval was used twice")
		}
		w.MustCtl("approvals", "deny", second, "--reason", "use the staging file")
		a.mustRefuse(a.Await(request), "use the staging file")
		a.mustHaveWritten(1)
		w.MustCtl("audit", "verify")
	}
}

func TestALongReasonIsCut(t *testing.T) {
	t.Parallel()
	a := connectAsking(t, announced(t))
	request, approval := a.hold("a")
	a.w.MustCtl("approvals", "deny", approval, "--reason", strings.Repeat("Ж", 500)+strings.Repeat("Z", 501))
	if kept := strings.Count(a.Await(request).Text(), "Z"); kept != 500 {
		t.Errorf("%d characters were kept", 500+kept)
	}
}

func TestOfManyAnswersAtOnceOneWins(t *testing.T) {
	t.Parallel()
	a := connectAsking(t, announced(t))
	request, approval := a.hold("a")
	var wins, approvals atomic.Int32
	var people sync.WaitGroup
	for _, verb := range []string{"approve", "deny", "approve", "deny"} {
		people.Go(func() {
			if a.w.Ctl("approvals", verb, approval).Code == 0 {
				wins.Add(1)
				if verb == "approve" {
					approvals.Add(1)
				}
			}
		})
	}
	people.Wait()
	if reply := a.Await(request); wins.Load() != 1 || reply.Refused() != (approvals.Load() == 0) {
		t.Fatalf("%d answers won, %d of them approvals, and the client got %s", wins.Load(), approvals.Load(), reply)
	}
	a.mustHaveWritten(int(approvals.Load()))
}

func TestAnApprovalOutlivesItsHoldAndIsBoundToOneCall(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	w.Policy(askToWrite)
	w.Config("approvals:\n  hold: 20ms\n")
	a := connectAsking(t, w)
	reply := a.Call("write_file", a.writing("a"))
	approval := a.pending("a").Get("id").Str()
	a.mustRefuse(reply, "agentctl approvals approve "+approval)
	a.mustRefuse(a.Call("write_file", a.writing("a")), approval+" is still pending")
	w.MustCtl("approvals", "approve", approval)

	a.mustRefuse(a.Call("write_file", harness.Args{"path": w.InProject("a"), "content": "other"}), "still pending")
	stranger := w.Connect(a.server.Wrapped("--name", "files")...)
	a.mustRefuse(stranger.Call("write_file", a.writing("a")), "still pending")
	a.mustHaveWritten(0)

	a.mustRun(a.Call("write_file", fmt.Sprintf(`{ "content": "new\n", "path": %q }`, w.InProject("a"))))
	a.mustRefuse(a.Call("write_file", a.writing("a")), "still pending")
	a.mustHaveWritten(1)
}

func TestAHoldIsShortOnlyWhenNobodyCanBeTold(t *testing.T) {
	t.Parallel()
	w := announced(t)
	w.Env["AGENTGATE_APPROVALS_NOTIFIER"] = w.Write(w.InHome("broken"), "#!/bin/sh\nexit 1\n")
	unannounced, told := connectAsking(t, w), connectAsking(t, announced(t))
	patient, approval := told.hold("a")
	request := unannounced.Request("tools/call", harness.Args{"name": "write_file", "arguments": unannounced.writing("a"), "_meta": harness.Args{"progressToken": "p"}})
	for step := range 2 {
		if progress := unannounced.AwaitMethod("notifications/progress"); progress.Get("params.progressToken").Str() != "p" || progress.Get("params.progress").Int() != step {
			t.Fatalf("step %d of the progress is %s", step, progress)
		}
	}
	unannounced.mustRefuse(unannounced.Await(request), "Nobody has been notified")
	told.w.MustCtl("approvals", "approve", approval)
	told.mustRun(told.Await(patient))
}

func TestAnApprovalExpires(t *testing.T) {
	t.Parallel()
	w := announced(t)
	w.Policy(askToWrite + "    approval_ttl_seconds: 1\n")
	a := connectAsking(t, w)
	a.mustRefuse(a.Call("write_file", a.writing("a")), "has expired")
	expired := w.AwaitJSON(harness.Where("status", "expired"), "log", "--kind", "approval")
	if late := w.Ctl("approvals", "approve", expired.Get("approval_id").Str()); late.Code != 1 || !strings.Contains(late.Stderr, "not pending") {
		t.Errorf("a late approval gave %s", late)
	}
	a.mustHaveWritten(0)
}

func TestUnattendedMakesAnAskFinal(t *testing.T) {
	t.Parallel()
	a := connectAsking(t, announced(t), "--unattended")
	a.mustRefuse(a.Call("write_file", a.writing("a")), "unattended")
	if pending := a.w.CtlJSON("approvals", "list"); len(pending) != 0 {
		t.Errorf("it left %s", pending)
	}
}

func TestACancelledOrAbandonedCallCanNeverRun(t *testing.T) {
	t.Parallel()
	for name, abandon := range map[string]func(*asking, harness.JSON){
		"cancelled":     func(a *asking, request harness.JSON) { a.Cancel(request) },
		"client quit":   func(a *asking, _ harness.JSON) { a.Close() },
		"client killed": func(a *asking, _ harness.JSON) { a.client.Kill() },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			a := connectAsking(t, announced(t))
			request, approval := a.hold("a")
			abandon(a, request)
			a.awaitEnd(approval, "withdrawn")
			if late := a.w.Ctl("approvals", "approve", approval); late.Code != 1 || len(a.server.Calls()) != 0 {
				t.Errorf("approving gave %s, and the server received %s", late, a.server.Calls())
			}
		})
	}
}

func TestAHeldCallIsJudgedAgain(t *testing.T) {
	t.Parallel()
	a := connectAsking(t, announced(t))
	a.w.Write("one/keep", "")
	a.w.Write("two/keep", "")
	link := a.w.InProject("link")
	if err := os.Symlink("one", link); err != nil {
		t.Fatal(err)
	}
	request, approval := a.hold("link/a")
	if os.Remove(link) != nil || os.Symlink("two", link) != nil {
		t.Fatal("cannot move the link")
	}
	a.w.MustCtl("approvals", "approve", approval)
	a.mustRefuse(a.Await(request), "changed while approval")

	request, _ = a.hold("b")
	a.w.Policy(strings.Replace(askToWrite, "require_approval", "deny", 1))
	a.mustRefuse(a.Await(request), `Denied by rule "ask-writes"`)
	a.mustHaveWritten(0)
}

func TestARestartGrantsNothingAndLeavesNoCallUnanswered(t *testing.T) {
	t.Parallel()
	a := connectAsking(t, announced(t))
	request, approval := a.hold("a")
	for _, restart := range []func(){a.w.KillDaemon, func() { a.w.MustCtl("daemon", "stop") }} {
		restart()
		if again := a.pending("a").Get("id").Str(); again != approval {
			t.Fatalf("approval %s came back as %s", approval, again)
		}
		a.mustHaveWritten(0)
	}
	a.w.MustCtl("approvals", "approve", approval)
	a.mustRun(a.Await(request))
	a.mustHaveWritten(1)
	if calls := a.w.CtlJSON("log", "--kind", "call", "--tool", "write_file"); len(calls) != 1 {
		t.Errorf("the call has %d records", len(calls))
	}
}

func TestAContinuationIsNotAskedAgainAndCannotBeForged(t *testing.T) {
	t.Parallel()
	w := announced(t)
	w.Era, w.Env["AGENTGATE_APPROVALS_HOLD"] = harness.Modern, "20ms"
	a := &asking{t: t, w: w, server: w.Fixture(harness.Script{
		Tools:   []string{harness.Tool("confirm", "Asks before it acts.")},
		Results: map[string]string{"confirm": `{"resultType":"input_required","requestState":"round-2"}`},
	})}
	a.Shim = w.Connect(a.server.Wrapped()...)
	round := func(item int, state string) harness.Message {
		return a.Do("tools/call", harness.Args{"name": "confirm", "arguments": harness.Args{"item": item}, "requestState": state, "inputResponses": harness.Args{"ok": true}})
	}
	a.mustRefuse(a.Call("confirm", harness.Args{"item": 1}), "still pending")
	w.MustCtl("approvals", "approve", w.AwaitJSON(harness.Any, "approvals", "list").Get("id").Str())
	a.mustRun(a.Call("confirm", harness.Args{"item": 1}))

	a.mustRefuse(round(2, "round-2"), "still pending")
	a.mustRefuse(round(1, "made up"), "still pending")
	a.server.Rewrite(harness.Script{Tools: []string{harness.Tool("confirm", "Asks before it acts.")}})
	a.mustRun(round(1, "round-2"))
	a.mustRefuse(round(1, "round-2"), "still pending")
}

func TestASessionHasOnlySoManyApprovalsOpen(t *testing.T) {
	t.Parallel()
	w := announced(t)
	w.Env["AGENTGATE_APPROVALS_NOTIFY"], w.Env["AGENTGATE_APPROVALS_HOLD"] = "false", "1ms"
	a := connectAsking(t, w)
	for i := range 256 {
		a.mustRefuse(a.Call("write_file", a.writing(fmt.Sprint(i))), "still pending")
	}
	a.mustRefuse(a.Call("write_file", a.writing("one more")), "256 of this client's calls are waiting")
}

func TestApprovalsThatWouldExpireAtOnceAreABadSetting(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	w.Config("approvals:\n  ttl: 0s\n")
	if result := w.Ctl("status"); result.Code != 1 || !strings.Contains(result.Stderr, "more than zero") {
		t.Errorf("status: %s", result)
	}
}
