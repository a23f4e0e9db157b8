// Package document reads YAML strictly into tagged structs, keeping each value's
// position, and describes those structs as a JSON Schema.
//
// A field's tags are key (its name), doc (its description), and optionally enum
// (its values, separated by spaces), range ("MIN MAX") and required.
package document

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/lexer"
	"github.com/goccy/go-yaml/parser"
	"github.com/goccy/go-yaml/token"

	pb "github.com/agentgate-mcp/agentgate/proto/agentgate/v1"
)

const (
	// MaxBytes is the size of the largest document.
	MaxBytes = 4 << 20
	// MaxValues is how many values a document may hold, with its aliases expanded.
	MaxValues = 500_000
	// MaxDepth is how deeply brackets may nest, and a quarter of how far a key may be indented.
	MaxDepth = 64
	// MaxKeys is how many keys a map that is not in braces may have.
	MaxKeys = 1000
	// MaxProblems is how many errors and warnings are reported.
	MaxProblems = 100
)

// BOM is the mark that some editors put at the start of a file.
const BOM = "\uFEFF"

// At is a position, from 1. It is zero for a value that is absent.
type At struct{ Line, Column int }

// Given reports whether the value was in the document.
func (a At) Given() bool { return a.Line > 0 }

// Problems collects errors and warnings.
type Problems struct {
	List   []*pb.Problem
	Failed bool
}

// Error notes an error.
func (p *Problems) Error(at At, message, suggestion string) {
	p.add(at, message, suggestion, false)
	p.Failed = true
}

// Warn notes a warning.
func (p *Problems) Warn(at At, message, suggestion string) { p.add(at, message, suggestion, true) }

func (p *Problems) add(at At, message, suggestion string, warning bool) {
	if len(p.List) < MaxProblems || !warning && !p.Failed {
		p.List = append(p.List, &pb.Problem{
			Warning: warning, Line: uint32(max(at.Line, 1)), Column: uint32(max(at.Column, 1)),
			Message: strings.ToValidUTF8(message, ""), Suggestion: strings.ToValidUTF8(suggestion, ""),
		})
	}
}

// Kind is the type of a Node.
type Kind int

// Kinds of node.
const (
	Null Kind = iota
	Scalar
	List
	Map
)

// Node is one value. Aliases share the node of their anchor.
type Node struct {
	At
	Kind Kind
	// Text is a scalar as it was written, without its quotes.
	Text string
	// Keys and Values are a map's; a list has only Values.
	Keys, Values []*Node
	// Starts is where each entry of a list starts, its dash included.
	Starts []At
	// Flow is set for a list or map in brackets.
	Flow bool

	size int
	bare bool // a scalar that YAML reads as a number or a flag
}

// Get returns a map's key and value, or nils.
func (n *Node) Get(name string) (key, value *Node) {
	if i := slices.IndexFunc(n.Keys, func(key *Node) bool { return key.Text == name }); i >= 0 {
		return n.Keys[i], n.Values[i]
	}
	return nil, nil
}

const quoteHint = `Check the indentation, and put quotes around any pattern that holds * ! { [ : or #, as in "**/.env".`

// Read parses one YAML document. It returns nil after an error.
func Read(source []byte, problems *Problems) *Node {
	text, ok := asText(source, problems)
	if !ok {
		return nil
	}
	file, err := parse(text)
	if err != nil {
		var at At
		var message string
		// A syntax error's own text quotes the source, in time that grows with its square.
		if syntax, ok := errors.AsType[yaml.Error](err); ok {
			at, message = position(syntax.GetToken()), syntax.GetMessage()
		} else {
			message = err.Error()
		}
		hint := quoteHint
		switch {
		case strings.Contains(message, "already defined"):
			hint = "Remove one of the two, or join them."
		case strings.Contains(message, "\t") || strings.Contains(message, `\t`):
			hint = "Indent with spaces, not tabs."
		case bytes.Contains(source, []byte("\u00a0")):
			hint = "The file has no-break spaces, as text from a web page may. Replace them with plain ones."
		}
		problems.Error(at, "this is not valid YAML: "+message, hint)
		return nil
	}
	b := builder{problems: problems, anchors: map[string]*Node{}}
	root := &Node{}
	for _, doc := range file.Docs {
		if _, directive := doc.Body.(*ast.DirectiveNode); doc.Body == nil || directive {
			continue
		}
		if root.Kind != Null {
			problems.Error(position(doc.GetToken()), "the file holds more than one YAML document", "Remove the --- between them.")
		}
		root = b.build(doc.Body)
	}
	if problems.Failed {
		return nil
	}
	return root
}

func asText(source []byte, problems *Problems) (string, bool) {
	switch {
	case len(source) > MaxBytes:
		problems.Error(At{}, fmt.Sprintf("the file is larger than %d bytes", MaxBytes), "Join rules that differ only in one condition.")
	case !utf8.Valid(source) || bytes.IndexByte(source, 0) >= 0:
		before := source[:bytes.IndexFunc(source, func(r rune) bool { return r == utf8.RuneError || r == 0 })]
		at := At{bytes.Count(before, []byte("\n")) + 1, len(before) - bytes.LastIndexByte(before, '\n')}
		problems.Error(at, "the file is not UTF-8 text", "Save it as UTF-8.")
	default:
		text := strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(strings.TrimPrefix(string(source), BOM))
		lines := strings.Split(text, "\n")
		for i, line := range lines {
			lines[i] = strings.TrimRight(line, " \t") // the lexer refuses a blank line that holds a tab
		}
		return strings.Join(lines, "\n"), true
	}
	return "", false
}

func parse(text string) (file *ast.File, err error) {
	defer func() {
		// A policy that is half saved must not bring the daemon down.
		if failure := recover(); failure != nil {
			err = fmt.Errorf("the parser gave up (%v)", failure)
		}
	}()
	tokens := lexer.Tokenize(text)
	if err := checkShape(tokens); err != nil {
		return nil, err
	}
	return parser.Parse(tokens, 0)
}

// checkShape refuses what the parser would take too long over.
func checkShape(tokens token.Tokens) error {
	depth := 0
	var keys [4*MaxDepth + 1]int // of the open maps, by column
	for _, t := range tokens {
		switch t.Type {
		case token.SequenceStartType, token.MappingStartType:
			depth++
		case token.SequenceEndType, token.MappingEndType:
			depth--
		}
		opensBlock := depth == 0 && (t.Type == token.SequenceEntryType || t.Type == token.MappingKeyType || t.Type == token.MappingValueType)
		if depth > MaxDepth || opensBlock && t.Position.Column > 4*MaxDepth {
			return &yaml.SyntaxError{Message: "it is nested too deeply", Token: t}
		}
		if !opensBlock {
			continue
		}
		column := position(t).Column
		if t.Type == token.MappingValueType {
			column = min(column, position(t.Prev).Column)
			if keys[column]++; keys[column] > MaxKeys {
				return &yaml.SyntaxError{Message: fmt.Sprintf("a map has more than %d keys", MaxKeys), Token: t}
			}
		}
		clear(keys[column+1:])
	}
	return nil
}

func position(t *token.Token) At {
	if t == nil || t.Position == nil {
		return At{1, 1}
	}
	return At{max(t.Position.Line, 1), max(t.Position.Column, 1)}
}

type builder struct {
	problems *Problems
	anchors  map[string]*Node
}

func (b *builder) build(source ast.Node) *Node {
	if source == nil || b.problems.Failed {
		return &Node{}
	}
	n := &Node{At: position(source.GetToken()), size: 1}
	switch source := source.(type) {
	case *ast.NullNode:
		if source.Token.Value == "~" { // here it means the home folder
			n.Kind, n.Text = Scalar, "~"
		}
	case *ast.AnchorNode:
		n = b.build(source.Value)
		b.anchors[source.Name.GetToken().Value] = n
	case *ast.AliasNode:
		name := source.Value.GetToken().Value
		if anchored := b.anchors[name]; anchored != nil {
			return anchored
		}
		b.problems.Error(n.At, fmt.Sprintf("there is no anchor named %q", name), fmt.Sprintf(`If this is a pattern, put it in quotes: "*%s".`, name))
	case *ast.TagNode:
		b.problems.Error(n.At, fmt.Sprintf("YAML reads %s as a tag", source.Start.Value), fmt.Sprintf("Put it in quotes: %q.", source.Start.Value))
	case *ast.SequenceNode:
		n.Kind, n.Flow = List, source.IsFlowStyle
		for i, value := range source.Values {
			b.adopt(n, b.build(value))
			start := n.Values[i].At
			if !n.Flow && i < len(source.Entries) {
				start = position(source.Entries[i].Start)
			}
			n.Starts = append(n.Starts, start)
		}
	case *ast.MappingNode:
		n.Flow = source.IsFlowStyle
		b.mapping(n, source.Values)
	case *ast.MappingValueNode:
		b.mapping(n, []*ast.MappingValueNode{source})
	case *ast.LiteralNode:
		n.Kind, n.Text = Scalar, source.Value.Value
	case *ast.StringNode:
		n.Kind, n.Text = Scalar, source.Value
	case ast.ScalarNode:
		n.Kind, n.Text, n.bare = Scalar, source.GetToken().Value, true
	default:
		b.problems.Error(n.At, "this kind of YAML is not supported", "Write plain keys, lists and values.")
	}
	return n
}

func (b *builder) adopt(parent, child *Node) {
	parent.Values = append(parent.Values, child)
	// Long text counts for more, since each use of it is compiled.
	if parent.size += child.size + len(child.Text)/64; parent.size > MaxValues && !b.problems.Failed {
		b.problems.Error(parent.At, fmt.Sprintf("with its aliases expanded, the file holds more than %d values", MaxValues), "Use fewer aliases.")
	}
}

func (b *builder) mapping(n *Node, entries []*ast.MappingValueNode) {
	n.Kind = Map
	var merged []*Node
	present := map[string]bool{}
	for _, entry := range entries {
		value := b.build(entry.Value)
		if entry.Key.IsMergeKey() {
			if merged = append(merged, value); value.Kind == List {
				merged = append(merged[:len(merged)-1], value.Values...)
			}
			continue
		}
		key := b.build(entry.Key)
		if b.problems.Failed {
			return
		}
		if key.Kind != Scalar || present[key.Text] {
			b.problems.Error(key.At, "this key is repeated, or is not a name", "Give each key once.")
		}
		if len(n.Keys) == 0 && !n.Flow {
			n.At = key.At
		}
		n.Keys, present[key.Text] = append(n.Keys, key), true
		b.adopt(n, value)
	}
	for _, other := range merged {
		if other.Kind != Map && !b.problems.Failed {
			b.problems.Error(n.At, "<< needs a map", "Point it at an anchor on a map.")
		}
		for i, key := range other.Keys {
			if n.size++; !present[key.Text] && !b.problems.Failed {
				n.Keys, present[key.Text] = append(n.Keys, key), true
				b.adopt(n, other.Values[i])
			}
		}
	}
}

// ClosingBracket finds the end of the list that opens at a position, and reports
// whether a comma comes just before it.
func ClosingBracket(text string, opening At) (closing At, afterComma bool) {
	depth := 0
	for _, t := range lexer.Tokenize(strings.ReplaceAll(text, "\r\n", "\n")) {
		switch {
		case t.Type == token.SequenceStartType && (depth > 0 || position(t) == opening):
			depth++
		case t.Type == token.SequenceEndType && depth > 0:
			if depth--; depth == 0 {
				return position(t), afterComma
			}
		}
		if t.Type != token.CommentType {
			afterComma = t.Type == token.CollectEntryType
		}
	}
	return At{}, false
}
