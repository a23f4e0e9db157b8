package configtext

import (
	"cmp"
	"encoding/json/jsontext"
	"strings"

	"github.com/agentgate-mcp/agentgate/internal/jsontree"
)

// Literal is a value as it is written.
type Literal string

// Quote writes a string in the way that JSON and TOML share.
func Quote(text string) Literal {
	return Literal(strings.ReplaceAll(string(jsontree.Quote(text)), "\x7f", `\u007f`))
}

// Literal is v exactly as the file spells it.
func (d *Document) Literal(v *Value) Literal { return Literal(d.source[v.start:v.end]) }

// Replace puts another value in v's place.
func (d *Document) Replace(v *Value, with Literal) {
	d.splices = append(d.splices, splice{v.start, v.end, string(with)})
}

// InsertElements puts elements before the one at a position, or into an empty array.
func (d *Document) InsertElements(array *Value, position int, elements []Literal) {
	if len(array.written) == 0 {
		d.insert(array.start+1, join(elements, ", "))
		return
	}
	next := array.written[position]
	separator := "," + d.gap(next)
	d.insert(next.lead, join(elements, separator)+separator)
}

// InsertElementsAfter puts elements after one.
func (d *Document) InsertElementsAfter(element *Value, elements []Literal) {
	if next := element.place + 1; next < len(element.holder.written) {
		d.InsertElements(element.holder, next, elements)
		return
	}
	d.insertAfter(element, join(elements, ","+d.gap(element)))
}

// InsertArrayAfter adds a member that is an array, after a member of the same object.
func (d *Document) InsertArrayAfter(sibling *Value, name string, elements []Literal) {
	assign := d.source[sibling.nameEnd:sibling.start]
	if d.syntax == JSON {
		name, assign = string(Quote(name)), ": "
	}
	d.insertAfter(sibling, d.source[sibling.lead:sibling.nameStart]+name+assign+"["+join(elements, ", ")+"]")
}

// Append adds JSON at the end of an array, or under a name at the end of an object,
// laid out like what is around it.
func (d *Document) Append(container *Value, name string, value jsontext.Value) {
	outer, _ := d.indentOf(container.lead)
	indent, onLines := outer+d.indentStep(), true
	var last *Value
	if len(container.written) > 0 {
		last = container.written[len(container.written)-1]
		indent, onLines = d.indentOf(last.lead)
	}
	if value = value.Clone(); onLines {
		_ = value.Indent(jsontext.WithIndentPrefix(indent), jsontext.WithIndent(d.indentStep())) // it is the caller's own JSON
	}
	text := strings.ReplaceAll(string(value), "\n", d.lineEnd)
	if container.kind == Object {
		text = string(Quote(name)) + ": " + text
	}
	if last != nil {
		d.insertAfter(last, text)
		return
	}
	if !strings.Contains(d.plain[container.start:container.end], "\n") {
		text += d.lineEnd + outer
	}
	d.insert(container.start+1, d.lineEnd+indent+text)
}

// insertAfter leaves a comment at the end of the line with the item that it was beside.
func (d *Document) insertAfter(item *Value, text string) {
	indent, leads := d.indentOf(item.lead)
	comma := d.commaAfter(item)
	end, ends := d.endOfLine(max(item.end, comma+1))
	switch {
	case item.holder == nil:
		d.insert(end, d.lineEnd+indent+text)
	case !leads || !ends:
		d.insert(item.end, ","+d.gap(item)+text)
	case comma >= 0:
		d.insert(end, d.lineEnd+indent+text+",")
	default:
		d.insert(item.end, ",")
		d.insert(end, d.lineEnd+indent+text)
	}
}

// Remove takes out neighbouring items of one array or object, and keeps any comments among them.
func (d *Document) Remove(items ...*Value) {
	if len(items) == 0 {
		return
	}
	first, last := items[0], items[len(items)-1]
	if first.place > 0 {
		before := d.commaAfter(first.holder.written[first.place-1])
		commaIsApart := d.commaAfter(last) > d.skipSpaces(last.end)
		if _, _, alone := d.lineOf(first); (!alone || commaIsApart) && d.noCommentsFrom(before, items) {
			d.cut(before, last.end)
			return
		}
		if d.commaAfter(last) < 0 {
			d.cut(before, before+1)
		}
	}
	for _, item := range items {
		comma := d.commaAfter(item)
		if start, end, alone := d.lineOf(item); alone {
			d.cut(start, end)
		} else if comma == item.end {
			d.cut(item.lead, d.skipSpaces(comma+1))
		} else {
			d.cut(item.lead, item.end)
		}
		if comma >= 0 {
			d.cut(comma, comma+1)
		}
	}
}

func (d *Document) noCommentsFrom(at int, items []*Value) bool {
	for _, item := range items {
		if strings.Trim(d.plain[at:item.lead], ", \t\r\n") != "" {
			return false
		}
		at = item.end
	}
	return true
}

// lineOf finds the line that an item and its comma have to themselves, with the line end before it.
func (d *Document) lineOf(item *Value) (start, end int, alone bool) {
	if end = d.skipSpaces(item.end); d.plain[end] == ',' {
		end = d.skipSpaces(end + 1)
	}
	start, leads := d.lineBreakBefore(item.lead)
	return start, end, leads && (d.plain[end] == '\r' || d.plain[end] == '\n')
}

func (d *Document) skipSpaces(at int) int {
	return len(d.plain) - len(strings.TrimLeft(d.plain[at:], " \t"))
}

// lineBreakBefore finds the line end before an offset, if only indentation lies between them.
func (d *Document) lineBreakBefore(at int) (start int, found bool) {
	before, found := strings.CutSuffix(strings.TrimRight(d.plain[:at], " \t"), "\n")
	return len(strings.TrimSuffix(before, "\r")), found
}

// commaAfter is negative if no comma follows the item.
func (d *Document) commaAfter(item *Value) int {
	if at := d.skip(item.end); item.holder != nil && d.plain[at] == ',' {
		return at
	}
	return -1
}

// gap is the white space that follows a comma near the item.
func (d *Document) gap(item *Value) string {
	if start, leads := d.lineBreakBefore(item.lead); leads {
		return d.source[start:item.lead]
	}
	if all := item.holder.written; len(all) > 1 && d.plain[all[0].end:all[1].lead] == "," {
		return ""
	}
	return " "
}

// indentOf returns the white space before an offset, if a line end comes before that.
func (d *Document) indentOf(at int) (indent string, leads bool) {
	if start, leads := d.lineBreakBefore(at); leads {
		return strings.TrimLeft(d.plain[start:at], "\r\n"), true
	}
	return "", false
}

// indentStep is what the file indents each level by.
func (d *Document) indentStep() (step string) {
	if members := d.Root.written; len(members) > 0 {
		step, _ = d.indentOf(members[0].lead)
	}
	return cmp.Or(step, "  ")
}

// endOfLine finds the line's end, if only white space and comments come before it.
func (d *Document) endOfLine(at int) (end int, ok bool) {
	for {
		switch next := d.skipComment(at); {
		case next > at:
			at = next
		case d.plain[at] == ' ' || d.plain[at] == '\t':
			at++
		default:
			return at, d.plain[at] == '\r' || d.plain[at] == '\n'
		}
	}
}

func join(elements []Literal, separator string) string {
	texts := make([]string, len(elements))
	for i, element := range elements {
		texts[i] = string(element)
	}
	return strings.Join(texts, separator)
}
