package inspect

import (
	"bytes"
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/agentgate-mcp/agentgate/internal/jsontree"
	pb "github.com/agentgate-mcp/agentgate/proto/agentgate/v1"
)

const structured = "structuredContent"

const misfitText = pb.RefusalPrefix + "The call ran. With its hidden parts replaced, its structured result no longer fits " +
	"the tool's output schema, so it follows as text:\n"

// keepToSchema returns edits that leave a result valid. A client that checks
// structured content discards the whole result if a placeholder breaks, say, a
// pattern. Such a result becomes an error, which needs none, with the same data as text.
func (s *scan) keepToSchema(edits []jsontree.Edit) []jsontree.Edit {
	if len(edits) == 0 {
		return edits
	}
	tool, _ := jsontree.Parse(s.about.Tool, jsontree.DefaultDepth) // with no definition, there is no schema
	check := schemaCheck{root: tool.Get("outputSchema"), steps: maxSchemaSteps, patterns: map[string]*regexp.Regexp{}}
	if !check.root.Exists() {
		return edits
	}
	edited, _ := jsontree.Parse(s.root.Apply(edits), len(s.root.Raw()))
	after := bodies(edited)
	for i, body := range bodies(s.root) {
		if before := body.Get(structured); before.Exists() && i < len(after) && check.breaks(check.root, before, after[i].Get(structured), 0) {
			return append(edits, body.Replace(asError(after[i])))
		}
	}
	return edits
}

// asError moves a result's structured content into its text, and keeps the rest.
func asError(result jsontree.Value) []byte {
	out := []byte(`{"isError":true,"content":[`)
	for _, block := range result.Get("content").Elements() {
		out = append(append(out, block.Raw()...), ',')
	}
	out = fmt.Appendf(out, `{"type":"text","text":%s}]`, jsontree.Quote(misfitText+string(result.Get(structured).Raw())))
	for name, value := range result.Members() {
		if !name.Is("isError") && !name.Is("content") && !name.Is(structured) {
			out = fmt.Appendf(out, ",%s:%s", name.Raw(), value.Raw())
		}
	}
	return append(out, '}')
}

// These bound the check, since a server's schema may refer to itself.
const (
	maxSchemaSteps = 1 << 16
	maxSchemaHops  = 16
)

type schemaCheck struct {
	root     jsontree.Value
	steps    int
	patterns map[string]*regexp.Regexp
}

// breaks reports whether some string or number that differs between two values of one shape
// met a constraint before, and does not after.
func (c *schemaCheck) breaks(schema, before, after jsontree.Value, hops int) bool {
	if c.steps == 0 || hops > maxSchemaHops || schema.Kind() != jsontree.Object || string(before.Raw()) == string(after.Raw()) {
		return false
	}
	c.steps--
	for _, other := range c.alsoApplying(schema) {
		if c.breaks(other, before, after, hops+1) {
			return true
		}
	}
	if before.Kind() == jsontree.Number {
		kinds := schema.Get("type")
		return kinds.Exists() && !bytes.Contains(kinds.Raw(), []byte(`"string"`)) || !c.admits(schema, after.Text())
	}
	if before.Kind() == jsontree.String {
		return c.admits(schema, before.Text()) && (!c.admits(schema, after.Text()) || isStrictFormat(schema.Get("format").Text()))
	}
	later, position := childrenOf(after), 0
	if len(later) != len(childrenOf(before)) {
		return false
	}
	for name, child := range before.Members() {
		if position++; c.breaks(cmp.Or(schema.Get("properties", name.Text()), schema.Get("additionalProperties")), child, later[position-1], 0) {
			return true
		}
	}
	tuple := childrenOf(schema.Get("prefixItems"))
	for position, child := range before.Elements() {
		item := schema.Get("items")
		if position < len(tuple) {
			item = tuple[position]
		}
		if c.breaks(item, child, later[position], 0) {
			return true
		}
	}
	return false
}

func (c *schemaCheck) alsoApplying(schema jsontree.Value) []jsontree.Value {
	others := slices.Concat(childrenOf(schema.Get("allOf")), childrenOf(schema.Get("anyOf")), childrenOf(schema.Get("oneOf")))
	if pointer, local := strings.CutPrefix(schema.Get("$ref").Text(), "#"); local {
		others = append(others, c.root.Get(strings.Split(pointer, "/")[1:]...))
	}
	return others
}

func (c *schemaCheck) admits(schema jsontree.Value, text string) bool {
	length := utf8.RuneCountInString(text)
	if most, err := strconv.Atoi(string(schema.Get("maxLength").Raw())); err == nil && length > most {
		return false
	}
	if least, _ := strconv.Atoi(string(schema.Get("minLength").Raw())); length < least {
		return false
	}
	choices := childrenOf(schema.Get("enum"))
	if only := schema.Get("const"); only.Exists() {
		choices = append(choices, only)
	}
	if len(choices) > 0 && !slices.ContainsFunc(choices, func(choice jsontree.Value) bool { return choice.Is(text) }) {
		return false
	}
	source := schema.Get("pattern").Text()
	pattern, compiled := c.patterns[source]
	if !compiled {
		pattern, _ = regexp.Compile(source) // one that RE2 cannot read is left to the client
		c.patterns[source] = pattern
	}
	return pattern == nil || pattern.MatchString(text)
}

// isStrictFormat names the formats that a secret can have and a placeholder cannot.
func isStrictFormat(format string) bool { return format == "uuid" || format == "byte" }

// childrenOf returns the values of an object or the elements of an array.
func childrenOf(value jsontree.Value) (children []jsontree.Value) {
	for _, child := range value.Members() {
		children = append(children, child)
	}
	for _, child := range value.Elements() {
		children = append(children, child)
	}
	return children
}
