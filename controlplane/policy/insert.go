package policy

import (
	"slices"
	"strings"

	"github.com/agentgate-mcp/agentgate/internal/document"
)

func blockLines(comment string, fields []field) []string {
	var lines []string
	if strings.Trim(comment, "# ") != "" {
		lines = append(lines, comment)
	}
	for i, f := range fields {
		start := "  "
		if i == 0 {
			start = "- "
		}
		lines = append(lines, start+f.key+": "+f.value)
	}
	return lines
}

func flowMap(fields []field) string {
	pairs := make([]string, len(fields))
	for i, f := range fields {
		pairs[i] = f.key + ": " + f.value
	}
	return "{" + strings.Join(pairs, ", ") + "}"
}

// An editor adds lines to a policy's source, and changes no byte around them.
type editor struct {
	lines   []string // each with its line end
	lineEnd string
}

// insertRule puts a rule before the one at a position, or after the last.
func insertRule(source []byte, root *document.Node, p *Policy, position int, block []string, fields []field) []byte {
	text, hasBOM := strings.CutPrefix(string(source), document.BOM)
	e := editor{lines: slices.Collect(strings.Lines(text)), lineEnd: "\n"}
	if strings.HasSuffix(e.lines[0], "\r\n") {
		e.lineEnd = "\r\n"
	}
	margin := strings.Repeat(" ", root.Column-1)
	switch key, rules := root.Get("rules"); {
	case key == nil:
		added := []string{"rules:"}
		if p.file.listsOnly() && !p.file.Defaults.Given() { // rules would turn the default into deny
			added = []string{"defaults:", "  decision: allow", "rules:"}
		}
		e.insert(len(e.lines), margin+"  ", block)
		e.insert(len(e.lines)-len(block), margin, added)
	case rules.Flow && len(rules.Values) == 0 && !root.Flow && e.replace(rules.At, "[]", ""), rules.Kind == document.Null:
		e.insert(max(key.Line, rules.Line), margin+"  ", block)
	case rules.Flow && position < len(rules.Values):
		e.replace(rules.Starts[position], "{", flowMap(fields)+", {")
	case rules.Flow:
		e.appendToFlow(rules, flowMap(fields))
	case position < len(rules.Values):
		start := rules.Starts[position]
		e.insert(e.above(start.Line-1, false), strings.Repeat(" ", start.Column-1), append(slices.Clip(block), ""))
	default:
		end := len(e.lines)
		if next := slices.Index(root.Keys, key) + 1; next < len(root.Keys) {
			end = root.Keys[next].Line - 1
		}
		e.insert(e.above(end, true), strings.Repeat(" ", rules.Starts[0].Column-1), append([]string{""}, block...))
	}
	if hasBOM {
		e.lines[0] = document.BOM + e.lines[0]
	}
	return []byte(strings.Join(e.lines, ""))
}

// above steps back over the comments that belong to a line, and perhaps over blank lines.
func (e *editor) above(index int, blanks bool) int {
	for index = min(index, len(e.lines)); index > 0; index-- {
		if line := strings.TrimSpace(e.lines[index-1]); !strings.HasPrefix(line, "#") && (!blanks || line != "") {
			break
		}
	}
	return index
}

func (e *editor) insert(index int, indent string, lines []string) {
	if index = min(index, len(e.lines)); index > 0 && !strings.HasSuffix(e.lines[index-1], "\n") {
		e.lines[index-1] += e.lineEnd
	}
	added := make([]string, len(lines))
	for i, line := range lines {
		added[i] = strings.TrimRight(indent+line, " ") + e.lineEnd
	}
	e.lines = slices.Insert(e.lines, index, added...)
}

// replace swaps text that starts at a position, if it is there.
func (e *editor) replace(at document.At, old, with string) bool {
	if at.Line > len(e.lines) {
		return false
	}
	line := []rune(e.lines[at.Line-1])
	column := min(at.Column-1, len(line))
	rest, found := strings.CutPrefix(string(line[column:]), old)
	if found {
		e.lines[at.Line-1] = string(line[:column]) + with + rest
	}
	return found
}

// appendToFlow adds an entry before the bracket that closes a list.
func (e *editor) appendToFlow(list *document.Node, entry string) {
	closing, afterComma := document.ClosingBracket(strings.Join(e.lines, ""), list.At)
	if len(list.Values) > 0 && !afterComma {
		entry = ", " + entry
	}
	if closing.Given() {
		e.replace(closing, "]", entry+"]")
	}
}
