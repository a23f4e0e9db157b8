package glob

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

// naive matches name by name, and tries every split for **.
func naive(pattern, text []string) bool {
	switch {
	case len(pattern) == 0:
		return len(text) == 0
	case pattern[0] == "**":
		return naive(pattern[1:], text) || len(text) > 0 && naive(pattern, text[1:])
	}
	return len(text) > 0 && (text[0] == "") == (pattern[0] == "") && naiveFlat(pattern[0], text[0]) && naive(pattern[1:], text[1:])
}

func naiveFlat(pattern, text string) bool {
	expression := strings.NewReplacer("*", ".*", "?", ".", ".", `\.`, "[!", "[^").Replace(pattern)
	return regexp.MustCompile("(?s)^" + expression + "$").MatchString(text)
}

func path(names ...string) *rapid.Generator[string] {
	return rapid.Map(rapid.SliceOfN(rapid.SampledFrom(names), 1, 5), func(names []string) string { return strings.Join(names, "/") })
}

func TestCompiledAgreesWithNaive(t *testing.T) {
	patterns := path("a", "b", ".a", "a b a", "*", "**", "**", "a*", "*b", "*a*", "?", "[!a]", "* b *")
	texts := path("a", "b", "ab", ".a", "a b a", "\n", "é")
	rapid.Check(t, func(t *rapid.T) {
		pattern := rapid.SampledFrom([]string{"", "/"}).Draw(t, "root") + patterns.Draw(t, "pattern")
		for _, text := range rapid.SliceOfN(texts, 20, 20).Draw(t, "texts") {
			if strings.HasPrefix(pattern, "/") || strings.HasPrefix(pattern, "**/") {
				text = "/" + text
			}
			for style, want := range map[Style]bool{Path: naive(strings.Split(pattern, "/"), strings.Split(text, "/")), Flat: naiveFlat(pattern, text)} {
				g := Compile(pattern, style)
				if g.Match(text) != want {
					t.Fatalf("style %d: %q on %q should be %v", style, pattern, text, want)
				}
				if want && !indexFinds(g, text) {
					t.Fatalf("style %d: the index hides %q from %q", style, pattern, text)
				}
			}
		}
	})
}

func TestTheRootIsNotAName(t *testing.T) {
	if g := Compile("**/*/a", Path); g.Match("/a") || !g.Match("/b/a") {
		t.Error("**/*/a needs one folder above a")
	}
}

func indexFinds(g Glob, text string) bool {
	index := NewIndex(1)
	index.Add(0, g.Head, g.Tail, g.Word)
	index.Seal()
	found := Bits{1}
	if search, useful := index.Search(make(Bits, 2)); useful {
		search.Text(text)
		search.Narrow(found)
	}
	return found[0] == 1
}

func TestExpand(t *testing.T) {
	for pattern, want := range map[string][]string{
		"{a,b{c,d}}e":              {"ae", "bce", "bde"},
		"a{, *}":                   {"a", "a *"},
		`\{a,b\}[{,]`:              {`\{a,b\}[{,]`},
		"-exec {} x":               {"-exec {} x"},
		"[a":                       nil,
		"{a,b":                     nil,
		"":                         nil,
		strings.Repeat("{a,b}", 9): nil,
	} {
		got, err := Expand(pattern)
		if got = slices.Compact(slices.Sorted(slices.Values(got))); !slices.Equal(got, want) || (err != nil) != (want == nil) {
			t.Errorf("%s: got %q, %v", pattern, got, err)
		}
	}
}

func TestCutLiteral(t *testing.T) {
	for pattern, want := range map[string][2]string{
		"/a/b": {"/a/b", ""}, `/a\[/b*/c`: {"/a[", "/b*/c"}, "/*": {"", "/*"}, "**/a": {"", "**/a"}, "./a/**": {"./a", "/**"}, "a/*": {"a", "/*"},
	} {
		if names, rest := CutLiteral(pattern); [2]string{names, rest} != want {
			t.Errorf("%s: got %q, %q", pattern, names, rest)
		}
	}
}

func FuzzPattern(f *testing.F) {
	f.Add(`!{a,[b\]]}/**/\**`)
	f.Fuzz(func(t *testing.T, text string) {
		alternatives, _ := Expand(text)
		for _, alternative := range alternatives {
			g := Compile(alternative, Path)
			g.Match(text)
			CutLiteral(alternative)
		}
		if escaped, _ := Expand(Escape(text)); text != "" {
			if g := Compile(escaped[0], Path); len(escaped) > 1 || !g.Literal() || !g.Match(text) {
				t.Errorf("%q does not match itself", text)
			}
		}
	})
}
