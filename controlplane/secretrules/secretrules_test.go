package secretrules

import (
	"math/rand/v2"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
	"testing"
	"unicode"

	"google.golang.org/protobuf/proto"

	"github.com/agentgate-mcp/agentgate/internal/secrets"
	pb "github.com/agentgate-mcp/agentgate/proto/agentgate/v1"
)

const samplesPerRule = 40

// generate writes a random match of a pattern.
func generate(out *strings.Builder, tree *syntax.Regexp, random *rand.Rand) {
	times := 1
	switch tree.Op {
	case syntax.OpLiteral:
		for _, r := range tree.Rune {
			if tree.Flags&syntax.FoldCase != 0 && random.IntN(2) == 0 {
				r = unicode.ToLower(r)
			}
			out.WriteRune(r)
		}
	case syntax.OpCharClass:
		var choices []rune
		for pair := range slices.Chunk(tree.Rune, 2) {
			for r := pair[0]; r <= min(pair[1], '~'); r++ {
				choices = append(choices, r)
			}
		}
		out.WriteRune(choices[random.IntN(len(choices))])
	case syntax.OpAnyCharNotNL:
		out.WriteByte('.')
	case syntax.OpAlternate:
		generate(out, tree.Sub[random.IntN(len(tree.Sub))], random)
		return
	case syntax.OpQuest:
		times = random.IntN(2)
	case syntax.OpStar, syntax.OpPlus:
		times = 1 + random.IntN(24)
	case syntax.OpRepeat:
		most := tree.Max
		if most < 0 {
			most = tree.Min + 60
		}
		times = tree.Min + random.IntN(most-tree.Min+1)
	}
	for range times {
		for _, sub := range tree.Sub {
			generate(out, sub, random)
		}
	}
}

func samples(t *testing.T, pattern string) []string {
	t.Helper()
	tree, err := syntax.Parse(pattern, syntax.Perl)
	if err != nil {
		t.Fatal(err)
	}
	random := rand.New(rand.NewPCG(1, 2))
	all := make([]string, samplesPerRule)
	for i := range all {
		var out strings.Builder
		generate(&out, tree, random)
		all[i] = out.String()
	}
	return all
}

func newDetector(t *testing.T, rules ...*pb.SecretRule) *secrets.Detector {
	t.Helper()
	detector, err := secrets.New(rules, nil)
	if err != nil {
		t.Fatal(err)
	}
	return detector
}

func covers(matches []secrets.Match, start, end int) bool {
	return slices.ContainsFunc(matches, func(m secrets.Match) bool { return m.Start <= start && end <= m.End })
}

func TestPrefilterLosesNoMatchOfTheWholeTextPattern(t *testing.T) {
	for _, rule := range BuiltIn() {
		if rule.GetNamed() {
			continue
		}
		rule = proto.CloneOf(rule)
		rule.Entropy = 0
		detector, pattern := newDetector(t, rule), regexp.MustCompile(rule.GetPattern())
		for _, sample := range samples(t, rule.GetPattern()) {
			for _, around := range [][2]string{{"", ""}, {"a line\nx = \"", "\", and more"}, {"(", ")"}, {strings.Repeat("word ", 20), "\r\n"}} {
				text := around[0] + sample + around[1]
				want := pattern.FindStringIndex(text)
				if got := detector.Find([]byte(text)); !covers(got, want[0], want[1]) {
					t.Fatalf("%s in %q: got %v, want %v", rule.GetId(), text, got, want)
				}
			}
		}
	}
}

func TestEveryRuleFiresAmongTheOthers(t *testing.T) {
	detector := newDetector(t, BuiltIn()...)
	for _, rule := range BuiltIn() {
		before := "found "
		if rule.GetNamed() {
			before = strings.TrimSuffix(rule.GetKeywords()[0], ",") + "_api_token = '"
		}
		found := 0
		for _, sample := range samples(t, rule.GetPattern()) {
			if covers(detector.Find([]byte(before+sample+"' there")), len(before), len(before)+len(sample)) {
				found++
			}
		}
		// The shortest samples of some formats fall below their entropy.
		if found < samplesPerRule*3/4 {
			t.Errorf("%s: found %d of %d samples", rule.GetId(), found, samplesPerRule)
		}
	}
}

func TestProviderNameAndFormatNameTheRule(t *testing.T) {
	text := "ALGOLIA_ADMIN_KEY=" + "9f3b7c1e5a2d48069f3b7c1e5a2d4806"
	if got := newDetector(t, BuiltIn()...).Mask(text); got != "ALGOLIA_ADMIN_KEY=[REDACTED:algolia-api-key]" {
		t.Errorf("got %s", got)
	}
}

func TestRulesAreCompact(t *testing.T) {
	if size := proto.Size(&pb.Inspection{BuiltInRules: BuiltIn()}); size > 20<<10 {
		t.Errorf("every shim is sent %d bytes of rules", size)
	}
}

func BenchmarkLoad(b *testing.B) {
	for b.Loop() {
		if _, err := load(); err != nil {
			b.Fatal(err)
		}
	}
}
