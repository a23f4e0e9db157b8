package literal

import (
	"bytes"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

type occurrence struct{ literal, start int }

func lowerASCII(text string) string {
	lower := []byte(text)
	for i, c := range lower {
		if 'A' <= c && c <= 'Z' {
			lower[i] += 'a' - 'A'
		}
	}
	return string(lower)
}

func checkAgainstNaiveSearch(t rapid.TB, literals []string, text string) {
	var got, want []occurrence
	New(literals).Find([]byte(text), func(literal, start int) bool {
		got = append(got, occurrence{literal, start})
		return true
	})
	lower := lowerASCII(text)
	for start := range len(text) {
		for index, literal := range literals {
			if literal != "" && strings.HasPrefix(lower[start:], lowerASCII(literal)) {
				want = append(want, occurrence{index, start})
			}
		}
	}
	if !slices.Equal(got, want) {
		t.Fatalf("%q in %q: got %v, want %v", literals, text, got, want)
	}
}

func TestFindAgreesWithNaiveSearch(t *testing.T) {
	// These differ from one another in the bits that the filter ignores.
	letters := rapid.RuneFrom([]rune("aAb!\x01\x00 @`é"))
	rapid.Check(t, func(t *rapid.T) {
		literals := rapid.SliceOfN(rapid.StringOfN(letters, 0, 11, -1), 0, 8).Draw(t, "literals")
		pieces := rapid.OneOf(rapid.StringOfN(letters, 0, 9, -1), rapid.SampledFrom(append(literals, "")))
		checkAgainstNaiveSearch(t, literals, strings.Join(rapid.SliceOf(pieces).Draw(t, "text"), ""))
	})
}

func TestFindStopsWhenAsked(t *testing.T) {
	hits := 0
	New([]string{"abc"}).Find(bytes.Repeat([]byte("ABC"), 50), func(int, int) bool {
		hits++
		return hits < 3
	})
	if hits != 3 {
		t.Errorf("got %d hits, want 3", hits)
	}
}

func FuzzFind(f *testing.F) {
	f.Add("token", "sk-", "a Token, sk-1 and a longer tail of TOKEN")
	f.Fuzz(func(t *testing.T, first, second, text string) {
		checkAgainstNaiveSearch(t, []string{first, second}, text)
	})
}

var sampleLiterals = strings.Fields("akia ghp_ github_pat_ xoxb- sk- eyj :// password secret token bearer -----begin")

func BenchmarkFind(b *testing.B) {
	set := New(sampleLiterals)
	text := bytes.Repeat([]byte("The quick brown fox jumps over the lazy dog, twice a day.\n"), 1<<14)
	b.SetBytes(int64(len(text)))
	for b.Loop() {
		set.Find(text, func(int, int) bool { return true })
	}
}

func BenchmarkNew(b *testing.B) {
	for b.Loop() {
		New(sampleLiterals)
	}
}
