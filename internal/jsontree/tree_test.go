package jsontree

import (
	"encoding/json/jsontext"
	"errors"
	"strings"
	"testing"
	"unicode/utf8"
)

func mustParse(t *testing.T, source string) Value {
	t.Helper()
	v, err := Parse([]byte(source), DefaultDepth)
	if err != nil {
		t.Fatalf("Parse(%s): %v", source, err)
	}
	return v
}

func TestParseRefuses(t *testing.T) {
	for _, source := range []string{``, ` `, `{`, `{"a":1,"a":2}`, `{"a":1,"\u0061":2}`, `{} {}`, `[1,]`, `nul`, "\"a\nb\""} {
		if _, err := Parse([]byte(source), DefaultDepth); err == nil {
			t.Errorf("Parse(%q) succeeded", source)
		}
	}
	if _, err := Parse([]byte(`[[[1]]]`), 2); !errors.Is(err, ErrTooDeep) {
		t.Errorf("three levels under a limit of two: %v", err)
	}
}

func TestReading(t *testing.T) {
	root := mustParse(t, ` {"a" : {"\u0062":[1, {"c":"x\ny\ud83d"}]}, "n":9007199254740993, "t":true} `)
	var inner Value
	for _, element := range root.Get("a", "b").Elements() {
		inner = element.Get("c")
	}
	if got := inner.Text(); got != "x\ny\ufffd" {
		t.Errorf("text = %q", got)
	}
	if got := root.PathTo(inner); got != "a.b.1.c" {
		t.Errorf("path = %q", got)
	}
	if got := string(root.Get("n").Raw()); got != "9007199254740993" {
		t.Errorf("number = %s", got)
	}
	if root.Get("A").Exists() || root.Get("n", "x").Exists() || !root.Get("t").IsTrue() {
		t.Error("look-ups must be exact")
	}
}

func TestRemove(t *testing.T) {
	for _, tc := range []struct{ source, drop, want string }{
		{`[1, 2, 3]`, "1", `[2, 3]`},
		{`[1, 2, 3]`, "2", `[1, 3]`},
		{`[1, 2, 3]`, "3", `[1, 2]`},
		{`[1, 2, 3]`, "12", `[3]`},
		{`[1, 2, 3]`, "13", `[2]`},
		{`[1, 2, 3]`, "123", `[]`},
		{`{"a":1,"b":2,"c":3}`, "13", `{"b":2}`},
	} {
		root := mustParse(t, tc.source)
		edits := root.Remove(func(_ int, v Value) bool { return strings.Contains(tc.drop, string(v.Raw())) })
		if got := string(root.Apply(edits)); got != tc.want {
			t.Errorf("%s less %s = %s, want %s", tc.source, tc.drop, got, tc.want)
		}
	}
}

func TestEditsLeaveOtherBytesAlone(t *testing.T) {
	root := mustParse(t, `{"n":1.0e0, "s":"\u00e9\/KEY\ud83d", "o":{}}`)
	edits := root.Get("s").EditText([]TextEdit{{3, 6, `"x"`}})
	edits = append(edits, root.Get("o").Set("k", []byte("1")), root.Set("z", []byte("2")))
	want := `{"n":1.0e0, "s":"\u00e9\/\"x\"\ud83d", "o":{"k":1},"z":2}`
	if got := string(root.Apply(edits)); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

// FuzzParse holds the parser, the decoder and the splicer to jsontext's reading.
func FuzzParse(f *testing.F) {
	for _, seed := range []string{`{"a":[1,"\u00e9\n",{"b":null}]}`, `"\ud83d\ude00\ud83dx\\"`, `[[],{}, "a"]`} {
		f.Add([]byte(seed), uint8(1), uint8(3))
	}
	f.Fuzz(func(t *testing.T, source []byte, from, length uint8) {
		root, err := Parse(source, DefaultDepth)
		if errors.Is(err, ErrTooDeep) {
			return
		}
		if valid := jsontext.Value(source).IsValid(allowBrokenText); valid != (err == nil) {
			t.Fatalf("valid = %v, but Parse said %v", valid, err)
		}
		if err != nil {
			return
		}
		mustParse(t, string(root.Apply(root.Remove(func(i int, _ Value) bool { return from>>(i%8)&1 == 1 }))))
		if root.Kind() != String || !utf8.Valid(source) {
			return
		}
		text := root.Text()
		if want, _ := jsontext.AppendUnquote(nil, root.Raw()); text != string(want) {
			t.Fatalf("decoded %q, want %q", text, want)
		}
		start, end := int(from), int(from)+int(length)
		if end > len(text) {
			return
		}
		edited := mustParse(t, string(root.Apply(root.EditText([]TextEdit{{start, end, "\n"}})))).Text()
		if want := text[:start] + "\n" + text[end:]; utf8.ValidString(want) && edited != want {
			t.Fatalf("edited %q, want %q", edited, want)
		}
	})
}
