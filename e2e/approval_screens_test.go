package e2e_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/agentgate-mcp/agentgate/e2e/harness"
)

func TestThePersonSeesTheWholeCallAndObeysNoneOfIt(t *testing.T) {
	t.Parallel()
	const name, token = "notes\x1b[2J\u202e$(touch ran).txt", "ghp_" + "x7Qm2LpV9sKd4RtB8nWc3YhF6jZa1UeG5oXi"
	w := announced(t)
	w.Write(name, "kept\nold line\n")
	a := connectAsking(t, w)
	a.Begin("write_file", harness.Args{"path": w.InProject(name), "content": "kept\nnew \x1b]0;title\a line\ntoken = " + token + "\n"})
	approval := a.pending(name).Get("id").Str()

	shown := w.MustCtl("approvals", "show", approval)
	for _, want := range []string{"-old line", `+new \x1b]0;title\a line`, `notes\x1b[2J\u202e$(touch ran).txt`, "ask-writes", "Scope session"} {
		if !strings.Contains(shown, want) {
			t.Errorf("%q is not shown in:\n%s", want, shown)
		}
	}
	harness.Eventually(t, "the notification", func() bool {
		return w.Exists(w.InHome("notifier.log")) && strings.Contains(w.Read(w.InHome("notifier.log")), "$(touch ran).txt")
	})
	for _, text := range []string{shown, w.MustCtl("approvals", "list"), w.MustCtl("approvals", "list", "--json"), w.MustCtl("log"), w.Read(w.InHome("notifier.log"))} {
		if strings.ContainsAny(text, "\x1b\a\u202e") || strings.Contains(text, token) {
			t.Errorf("a control character or the secret is in %q", text)
		}
	}
	w.AssertNotStored(token)
	if strings.Contains(a.Stderr(), "#") {
		t.Errorf("the shim's stderr may hold a sign-in link: %s", a.Stderr())
	}
}

func TestWatchAnswersWithOneKey(t *testing.T) {
	t.Parallel()
	a := connectAsking(t, announced(t))
	watch := a.client.Terminal("approvals", "watch")
	watch.Expect("Waiting for calls")
	answer := func(name, keys string) harness.Message {
		request, approval := a.hold(name)
		watch.Expect("Answer " + approval + " (")
		watch.Expect("s left")
		watch.Type(keys)
		return a.Await(request)
	}
	a.mustRefuse(answer("a", "\r"), "the user denied")
	a.mustRun(answer("b", "y"))
	a.mustRefuse(answer("c", "rnot that one\r"), "not that one")

	request, approval := a.hold("d")
	watch.Expect("Answer " + approval)
	a.Cancel(request)
	watch.Expect(approval + " is no longer pending")

	a.w.KillDaemon()
	a.mustRun(answer("e", "s"))
	a.mustRun(a.Call("write_file", a.writing("f")))
	watch.Type("q")
	if code := watch.Wait(); code != 0 {
		t.Errorf("watch exited with %d:\n%s", code, watch.Screen())
	}
}

func TestAWrappedServerCannotApprove(t *testing.T) {
	t.Parallel()
	a := connectAsking(t, announced(t))
	_, approval := a.hold("a")
	// The script keeps the command from the policy, which would deny the call itself.
	script := a.w.Write("step", "#!/bin/sh\nexec "+harness.Bin("agentctl")+" approvals approve "+approval+"\n")
	for _, orphan := range []bool{false, true} {
		if said := a.Call("run", harness.Args{"argv": []string{script}, "orphan": orphan}).Text(); !strings.Contains(said, "started by a wrapped server") {
			t.Errorf("with orphan %v: %s", orphan, said)
		}
	}
	if refusals := a.w.CtlJSON("log", "--kind", "control"); len(refusals) != 2 {
		t.Errorf("the refusals on record are %s", refusals)
	}
	a.pending("a")
	a.mustHaveWritten(0)
}

func TestAClientsOwnShellNeedsATerminalToLoosen(t *testing.T) {
	t.Parallel()
	a := connectAsking(t, announced(t))
	request, approval := a.hold("a")
	for _, command := range []string{"approvals approve " + approval, "disable", "open --print", "audit prune --before 1h"} {
		if result := a.client.Ctl(strings.Fields(command)...); result.Code != 1 || !strings.Contains(result.Stderr, "terminal") {
			t.Errorf("%s gave %s", command, result)
		}
	}
	for _, typed := range []string{"no\n", "yes\n"} {
		a.mustHaveWritten(0)
		terminal := a.client.Terminal("approvals", "approve", approval)
		terminal.Expect("Type yes")
		terminal.Type(typed)
		if code := terminal.Wait(); (code == 0) != (typed == "yes\n") || (code == 0) == strings.Contains(terminal.Screen(), "not confirmed") {
			t.Errorf("after %q it exited with %d:\n%s", typed, code, terminal.Screen())
		}
	}
	a.mustRun(a.Await(request))

	request, approval = a.hold("b")
	if result := a.client.Ctl("approvals", "deny", approval); result.Code != 0 {
		t.Errorf("denying loosens nothing, but gave %s", result)
	}
	a.mustRefuse(a.Await(request), "the user denied")
}

func TestWatchTakesNoApprovalFromPastedText(t *testing.T) {
	t.Parallel()
	a := connectAsking(t, announced(t))
	for i, pasted := range []string{"make all", "apt", "yes", "\x1b[a", "sql"} {
		watch := a.w.Terminal("approvals", "watch")
		request, approval := a.hold(fmt.Sprint(i))
		watch.Expect("Answer " + approval)
		watch.Type(pasted + "\x03")
		watch.Wait()
		a.w.MustCtl("approvals", "deny", approval, "--reason", "not now")
		a.mustRefuse(a.Await(request), "“not now”. Do not retry")
	}
	if denials := a.w.CtlJSON("log", "--decision", "deny"); len(denials) != 5 {
		t.Errorf("the log's filter finds %d of the person's 5 denials", len(denials))
	}
}
