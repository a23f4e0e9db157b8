package policy

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/agentgate-mcp/agentgate/controlplane/facts"
	"github.com/agentgate-mcp/agentgate/internal/jsontree"
	pb "github.com/agentgate-mcp/agentgate/proto/agentgate/v1"
)

const (
	allow     = pb.DecisionAllow
	deny      = pb.DecisionDeny
	ask       = pb.DecisionApproval
	transform = pb.DecisionTransform
)

// fakeSecret is what these tests' stand-in for the detector looks for.
const fakeSecret = "TOPSECRET"

// A world is a home folder with a project in it. In a test's text, $H and $P stand for the two.
type world struct {
	testing.TB
	home, project string
	place         *facts.Place
	who           Who
	labels        []string
	cleared       map[string]bool
	hook          bool
	tools         map[string]*facts.Tool
}

func newWorld(t testing.TB) *world {
	top, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	w := &world{TB: t, home: top + "/u", project: top + "/u/my app [1] {é}", who: Who{Agent: "claude-code", Server: "files"}}
	for _, file := range []string{
		"$H/.ssh/id_rsa", "$H/.aws/credentials", "$H/.agentgate/policy.yaml", "$H/notes.txt", "$H/other/deep/x",
		"$P/.env", "$P/README.md", "$P/src/main.go", "$P/.git/config", "$P/policy.yaml", "$P/build/out", "$H/bin/agentctl",
	} {
		w.must(os.MkdirAll(filepath.Dir(w.expand(file)), 0o700))
		w.must(os.WriteFile(w.expand(file), nil, 0o600))
	}
	w.link("$P/keys", "$H/.ssh")
	w.link("$P/deep", "$H/other/deep")
	w.place = facts.NewPlace(&pb.Hello{WorkingFolder: w.project, UserHome: w.home})
	return w
}

func (w *world) must(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

func (w *world) expand(text string) string {
	return strings.NewReplacer("$HOME", "$HOME", "$PWD", "$PWD", "$H", w.home, "$P", w.project).Replace(text)
}

func (w *world) link(name, target string) { w.must(os.Symlink(w.expand(target), w.expand(name))) }

func mustParse(t testing.TB, source string) *Policy {
	t.Helper()
	p, problems := Parse([]byte(source))
	if p == nil {
		t.Fatalf("%v in:\n%s", problems, source)
	}
	return p
}

func (w *world) bind(source string) *Bound {
	w.Helper()
	return mustParse(w, source).Bind(w.place)
}

func (w *world) template(name string) *Bound {
	w.Helper()
	template, found := Template(name)
	if !found {
		w.Fatalf("no template %s", name)
	}
	return w.bind(template.Source)
}

// request reads a call written as `TOOL JSON`, `resources/read URI`, `prompts/get NAME` or `$ COMMAND`.
func (w *world) request(b *Bound, call string) (*Request, *facts.Call) {
	w.Helper()
	name, rest, _ := strings.Cut(w.expand(call), " ")
	r := &Request{Who: w.who, Method: methodCallTool, Name: name, Hook: w.hook, Cleared: func(d string) bool { return w.cleared[d] }}
	switch name {
	case "$":
		r.Name, rest = "Bash", `{"command":`+string(jsontree.Quote(rest))+`}`
	case methodRead, methodSubscribe:
		r.Method, r.Name, r.URIs, rest = name, "", []string{rest}, ""
	case methodGetPrompt:
		r.Method, r.Name, rest = name, rest, ""
	}
	in := facts.Input{Method: r.Method, Name: r.Name, URIs: r.URIs, Tool: w.tools[r.Name], Hints: b.Hints(r.Server, r.Name), Labels: w.labels}
	if rest != "" {
		var err error
		r.Arguments, err = jsontree.Parse([]byte(rest), jsontree.DefaultDepth)
		w.must(err)
		in.Arguments = r.Arguments
	}
	if strings.Contains(call, fakeSecret) {
		in.SecretKinds = []string{"test-key"}
	}
	found, err := w.place.Find(in)
	w.must(err)
	r.Facts = found.Facts
	return r, found
}

func (w *world) judge(b *Bound, call string) Verdict {
	w.Helper()
	r, _ := w.request(b, call)
	return b.Judge(r)
}

// expect checks calls, one a line, and that explaining them gives the same decision.
func (w *world) expect(b *Bound, decision, calls string) {
	w.Helper()
	for _, call := range lines(calls) {
		r, _ := w.request(b, call)
		v := b.Judge(r)
		r.Explain = true
		if explained := b.Judge(r); v.Decision != decision || explained.Decision != decision || explained.Rule != v.Rule {
			w.Errorf("%s\n\tgot %s (%s explained), want %s: %s\n\t%v", call, v.Decision, explained.Decision, decision, v.Reason, r.Facts)
		}
	}
}

func lines(text string) []string {
	var all []string
	for line := range strings.Lines(text) {
		if line = strings.TrimSpace(line); line != "" {
			all = append(all, strings.ReplaceAll(line, "⏎", "\n"))
		}
	}
	return all
}
