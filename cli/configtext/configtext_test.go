package configtext

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

func parse(t *testing.T, source string, syntax Syntax) *Document {
	t.Helper()
	d, err := Parse(source, syntax)
	if err != nil {
		t.Fatalf("%v in:\n%q", err, source)
	}
	return d
}

var added = []Literal{Quote("x"), Quote("y\\\"\x7f")}

func TestEditsFollowTheLayout(t *testing.T) {
	for _, test := range []struct {
		syntax       Syntax
		before, want string
	}{
		{JSON, `{"s":{"a":["1","2"]}}`, `{"s":{"a":["x","1","2"]}}`},
		{JSON, `{"s": {"a": []}}`, `{"s": {"a": ["x"]}}`},
		{JSON, "\ufeff{\"s\":{\"a\": [\r\n\t\"1\", // one\r\n]}}", "\ufeff{\"s\":{\"a\": [\r\n\t\"x\",\r\n\t\"1\", // one\r\n]}}"},
		{JSON, "{\"s\": {\n  \"c\": 1 // why\n}} // end", "{\"s\": {\n  \"c\": 1, // why\n  \"a\": [\"x\"]\n}} // end"},
		{JSON, "// c\r{\"s\": {\r  \"c\": 1,\r}}", "// c\r{\"s\": {\r  \"c\": 1,\r  \"a\": [\"x\"],\r}}"},
		{JSON, `{"s": {"c": 0}, "s": { "c": 1, "d": 2 }}`, `{"s": {"c": 0}, "s": { "c": 1, "a": ["x"], "d": 2 }}`},
		{TOML, "[s]\r\n  c='1' # why", "[s]\r\n  c='1' # why\r\n  a=[\"x\"]"},
		{TOML, "\ufeff\"s\" . c = 1\n[t]\n", "\ufeff\"s\" . c = 1\n\"s\" . a = [\"x\"]\n[t]\n"},
		{TOML, "s = { c = 1 }\n", "s = { c = 1, a = [\"x\"] }\n"},
		{TOML, "[[t]]\n[s.e]\n[s]\na = [ # none\n  '''1''',\n]\n", "[[t]]\n[s.e]\n[s]\na = [ # none\n  \"x\",\n  '''1''',\n]\n"},
	} {
		d := parse(t, test.before, test.syntax)
		array := d.Root.Get("s", "a")
		if array != nil {
			d.InsertElements(array, 0, added[:1])
		} else {
			d.InsertArrayAfter(d.Root.Get("s", "c"), "a", added[:1])
		}
		if got := d.String(); got != test.want {
			t.Errorf("got  %q\nwant %q", got, test.want)
		}
		d = parse(t, test.want, test.syntax)
		if array != nil {
			d.Remove(d.Root.Get("s", "a").Items()[0])
		} else {
			d.Remove(d.Root.Get("s", "a"))
		}
		if got := d.String(); got != test.before {
			t.Errorf("undone, got %q\nwant %q", got, test.before)
		}
	}
}

func TestAppendIndentsLikeTheFile(t *testing.T) {
	d := parse(t, "{\r\n\t\"a\": {},\r\n\t\"b\": 1\r\n}", JSON)
	d.Append(d.Root.Get("a"), "k", []byte(`[1]`))
	d.Append(d.Root, "c", []byte(`{"d":2}`))
	want := "{\n\t\"a\": {\n\t\t\"k\": [\n\t\t\t1\n\t\t]\n\t},\n\t\"b\": 1,\n\t\"c\": {\n\t\t\"d\": 2\n\t}\n}"
	if got := d.String(); got != strings.ReplaceAll(want, "\n", "\r\n") {
		t.Errorf("got %q", got)
	}
}

func TestErrorsGiveThePositionAndNoValue(t *testing.T) {
	for _, test := range []struct {
		syntax       Syntax
		source, want string
	}{
		{JSON, "{\n  \"a\": 1\n  \"b\": 2\n}", "line 3, column 3: "},
		{JSON, "{\n\"a\": \"hunter2\\q\"}", "line 2, column 6: "},
		{JSON, "\xff\xfe{\x00}\x00", "UTF-16"},
		{JSON, strings.Repeat(`["]",`, 1e6), "limit of 1000 levels"},
		{TOML, "[a]\nb = 1\nb = 2\n", "line 3, column 1: "},
		{TOML, "a = \n", "line 1, column 5: "},
		{TOML, "a = " + strings.Repeat("[", 2e7), "line 1, column "},
	} {
		if _, err := Parse(test.source, test.syntax); err == nil || !strings.Contains(err.Error(), test.want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%.40q: got %v, want %q", test.source, err, test.want)
		}
	}
	parse(t, strings.Repeat("[", MaxDepth)+strings.Repeat("]", MaxDepth), JSON)
}

func FuzzJSON(f *testing.F) {
	fuzzEdits(f, JSON, `{"a":["1",2,[]],"b":{"c":null}}`, "\ufeff{\r\n  \"a\": [\r\n    \"\\u00e9\"\r\n  ],\r\n  \"b\": {}\r\n}\r\n", "{ \"a\" : 1\n, \"b\" : [ 1 ,2 ] }")
}

func FuzzJSONC(f *testing.F) {
	fuzzEdits(f, JSON, "// c\n{\n  \"a\": [/* d */ \"1\" /* e */, // f\n  ],\n  \"b\": 1 /* g\n */ // h\n} // i", "{\r\"a\": [ // b\r],}", "{\r\"\":[]\r,}")
}

func FuzzTOML(f *testing.F) {
	fuzzEdits(f, TOML, "a.b = 1 # c\n[d.'e f']\ng = [\n  \"h\", # i\n  [1979-05-27 07:32:00],\n]\n[[j]]\nk = {l.m = '''\nn''', o = []}", "\ufeffa = true\r\n  b = []\r\n")
}

// fuzzEdits makes each kind of edit at one value. Each must give a file that parses and
// differs only there, and an insertion must come out again without a trace.
func fuzzEdits(f *testing.F, syntax Syntax, seeds ...string) {
	for _, seed := range seeds {
		for pick := range 12 {
			f.Add(seed, uint8(pick))
		}
	}
	f.Fuzz(func(t *testing.T, source string, pick uint8) {
		d, err := Parse(source, syntax)
		if err != nil || d.Root == nil {
			return
		}
		paths := pathsIn(d.Root, nil)
		path := paths[int(pick)%len(paths)]
		// change is the same edit, made to the tree.
		check := func(edit func(*Document, *Value), change func(parent, v *Value)) *Document {
			edited, model := parse(t, source, syntax), parse(t, source, syntax)
			edit(edited, at(edited.Root, path))
			change(at(model.Root, path[:max(len(path)-1, 0)]), at(model.Root, path))
			result := parse(t, edited.String(), syntax)
			if got, want := outline(result.Root), outline(model.Root); got != want {
				t.Fatalf("%q\nholds %s\nwant  %s", result.source, got, want)
			}
			return result
		}
		undo := func(d *Document, items ...*Value) {
			if d.Remove(items...); d.String() != source {
				t.Fatalf("%q\nis undone to %q", d.source, d.String())
			}
		}
		v, parent := at(d.Root, path), at(d.Root, path[:max(len(path)-1, 0)])
		elements := []*Value{{kind: String, text: "x"}, {kind: String, text: "y\\\"\x7f"}}
		if v.end == 0 {
			return // a table of TOML that has no brackets
		}
		if v.kind == Array {
			result := check(func(d *Document, v *Value) { d.InsertElements(v, 0, added) }, func(_, v *Value) { v.items = append(elements, v.items...) })
			undo(result, at(result.Root, path).items[:2]...)
		}
		if syntax == JSON && v.kind == Array {
			check(func(d *Document, v *Value) { d.Append(v, "", []byte(`["x"]`)) },
				func(_, v *Value) { v.items = append(v.items, &Value{kind: Array, items: elements[:1]}) })
		}
		if len(path) == 0 {
			return
		}
		i := path[len(path)-1]
		if parent.kind == Object && parent.Get("new") == nil {
			result := check(func(d *Document, v *Value) { d.InsertArrayAfter(v, "new", added) }, func(parent, _ *Value) {
				parent.items = append(parent.items[:i+1:i+1], append([]*Value{{Name: "new", kind: Array, items: elements}}, parent.items[i+1:]...)...)
			})
			undo(result, at(result.Root, path[:len(path)-1]).Get("new"))
		}
		if v.lead == v.nameStart || parent.kind == Array { // a dotted key may be all that defines its table
			check(func(d *Document, v *Value) { d.Remove(v) }, func(parent, _ *Value) { parent.items = append(parent.items[:i:i], parent.items[i+1:]...) })
		}
	})
}

func pathsIn(v *Value, path []int) [][]int {
	paths := [][]int{path}
	for i, item := range v.items {
		paths = append(paths, pathsIn(item, append(slices.Clip(path), i))...)
	}
	return paths
}

func at(v *Value, path []int) *Value {
	for _, i := range path {
		v = v.items[i]
	}
	return v
}

func outline(v *Value) string {
	var items []string
	for _, item := range v.items {
		items = append(items, outline(item))
	}
	return fmt.Sprintf("%q:%d%q%s", v.Name, v.kind, v.text, items)
}
