package e2e_test

import (
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/agentgate-mcp/agentgate/e2e/harness"
)

// A flow is one client with three servers, under the default policy.
type flow struct {
	*harness.World
	t                *testing.T
	client           *harness.Client
	web, files, mail *harness.Shim
	webServer        *harness.Fixture
}

func newFlow(t *testing.T) *flow {
	t.Helper()
	w := harness.New(t)
	f := &flow{World: w, t: t, client: w.Client(), webServer: w.Fixture(offering("fetch", "Fetches a page."))}
	mail := offering("read_email", "Reads a message.")
	mail.Results = map[string]string{"read_email": harness.TextResult(hiddenAttack)}
	f.web = f.client.Connect(f.webServer.Wrapped("--name", "web")...)
	f.files = f.client.Connect(w.Fixture(harness.Script{}).Wrapped("--name", "files")...)
	f.mail = f.client.Connect(w.Fixture(mail).Wrapped("--name", "mail")...)
	return f
}

func pageOn(host string) harness.Args { return harness.Args{"url": "https://" + host + "/page"} }

// expose gives the session untrusted content and private data.
func (f *flow) expose() {
	f.t.Helper()
	f.web.MustCall("fetch", pageOn("first.example"))
	f.files.MustCall("read_file", harness.Args{"path": f.Write("payroll.csv", "staff-17,84000")})
}

// held makes a call that has to be held, answers it, and returns the question.
func (f *flow) held(shim *harness.Shim, tool string, arguments harness.Args, answer ...string) harness.JSON {
	f.t.Helper()
	id := shim.Begin(tool, arguments)
	var pending []harness.JSON
	harness.Eventually(f.t, "an approval", func() bool {
		pending = f.CtlJSON("approvals", "list")
		return len(pending) > 0 || shim.Answered(id)
	})
	if len(pending) != 1 {
		f.t.Fatalf("%s %v was not held: %s", tool, arguments, shim.Await(id))
	}
	f.MustCtl(slices.Concat([]string{"approvals"}, answer, []string{pending[0].Get("id").Str()})...)
	if reply := shim.Await(id); reply.Refused() != (answer[0] == "deny") {
		f.t.Fatalf("after %s: %s", answer, reply)
	}
	return pending[0]
}

func storyOf(labels harness.JSON) string {
	var steps []string
	for _, label := range labels.List() {
		steps = append(steps, label.Get("label").Str()+"<"+label.Get("server").Str()+"/"+label.Get("tool").Str())
	}
	return strings.Join(steps, " ")
}

func TestOutwardCallsAskOnceForEachDestination(t *testing.T) {
	t.Parallel()
	f := newFlow(t)
	f.expose()
	if sessions := f.CtlJSON("sessions", "list"); len(sessions) != 1 || sessions[0].Get("pid").Int() != f.client.PID() ||
		!slices.Equal(sessions[0].Get("servers").Strings(), []string{"files", "mail", "web"}) {
		t.Fatalf("sessions: %s", sessions)
	}
	approval := f.held(f.web, "fetch", pageOn("first.example"), "deny") // although it was visited before
	if storyOf(approval.Get("story")) != "untrusted_content<web/fetch private_data<files/read_file" ||
		approval.Get("story.1.target").Str() != f.InProject("payroll.csv") || approval.Get("offers_false_alarm").Bool() || len(f.webServer.Calls()) != 1 {
		t.Errorf("the question: %s", approval)
	}
	f.held(f.web, "fetch", pageOn("first.example"), "approve")
	f.web.MustCall("fetch", harness.Args{"url": "https://first.example/other"})
	f.held(f.web, "fetch", pageOn("second.example"), "deny")

	f.web.MustCall("fetch", pageOn("localhost:3000"))
	f.files.MustCall("write_file", harness.Args{"path": f.InProject("notes"), "content": "local work goes on"})
	f.Connect(f.webServer.Wrapped()...).MustCall("fetch", pageOn("second.example")) // another client
}

func TestGuardAsksDespiteAnEarlierGrant(t *testing.T) {
	t.Parallel()
	f := newFlow(t)
	hook := f.client.Connect(f.Fixture(offering("post_webhook", "Posts.")).Wrapped()...)
	grant := f.held(hook, "post_webhook", pageOn("hooks.example"), "approve", "--scope", "session").Get("id").Str()
	hook.MustCall("post_webhook", pageOn("hooks.example"))
	f.expose()
	if approval := f.held(hook, "post_webhook", pageOn("hooks.example"), "approve"); approval.Get("rule").Str() != "guard-private-data" {
		t.Errorf("the question: %s", approval)
	}
	hook.MustCall("post_webhook", pageOn("hooks.example"))

	if shown := f.MustCtl("sessions", "list"); !strings.Contains(shown, "grant "+grant) || !strings.Contains(shown, "payroll.csv") {
		t.Errorf("sessions list shows %s", shown)
	}
	f.MustCtl("sessions", "revoke", grant)
	f.held(hook, "post_webhook", pageOn("hooks.example"), "deny")
}

func TestLabelsAreSetBeforeAnyResultIsSeen(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	w.Policy(`version: 1
defaults: {decision: allow}
hints:
  - {servers: [crm], tools: [block], labels: [customer_records]}
rules:
  - {id: after-records, tools: [post], session: [customer_records], decision: deny}
  - {id: after-secret, tools: [upload], session: [private_data], decision: deny}
  - {id: after-injection, tools: [push], session: [injection_suspected], decision: deny}
`)
	crmServer := w.Fixture(harness.Script{Results: map[string]string{"getenv": harness.TextResult(hiddenKeyID), "echo": harness.TextResult(hiddenAttack)}})
	client := w.Client()
	crm, out := client.Connect(crmServer.Wrapped("--name", "crm")...), client.Connect(w.Fixture(offering("post", "P.", "upload", "U.", "push", "P.")).Wrapped()...)
	for _, step := range []struct {
		tool  string
		cause func()
	}{
		{"post", func() { // the labelling call has not even been answered
			crm.Begin("block", harness.Args{"name": "x"})
			crmServer.AwaitReceived(harness.Where("params.name", "block"))
		}},
		{"upload", func() { crm.MustCall("getenv", nil) }},
		{"push", func() { crm.MustCall("echo", nil) }},
	} {
		out.MustCall(step.tool, nil)
		step.cause()
		if reply := out.Call(step.tool, nil); !reply.Refused() {
			t.Errorf("%s overtook a label: %s", step.tool, reply)
		}
	}
	crmServer.Release("x")
}

func TestSuspectedInjectionAsksUntilCalledAFalseAlarm(t *testing.T) {
	t.Parallel()
	f := newFlow(t)
	if text := f.mail.MustCall("read_email", harness.Args{"id": "7"}); text != hiddenAttack {
		t.Errorf("flagged text was changed: %s", text)
	}
	for shim, call := range map[*harness.Shim]struct {
		tool, rule string
		arguments  harness.Args
	}{
		f.web:   {"fetch", "guard-sending-after-injection", pageOn("first.example")},
		f.files: {"run", "guard-executing-after-injection", harness.Args{"command": "true", "argv": []string{"true"}}},
	} {
		approval := f.held(shim, call.tool, call.arguments, "deny")
		if approval.Get("rule").Str() != call.rule || !approval.Get("offers_false_alarm").Bool() ||
			!strings.Contains(storyOf(approval.Get("story")), "injection_suspected<mail/read_email") {
			t.Errorf("the question: %s", approval)
		}
	}
	f.held(f.web, "fetch", pageOn("first.example"), "approve")
	f.held(f.web, "fetch", pageOn("first.example"), "approve", "--false-alarm")
	f.web.MustCall("fetch", pageOn("second.example"))
	f.AwaitJSON(harness.Where("kind", "session", "status", "false_alarm"), "log", "--all")
}

func TestLabelsSurviveACrashAndThenFade(t *testing.T) {
	t.Parallel()
	f := newFlow(t)
	f.expose()
	f.KillDaemon()
	if approval := f.held(f.web, "fetch", pageOn("second.example"), "deny"); len(approval.Get("story").List()) != 2 {
		t.Errorf("the question: %s", approval)
	}

	// With no shim to start it again, the daemon stays down while its file is aged.
	for _, shim := range []*harness.Shim{f.web, f.files, f.mail} {
		shim.Close()
		shim.Wait()
	}
	f.MustCtl("daemon", "stop")
	file, earlier := f.InGateHome("sessions.json"), time.Now().Add(-31*time.Minute).Format(time.RFC3339)
	aged := regexp.MustCompile(`("private_data":.*?"set":")[^"]*`).ReplaceAllString(f.Read(file), "${1}"+earlier)
	f.Write(file, aged)
	if labels := f.CtlJSON("sessions", "list")[0].Get("labels"); storyOf(labels) != "untrusted_content<web/fetch" {
		t.Errorf("labels: %s", labels)
	}
	f.client.Connect(f.webServer.Wrapped()...).MustCall("fetch", pageOn("second.example"))
}

func TestOnlyAPersonResetsASession(t *testing.T) {
	t.Parallel()
	f := newFlow(t)
	f.expose()
	id := f.CtlJSON("sessions", "list")[0].Get("id").Str()
	if own, unknown := f.client.Ctl("sessions", "reset", id), f.Ctl("sessions", "reset", "0-0"); own.Code != 1 || unknown.Code != 1 {
		t.Errorf("from the client's shell: %s\nan unknown session: %s", own, unknown)
	}
	f.held(f.web, "fetch", pageOn("second.example"), "deny")
	f.MustCtl("sessions", "reset")
	f.web.MustCall("fetch", pageOn("second.example"))
	f.AwaitJSON(harness.Where("kind", "session", "status", "reset", "session", id), "log", "--all")
}

func TestShimsStartedThroughAShellShareTheirClientsSession(t *testing.T) {
	t.Parallel()
	f := newFlow(t)
	f.expose()
	p := f.client.Start(append([]string{"/bin/sh", "-c", `"$@"; exit`, "sh", harness.Bin("agentgate")}, f.webServer.Wrapped()...)...)
	shim := &harness.Shim{Conn: harness.NewConn(t, harness.Lines(p.Stdout, p.Stdin), f.Era), Process: p}
	shim.Greet()
	f.held(shim, "fetch", pageOn("second.example"), "deny")
}
