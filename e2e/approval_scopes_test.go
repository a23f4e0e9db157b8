package e2e_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/agentgate-mcp/agentgate/e2e/harness"
)

const denyLocks = `  - id: no-locks
    paths: "**/*.lock"
    decision: deny
`

func TestScopeSessionAllowsLikeCallsUntilRevoked(t *testing.T) {
	t.Parallel()
	w := announced(t)
	w.Policy(strings.Replace(askToWrite, "rules:\n", "rules:\n"+denyLocks, 1))
	w.Write("src/keep", "")
	a := connectAsking(t, w)
	first, approval := a.hold("src/a")
	second, _ := a.hold("src/b")
	elsewhere, _ := a.hold("c")
	if said := w.MustCtl("approvals", "approve", approval, "--scope", "session"); !strings.Contains(said, "files directly in "+w.InProject("src")) {
		t.Errorf("the scope was shown as %q", said)
	}
	a.mustRun(a.Await(first))
	a.mustRun(a.Await(second))
	a.mustRun(a.Call("write_file", a.writing("src/d")))
	a.mustRefuse(a.Call("write_file", a.writing("src/e.lock")), "no-locks")
	if a.Answered(elsewhere) {
		t.Fatal("the grant covered another folder")
	}
	stranger := w.Connect(a.server.Wrapped("--name", "files")...)
	stranger.Begin("write_file", a.writing("src/f"))
	a.pending("src/f")

	w.AwaitJSON(harness.Where("grants.0.id", approval), "sessions", "list")
	w.MustCtl("sessions", "revoke", approval)
	a.hold("src/g")
	a.mustHaveWritten(3)
}

func TestAGrantEndsTheApprovalsThatAwaitARetry(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	w.Policy(askToWrite)
	w.Config("approvals:\n  hold: 10m\n  hold_by_agent:\n    Hasty: 1ms\n")
	a := connectAsking(t, w, "--agent", "Hasty")
	for _, name := range []string{"a", "b"} {
		a.mustRefuse(a.Call("write_file", a.writing(name)), "still pending")
	}
	first, second := a.pending("a").Get("id").Str(), a.pending("b").Get("id").Str()
	w.MustCtl("approvals", "approve", first, "--scope", "session")
	a.awaitEnd(first, "superseded")
	a.awaitEnd(second, "superseded")
	a.mustRun(a.Call("write_file", a.writing("a")))

	w.MustCtl("sessions", "revoke", first)
	a.mustRefuse(a.Call("write_file", a.writing("a")), "still pending")
	a.mustHaveWritten(1)
}

func TestAGrantToMoveAFileCoversTheFilesBesideItButNoFolder(t *testing.T) {
	t.Parallel()
	w := announced(t)
	w.Policy(strings.Replace(askToWrite, "confirm", "move_file", 1))
	a := connectAsking(t, w)
	move := func(name string) harness.JSON {
		return a.Begin("move_file", harness.Args{"source": w.InProject(name), "destination": w.InProject(name) + ".old"})
	}
	for _, name := range []string{"a", "b", "folder/c"} {
		w.Write(name, "")
	}
	first := move("a")
	w.MustCtl("approvals", "approve", a.pending("a.old").Get("id").Str(), "--scope", "session")
	a.mustRun(a.Await(first))
	a.mustRun(a.Await(move("b")))
	move("folder")
	a.pending("folder.old")
}

func TestScopeAlwaysWritesTheRuleThatWasShown(t *testing.T) {
	t.Parallel()
	w := announced(t)
	before := strings.Replace(askToWrite, "rules:\n", "rules:\n"+denyLocks, 1)
	file := w.Policy(before)
	w.Write("src/keep", "")
	a := connectAsking(t, w)
	request, approval := a.hold("src/a")
	rule := a.pending("src/a").Get("always_rule").Str()

	for _, reply := range []string{"\n", "y\n"} {
		if w.Read(file) != before {
			t.Fatal("the policy changed before the person agreed")
		}
		terminal := w.Terminal("approvals", "approve", approval, "--scope", "always")
		terminal.Expect("decision: allow")
		terminal.Expect("Go ahead?")
		terminal.Type(reply)
		terminal.Wait()
	}
	a.mustRun(a.Await(request))
	after := w.Read(file)
	for line := range strings.Lines(before + rule) {
		if !strings.Contains(after, strings.TrimSpace(line)) {
			t.Errorf("the policy lacks %q:\n%s", line, after)
		}
	}
	later := connectAsking(t, w)
	later.mustRun(later.Call("write_file", a.writing("src/a")))
	later.mustRefuse(later.Call("write_file", a.writing("src/b.lock")), "no-locks")
	later.hold("c")
}

func TestAnHourOfOrdinaryWorkCostsAtMostFivePrompts(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	w.Env["AGENTGATE_APPROVALS_HOLD"] = "1ms"
	client := w.Client()
	serve := func(name string, tools ...string) *harness.Shim {
		var script harness.Script
		for _, tool := range tools {
			script.Tools = append(script.Tools, harness.Tool(tool, "Does what its name says."))
		}
		return client.Connect(w.Fixture(script).Wrapped("--name", name)...)
	}
	files, shell := serve("files", "read_text_file", "list_directory", "edit_file"), serve("shell", "execute_command")
	browser, database := serve("browser", "browser_navigate", "browser_click", "browser_type", "browser_snapshot"), serve("database", "query")

	var prompts []string
	call := func(shim *harness.Shim, tool string, arguments harness.Args) {
		if shim.Call(tool, arguments).Refused() {
			pending := w.CtlJSON("approvals", "list")
			if len(pending) != 1 {
				t.Fatalf("%s %v was refused, with %d approvals pending", tool, arguments, len(pending))
			}
			prompts = append(prompts, fmt.Sprint(tool, arguments))
			w.MustCtl("approvals", "approve", pending[0].Get("id").Str(), "--scope", "session")
			shim.MustCall(tool, arguments)
		}
	}
	commands := []string{
		"git status", "go test ./...", "git diff", "git add -A", `git commit -m "Handle an empty cart"`,
		"git log --oneline -5", "npm test", "git diff --stat HEAD~1", "go test ./cart -run TestTotal", "git status --short",
		"npm test -- cart.spec.ts", "git add src/cart && git commit -m 'Round the total'", "git show HEAD", "go test ./... 2>&1", "git branch",
	}
	for step := range 30 {
		file := w.Write(fmt.Sprintf("src/part%d/file%d.go", step%6, step), "package part\n")
		call(files, "list_directory", harness.Args{"path": w.InProject("src")})
		call(files, "read_text_file", harness.Args{"path": file})
		if step < 25 {
			call(files, "edit_file", harness.Args{"path": file, "edits": []harness.Args{{"oldText": "part", "newText": "cart"}}})
		}
		if step%2 == 0 {
			call(shell, "execute_command", harness.Args{"command": commands[step/2]})
		}
		call(browser, []string{"browser_navigate", "browser_click", "browser_type", "browser_snapshot"}[step%4], []harness.Args{
			{"url": fmt.Sprintf("http://localhost:3000/cart/%d", step)}, {"element": "Checkout button", "ref": "e12"}, {"element": "Quantity", "ref": "e7", "text": "3"}, {},
		}[step%4])
		if step%3 == 0 {
			call(database, "query", harness.Args{"sql": fmt.Sprintf("SELECT * FROM orders WHERE id = %d", step)})
		}
	}
	if t.Log(prompts); len(prompts) > 5 {
		t.Errorf("%d prompts", len(prompts))
	}
}
