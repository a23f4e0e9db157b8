// Package configtext edits JSON, JSONC and TOML as text. It knows where each
// value lies and splices there, so every other byte of a file stays as it was.
package configtext

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// MaxDepth is how deeply values may nest.
const MaxDepth = 1000

const byteOrderMark = "\ufeff"

// Syntax is the language of a file.
type Syntax int

// JSON includes comments and trailing commas.
const (
	JSON Syntax = iota
	TOML
)

// Kind is the type of a value.
type Kind int

// Other is a number, a boolean, a date, null, or no value at all.
const (
	Other Kind = iota
	String
	Array
	Object
)

// Value is one value of a document. Its methods accept nil, which is no value.
type Value struct {
	// Name is a member's name.
	Name string

	kind  Kind
	text  string
	items []*Value

	// A member begins at its name, lead; an element at start.
	lead, start, end int
	// Its name, less any dotted prefix, lies from nameStart to nameEnd.
	nameStart, nameEnd int
	// written lists what stands between this value's brackets, and holder is the
	// value whose brackets this one stands between. Dotted keys make them differ
	// from items; a line of TOML has no holder.
	written []*Value
	holder  *Value
	place   int // in holder.written
}

// Kind is Other for no value.
func (v *Value) Kind() Kind {
	if v == nil {
		return Other
	}
	return v.kind
}

// Text is a string's content, or any other scalar as it is written.
func (v *Value) Text() string {
	if v == nil {
		return ""
	}
	return v.text
}

// Items are an array's elements or an object's members.
func (v *Value) Items() []*Value {
	if v == nil {
		return nil
	}
	return v.items
}

// Get follows member names. Of two members with one name the last counts, as it does in clients.
func (v *Value) Get(names ...string) *Value {
	if len(names) == 0 {
		return v
	}
	if v.Kind() == Object {
		for _, member := range slices.Backward(v.items) {
			if member.Name == names[0] {
				return member.Get(names[1:]...)
			}
		}
	}
	return nil
}

// Members are an object's members, less those that a later one of the same name replaces.
func (v *Value) Members() []*Value {
	if v.Kind() != Object {
		return nil
	}
	last := make(map[string]*Value, len(v.items))
	for _, member := range v.items {
		last[member.Name] = member
	}
	return slices.DeleteFunc(slices.Clone(v.items), func(member *Value) bool { return last[member.Name] != member })
}

func (v *Value) hold(item *Value) {
	item.holder, item.place = v, len(v.written)
	v.written = append(v.written, item)
}

// Document is a parsed file, and the edits that wait to be made to it.
type Document struct {
	// Root is nil if a JSON file holds no value.
	Root *Value

	syntax Syntax
	source string
	// plain has source's offsets, but no byte order mark and no lone CR. It ends with LF.
	plain   string
	lineEnd string
	splices []splice
}

// Parse reads a file. An error gives the line and column.
func Parse(source string, syntax Syntax) (*Document, error) {
	if strings.HasPrefix(source, "\xff\xfe") || strings.HasPrefix(source, "\xfe\xff") {
		return nil, errors.New("line 1, column 1: it is saved as UTF-16, and clients read UTF-8")
	}
	d := &Document{syntax: syntax, source: source, plain: source + "\n", lineEnd: "\n"}
	if rest, marked := strings.CutPrefix(d.plain, byteOrderMark); marked {
		d.plain = "   " + rest
	}
	switch first := strings.IndexAny(source, "\r\n"); {
	case first >= 0 && strings.HasPrefix(source[first:], "\r\n"):
		d.lineEnd = "\r\n"
	case first >= 0 && source[first] == '\r':
		d.lineEnd = "\r"
	}
	if syntax == TOML {
		return d, d.parseTOML()
	}
	d.plain = strings.NewReplacer("\r\n", "\r\n", "\r", "\n").Replace(d.plain[:len(source)]) + "\n"
	return d, d.parseJSON()
}

func (d *Document) errorAt(offset int, cause string) error {
	return fmt.Errorf("line %d, column %d: %s", 1+strings.Count(d.plain[:offset], "\n"), offset-strings.LastIndexByte(d.plain[:offset], '\n'), cause)
}

// skip passes over white space and comments.
func (d *Document) skip(at int) int {
	for at < len(d.plain) {
		if next := d.skipComment(at); next > at {
			at = next
		} else if strings.IndexByte(" \t\r\n", d.plain[at]) >= 0 {
			at++
		} else {
			break
		}
	}
	return at
}

// skipComment stops before the line end that closes a comment.
func (d *Document) skipComment(at int) int {
	switch rest := d.plain[at:]; {
	case d.syntax == TOML && rest[0] == '#', d.syntax == JSON && strings.HasPrefix(rest, "//"):
		return at + strings.IndexAny(rest, "\r\n")
	case d.syntax == JSON && strings.HasPrefix(rest, "/*"):
		if length := strings.Index(rest[2:], "*/"); length >= 0 {
			return at + length + len("/**/")
		}
		return len(d.plain)
	}
	return at
}

type splice struct {
	start, end int
	with       string
}

func (d *Document) insert(at int, text string) { d.splices = append(d.splices, splice{at, at, text}) }

func (d *Document) cut(start, end int) { d.splices = append(d.splices, splice{start, end, ""}) }

// String is the file with the edits made.
func (d *Document) String() string {
	slices.SortStableFunc(d.splices, func(a, b splice) int { return cmp.Or(cmp.Compare(a.start, b.start), cmp.Compare(a.end, b.end)) })
	var out strings.Builder
	at := 0
	for _, s := range d.splices {
		out.WriteString(d.source[at:max(at, s.start)]) // cuts may overlap
		out.WriteString(s.with)
		at = max(at, s.end)
	}
	out.WriteString(d.source[at:])
	return out.String()
}
