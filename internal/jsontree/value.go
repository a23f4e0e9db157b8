package jsontree

import (
	"bytes"
	"encoding/json/jsontext"
	"iter"
	"strconv"
	"strings"
)

// Kind is the type of a JSON value.
type Kind byte

// Kinds of value. Absent is that of the zero Value.
const (
	Absent Kind = iota
	Null
	Bool
	Number
	String
	Array
	Object
)

// Value is a value, or a member's name, within a parsed text. The zero Value is
// absent, and every reading method accepts it, so look-ups can be chained.
type Value struct {
	tree  *tree
	index uint32
}

// Exists reports whether v is not absent.
func (v Value) Exists() bool { return v.tree != nil }

// Kind returns v's type.
func (v Value) Kind() Kind {
	if v.tree == nil {
		return Absent
	}
	switch v.tree.source[v.node().start] {
	case '"':
		return String
	case '{':
		return Object
	case '[':
		return Array
	case 'n':
		return Null
	case 't', 'f':
		return Bool
	}
	return Number
}

func (v Value) node() node { return v.tree.nodes[v.index] }

// Raw returns v's JSON exactly as it was written. The caller must not change it.
func (v Value) Raw() []byte {
	if v.tree == nil {
		return nil
	}
	n := v.node()
	return v.tree.source[n.start:n.end:n.end]
}

// IsTrue reports whether v is the literal true.
func (v Value) IsTrue() bool { return string(v.Raw()) == "true" }

// Text returns a string's decoded content, and "" for any other kind.
func (v Value) Text() string {
	var scratch []byte
	return string(v.Decode(&scratch))
}

// Decode is Text without a copy. The result points into the source if the string
// has no escapes, and otherwise into *scratch, which it grows as needed. Bytes
// that are not UTF-8 are left as they are, and half a surrogate pair is U+FFFD.
func (v Value) Decode(scratch *[]byte) []byte {
	if v.Kind() != String {
		return nil
	}
	raw := v.Raw()
	raw = raw[1 : len(raw)-1]
	if bytes.IndexByte(raw, '\\') < 0 {
		return raw
	}
	*scratch = appendUnescaped((*scratch)[:0], raw)
	return *scratch
}

// Is reports whether v is a string with this content.
func (v Value) Is(text string) bool {
	// An escape is at most six times as long as what it stands for.
	if v.Kind() != String || len(v.Raw()) > 6*len(text)+2 {
		return false
	}
	var scratch []byte
	return string(v.Decode(&scratch)) == text
}

// Get follows a path of member names, which are case-sensitive.
func (v Value) Get(names ...string) Value {
	for _, wanted := range names {
		object := v
		v = Value{}
		for name, member := range object.Members() {
			if name.Is(wanted) {
				v = member
				break
			}
		}
	}
	return v
}

// Members yields an object's names and values in order, and nothing for any other kind.
func (v Value) Members() iter.Seq2[Value, Value] {
	return func(yield func(Value, Value) bool) {
		if v.Kind() != Object {
			return
		}
		for i, end := v.index+1, v.node().after; i < end; i = v.tree.nodes[i+1].after {
			if !yield(Value{v.tree, i}, Value{v.tree, i + 1}) {
				return
			}
		}
	}
}

// Elements yields an array's positions and values, and nothing for any other kind.
func (v Value) Elements() iter.Seq2[int, Value] {
	return func(yield func(int, Value) bool) {
		if v.Kind() != Array {
			return
		}
		for position, i, end := 0, v.index+1, v.node().after; i < end; position, i = position+1, v.tree.nodes[i].after {
			if !yield(position, Value{v.tree, i}) {
				return
			}
		}
	}
}

// Holds reports whether inner, which is of the same parsed text, is v or lies beneath it.
func (v Value) Holds(inner Value) bool {
	return v.tree != nil && v.index <= inner.index && inner.index < v.node().after
}

// PathTo returns the dotted path, such as edits.0.newText, from v down to a value
// or member name beneath it. It searches, so it is for reports, not for every value.
func (v Value) PathTo(inner Value) string {
	var steps []string
	for v.index != inner.index && v.Holds(inner) {
		parent := v
		for name, member := range parent.Members() {
			if name.index == inner.index {
				member = name
			}
			if member.Holds(inner) {
				steps, v = append(steps, name.Text()), member
				break
			}
		}
		for position, element := range parent.Elements() {
			if element.Holds(inner) {
				steps, v = append(steps, strconv.Itoa(position)), element
				break
			}
		}
	}
	return strings.Join(steps, ".")
}

// Quote returns text as a JSON string.
func Quote(text string) []byte {
	// The only error is for bytes that are not UTF-8, which become U+FFFD.
	quoted, _ := jsontext.AppendQuote(nil, text)
	return quoted
}
