package jsontree

import (
	"cmp"
	"slices"
)

// Edit replaces one stretch of a parsed text.
type Edit struct {
	start, end uint32
	with       []byte
}

// Replace puts other JSON in v's place.
func (v Value) Replace(json []byte) Edit {
	n := v.node()
	return Edit{n.start, n.end, json}
}

// Set replaces a member of the object v, or adds it at the end. Within one Apply,
// at most one member may be added to an empty object.
func (v Value) Set(name string, json []byte) Edit {
	if member := v.Get(name); member.Exists() {
		return member.Replace(json)
	}
	var comma []byte
	n := v.node()
	if n.after > v.index+1 {
		comma = []byte{','}
	}
	return Edit{n.end - 1, n.end - 1, slices.Concat(comma, Quote(name), []byte{':'}, json)}
}

// Remove takes elements out of the array v, or members out of the object v, for
// which drop returns true. It is given each one's position and value.
func (v Value) Remove(drop func(position int, value Value) bool) []Edit {
	var edits []Edit
	var previousEnd uint32
	kept, leading := false, false
	visit := func(position int, first, value Value) {
		start, end := first.node().start, value.node().end
		if leading {
			// Nothing is kept before this one, so the comma before it goes too.
			edits[len(edits)-1].end = start
		}
		switch {
		case !drop(position, value):
			kept, leading = true, false
		case kept:
			edits = append(edits, Edit{start: previousEnd, end: end})
		default:
			edits, leading = append(edits, Edit{start: start, end: end}), true
		}
		previousEnd = end
	}
	for position, element := range v.Elements() {
		visit(position, element, element)
	}
	position := 0
	for name, member := range v.Members() {
		visit(position, name, member)
		position++
	}
	return edits
}

// TextEdit replaces a stretch of a string's decoded content.
type TextEdit struct {
	Start, End int
	With       string
}

// EditText changes parts of the string v, and leaves the rest as it was escaped.
// The stretches must be in order and must not overlap.
func (v Value) EditText(changes []TextEdit) []Edit {
	n := v.node()
	rawAt, textAt := n.start+1, 0
	seek := func(offset int) uint32 {
		if offset > textAt {
			length, overshoot := rawLength(v.tree.source[rawAt:n.end-1], offset-textAt)
			rawAt, textAt = rawAt+uint32(length), offset+overshoot
		}
		return rawAt
	}
	edits := make([]Edit, len(changes))
	for i, change := range changes {
		quoted := Quote(change.With)
		edits[i] = Edit{seek(change.Start), seek(change.End), quoted[1 : len(quoted)-1]}
	}
	return edits
}

// Apply returns v's JSON with the edits made, all of which must lie within v. An
// edit inside a stretch that another replaces is dropped. With no edits it
// returns the source itself.
func (v Value) Apply(edits []Edit) []byte {
	if len(edits) == 0 {
		return v.Raw()
	}
	slices.SortStableFunc(edits, func(a, b Edit) int {
		return cmp.Or(cmp.Compare(a.start, b.start), cmp.Compare(b.end, a.end))
	})
	n := v.node()
	size := int(n.end - n.start)
	for _, edit := range edits {
		size += len(edit.with)
	}
	out, at := make([]byte, 0, size), n.start
	for _, edit := range edits {
		if edit.start >= at {
			out = append(append(out, v.tree.source[at:edit.start]...), edit.with...)
			at = edit.end
		}
	}
	return append(out, v.tree.source[at:n.end]...)
}
