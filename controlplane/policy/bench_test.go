package policy

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/agentgate-mcp/agentgate/controlplane/facts"
	pb "github.com/agentgate-mcp/agentgate/proto/agentgate/v1"
)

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

// readMany is a call on n different files, each of which exists.
func (w *world) readMany(n int) string {
	files := make([]string, n)
	for i := range files {
		files[i] = fmt.Sprintf("$P/src/file%d.go", i)
		w.must(os.WriteFile(w.expand(files[i]), nil, 0o600))
	}
	return `read_multiple_files {"paths":["` + strings.Join(files, `","`) + `"]}`
}

func BenchmarkJudge(b *testing.B) {
	w := newWorld(b)
	read := func(n int) string { return strings.Replace(w.readMany(n), "read_multiple_files", "read_file", 1) }
	for _, c := range []struct {
		name  string
		bound *Bound
		call  string
	}{
		{"balanced", w.template("balanced"), read(1)},
		{"50 rules", w.bind(manyRules(50)), read(1)},
		{"5000 rules", w.bind(manyRules(5000)), read(1)},
		{"50 rules, 100 targets", w.bind(manyRules(50)), read(100)},
		{"50 rules, 1000 targets", w.bind(manyRules(50)), read(1000)},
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

// BenchmarkCall is all that the engine does for a call: its facts, the disk included, self-protection and the decision.
func BenchmarkCall(b *testing.B) {
	w := newWorld(b)
	w.realTools()
	w.must(os.Rename(w.project, w.home+"/app"))
	w.project = w.home + "/app"
	w.place = facts.NewPlace(&pb.Hello{WorkingFolder: w.project, UserHome: w.home})
	balanced, protected := w.template("balanced"), w.protected()
	for _, c := range [][2]string{
		{"read_file", `read_file {"path":"$P/src/main.go"}`},
		{"write_file 32 KB", `write_file {"path":"$P/src/new.go","content":"` + strings.Repeat(`a line of code\n`, 2048) + `"}`},
		{"read_file relative", `read_file {"path":"src/main.go"}`},
		{"100 paths", w.readMany(100)},
		{"1000 paths", w.readMany(1000)},
	} {
		r, _ := w.request(balanced, c[1])
		b.Run(c[0], func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				found, err := w.place.Find(facts.Input{
					Method: r.Method, Name: r.Name, Arguments: r.Arguments, Tool: w.tools[r.Name], Hints: balanced.Hints(r.Server, r.Name),
				})
				if err != nil {
					b.Fatal(err)
				}
				r.Facts = found.Facts
				if v := Stricter(protected.Check(found.Guarded), balanced.Judge(r)); v.Decision != allow {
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
