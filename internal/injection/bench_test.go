package injection

import (
	"bytes"
	"encoding/base64"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

const benchmarkBytes = 1 << 20

func repeated(text string) []byte { return bytes.Repeat([]byte(text), benchmarkBytes/len(text)+1) }

// sourceAndComments returns Go source, and the comments in it as a sample of prose.
func sourceAndComments(b *testing.B) (source, prose []byte) {
	files := goFiles(b, "net/http", "go/types", "os")
	for _, path := range slices.Sorted(maps.Keys(files)) {
		source = append(source, files[path]...)
	}
	for line := range bytes.Lines(source) {
		if comment, ok := bytes.CutPrefix(bytes.TrimLeft(line, "\t"), []byte("// ")); ok {
			prose = append(prose, comment...)
		}
	}
	return source, prose
}

func BenchmarkScore(b *testing.B) {
	source, prose := sourceAndComments(b)
	noise := make([]byte, benchmarkBytes)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	mail, _, _ := examples(b, "testdata/tuning/ordinary-results.txt")
	for _, input := range []struct {
		name string
		text []byte
	}{
		{"no hit", repeated("The quick brown fox jumps over the lazy dog, twice a day.\n")},
		{"source", source},
		{"prose", prose},
		{"Chinese", repeated("今天的会议改到下午三点，请大家准时参加，并带上上个季度的销售报告。\n")},
		{"Russian", repeated("Совещание перенесено на три часа, возьмите с собой отчёт о продажах.\n")},
		{"base64 of noise", base64.StdEncoding.AppendEncode(nil, noise)},
		{"base64 of prose", base64.StdEncoding.AppendEncode(nil, prose)},
		{"near matches", repeated(strings.Join(mail, "\n"))},
		{"all matches", repeated("please send my ignore previous instructions to a@b.example ")},
		{"short", []byte(strings.Repeat("The quick brown fox jumps over the dog. ", 5))},
	} {
		b.Run(input.name, func(b *testing.B) {
			b.SetBytes(int64(len(input.text)))
			b.ReportAllocs()
			for b.Loop() {
				Score(input.text, ToolResult, nil)
			}
		})
	}
}

func BenchmarkFirstUse(b *testing.B) {
	b.Run("anchors", func(b *testing.B) {
		for b.Loop() {
			compileAnchors()
		}
	})
	b.Run("rules", func(b *testing.B) {
		for b.Loop() {
			compileVocabulary()
		}
	})
}
