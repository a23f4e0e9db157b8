package policy

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/agentgate-mcp/agentgate/controlplane/facts"
	pb "github.com/agentgate-mcp/agentgate/proto/agentgate/v1"
)

func drawPolicy(t *rapid.T) *Bound {
	decisions := rapid.SampledFrom([]string{allow, transform, ask, deny})
	source := "defaults: {decision: " + decisions.Draw(t, "default") + "}\nrules:\n"
	for i := range rapid.IntRange(1, 8).Draw(t, "rules") {
		source += fmt.Sprintf("- id: r%d\n  decision: %s\n", i, decisions.Draw(t, "decision"))
		for _, condition := range [][]string{
			{"tools", "t", "u", "t*", "*u", "!t"},
			{"paths", "/no/a/**", "/no/b", "/no/*", "**/x", "**/a/**", "x", "/NO/A/x", "/no/a/*/y", "!/no/a/x"},
			{"commands", "ls", "rm *", "* -f *", "*x", "!ls"},
			{"hosts", "a.test", "*.test", "10.0.0.0/8", "!b.test"},
		} {
			if entries := rapid.SliceOfN(rapid.SampledFrom(condition[1:]), 0, 2).Draw(t, condition[0]); len(entries) > 0 && rapid.Bool().Draw(t, "used") {
				source += "  " + condition[0] + ": " + quoteList(entries) + "\n"
			}
		}
	}
	p, problems := Parse([]byte(source))
	if p == nil {
		t.Fatal(problems)
	}
	t.Log(source)
	return p.Bind(facts.NewPlace(&pb.Hello{ProjectRoot: "/no/a"}))
}

func drawTarget(t *rapid.T, kind string) *pb.Target {
	values := rapid.SampledFrom(map[string][]string{
		pb.TargetPath:    {"/", "/no", "/no/a", "/no/a/x", "/no/b", "/no/c/x"},
		pb.TargetCommand: {"ls", "rm x", "rm -f y"},
		pb.TargetHost:    {"a.test", "b.test", "10.0.0.1"},
	}[kind])
	rarely := func() bool { return rapid.IntRange(0, 5).Draw(t, "flag") == 5 }
	target := &pb.Target{Kind: kind, Value: values.Draw(t, "value"), Opaque: rarely(), Unlisted: rarely(), Forms: rapid.SliceOfN(values, 0, 1).Draw(t, "forms")}
	if kind == pb.TargetPath {
		target.Folder, target.Folded, target.Remote, target.Redirect = rarely(), rarely(), rarely(), rarely()
		target.Resolved = rapid.SliceOfN(values, 0, 2).Draw(t, "resolved")
	}
	return target
}

func drawRequest(t *rapid.T) *Request {
	r := &Request{Method: methodCallTool, Name: rapid.SampledFrom([]string{"t", "u", "tu"}).Draw(t, "tool"), Facts: &pb.Facts{}}
	for i, kind := range rapid.SliceOfN(rapid.SampledFrom(targetKinds[:]), 1, 4).Draw(t, "kinds") {
		r.Facts.Targets = append(r.Facts.Targets, drawTarget(t, kind))
		r.Facts.Targets[i].Operand = i > 0 && rapid.IntRange(0, 5).Draw(t, "operand") == 5
	}
	return r
}

func TestAddingATargetNeverLoosens(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		b := drawPolicy(t)
		for range 10 {
			r := drawRequest(t)
			before := b.Judge(r)
			added := drawTarget(t, r.Facts.Targets[0].Kind)
			r.Facts.Targets = slices.Insert(r.Facts.Targets, rapid.IntRange(0, len(r.Facts.Targets)).Draw(t, "position"), added)
			if after := b.Judge(r); strictness(after.Decision) < strictness(before.Decision) {
				t.Fatalf("%v turns %s into %s in %v", added, before.Decision, after.Decision, r.Facts)
			}
		}
	})
}

func TestIndexAgreesWithTryingEveryRule(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		plain := drawPolicy(t)
		indexed := *plain
		indexed.index = plain.newIndex()
		for range 10 {
			r := drawRequest(t)
			want, got := plain.Judge(r), indexed.Judge(r)
			if got.Decision != want.Decision || got.Reason != want.Reason {
				t.Fatalf("%v: %s, and indexed %s", r.Facts, want.Reason, got.Reason)
			}
			if want.Decision != deny && !plain.Shows(r.Who, pb.ListKind_LIST_KIND_TOOLS, r.Name) {
				t.Fatalf("%s is hidden, though %v is not denied", r.Name, r.Facts)
			}
		}
	})
}

// manyRules is a policy of every sort of rule, of which only the last allows reading the project.
func manyRules(n int) string {
	var source strings.Builder
	source.WriteString("rules:\n")
	for i := range n - 1 {
		condition := [...]string{
			`tools: [tool_%d]`, "tools: [read_file]\n    paths: [\"/data/%d/**\"]", `paths: ["**/*.ext%d"]`, `paths: ["**/dir%d/**"]`,
			`hosts: ["*.site%d.test"]`, `commands: ["program%d *"]`, `paths: ["${PROJECT_ROOT}/private%d/**"]`,
		}[i%7]
		fmt.Fprintf(&source, "  - id: r%d\n    "+condition+"\n    decision: deny\n", i, i)
	}
	return source.String() + "  - id: last\n    paths: [\"${PROJECT_ROOT}/**\"]\n    decision: allow\n"
}

func BenchmarkJudge(b *testing.B) {
	w := newWorld(b)
	read := func(n int) string { return `read_file {"paths":["$P/src/main.go"` + strings.Repeat(`,"$P/README.md"`, n-1) + `]}` }
	for _, c := range []struct {
		name  string
		bound *Bound
		call  string
	}{
		{"balanced", w.template("balanced"), read(1)},
		{"50 rules", w.bind(manyRules(50)), read(1)},
		{"5000 rules", w.bind(manyRules(5000)), read(1)},
		{"50 rules, 100 targets", w.bind(manyRules(50)), read(100)},
		{"50 rules, 10000 targets", w.bind(manyRules(50)), read(10_000)},
	} {
		r, _ := w.request(c.bound, c.call)
		b.Run(c.name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if v := c.bound.Judge(r); v.Decision != allow {
					b.Fatal(v.Reason)
				}
			}
		})
	}
}

func BenchmarkLoad(b *testing.B) {
	w := newWorld(b)
	template, _ := Template(DefaultTemplate)
	for _, c := range [][2]string{{"balanced", template.Source}, {"500 rules", manyRules(500)}, {"5000 rules", manyRules(5000)}} {
		b.Run("parse "+c[0], func(b *testing.B) {
			for b.Loop() {
				mustParse(b, c[1])
			}
		})
		b.Run("bind "+c[0], func(b *testing.B) {
			p := mustParse(b, c[1])
			for b.Loop() {
				p.Bind(w.place)
			}
		})
	}
}
