package jsontree

import (
	"encoding/json/jsontext"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestLongStringsDecodeAsTheLibraryDoes(t *testing.T) {
	pieces := rapid.SampledFrom([]string{
		"a", "]", "é", "u", `\\`, `\n`, `\"`, `\u005c`, `\u4e2d`, `\ud83d\ude00`, `\ud83dx`, "some words ", strings.Repeat("x", blockBytes-1),
	})
	rapid.Check(t, func(t *rapid.T) {
		inside := strings.Join(rapid.SliceOfN(pieces, 40, 400).Draw(t, "pieces"), "")
		want, _ := jsontext.AppendUnquote([]byte("kept"), `"`+inside+`"`) // it objects to half a pair, and decodes it too
		if got := appendUnescaped([]byte("kept"), []byte(inside)); string(got) != string(want) {
			t.Fatalf("got %q, want %q", got, want)
		}
	})
}
