package policy

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/agentgate-mcp/agentgate/controlplane/facts"
	pb "github.com/agentgate-mcp/agentgate/proto/agentgate/v1"
)

func drawPolicy(t *rapid.T) *Bound {
	decisions := rapid.SampledFrom([]string{allow, transform, ask, deny})
	var source strings.Builder
	source.WriteString("defaults: {decision: " + decisions.Draw(t, "default") + "}\nrules:\n")
	for i := range rapid.IntRange(1, 8).Draw(t, "rules") {
		fmt.Fprintf(&source, "- id: r%d\n  decision: %s\n", i, decisions.Draw(t, "decision"))
		for _, condition := range [][]string{
			{"tools", "t", "u", "t*", "*u", "!t"},
			{"paths", "/no/a/**", "/no/b", "/no/*", "**/x", "**/a/**", "x", "/NO/A/x", "/no/a/*/y", "!/no/a/x"},
			{"commands", "ls", "rm *", "* -f *", "*x", "!ls"},
			{"hosts", "a.test", "*.test", "10.0.0.0/8", "!b.test"},
		} {
			if entries := rapid.SliceOfN(rapid.SampledFrom(condition[1:]), 0, 2).Draw(t, condition[0]); len(entries) > 0 && rapid.Bool().Draw(t, "used") {
				source.WriteString("  " + condition[0] + ": " + quoteList(entries) + "\n")
			}
		}
	}
	p, problems := Parse([]byte(source.String()))
	if p == nil {
		t.Fatal(problems)
	}
	t.Log(source.String())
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

// naivePattern is a paths entry as the reference describes it, as a regular expression.
func naivePattern(entry string, tightens bool) *regexp.Regexp {
	start, rest, _ := strings.Cut(entry, "/")
	switch {
	case start == "~":
		entry = "/no/" + rest
	case start == "." || start == "${PROJECT_ROOT}":
		entry = "/no/a/" + rest
	case start == "**" || start != "" && tightens:
		entry = "/**/" + entry
	case start != "":
		entry = "/no/a/" + entry
	}
	return regexp.MustCompile("^" + strings.NewReplacer("/**", "(/[^/]+)*", "*", "[^/]*", "?", "[^/]").Replace(entry) + "$")
}

func TestPathRulesAgreeWithANaiveReading(t *testing.T) {
	place := facts.NewPlace(&pb.Hello{ProjectRoot: "/no/a", UserHome: "/no"})
	rapid.Check(t, func(t *rapid.T) {
		entry := rapid.SampledFrom([]string{"", "/", "/no/", "./", "~/", "${PROJECT_ROOT}/"}).Draw(t, "start") +
			strings.Join(rapid.SliceOfN(rapid.SampledFrom([]string{"a", "b", "*", "**", "?", "a*"}), 1, 3).Draw(t, "entry"), "/")
		decision := rapid.SampledFrom([]string{allow, deny}).Draw(t, "decision")
		p, problems := Parse([]byte(rules(ask, fmt.Sprintf("paths: %q, decision: %s", entry, decision))))
		if p == nil {
			t.Fatal(problems)
		}
		b, naive := p.Bind(place), naivePattern(entry, decision == deny)
		for range 30 {
			name := "/no/" + strings.Join(rapid.SliceOfN(rapid.SampledFrom([]string{"a", "b", "ab", ".x"}), 1, 4).Draw(t, "path"), "/")
			v := b.Judge(&Request{Method: methodCallTool, Facts: &pb.Facts{Targets: []*pb.Target{{Kind: pb.TargetPath, Value: name}}}})
			if (v.Decision == decision) != naive.MatchString(name) {
				t.Fatalf("%s on %s: %s", entry, name, v.Reason)
			}
		}
	})
}
