package document

import (
	"encoding/json/jsontext"
	"strings"

	"github.com/agentgate-mcp/agentgate/internal/jsontree"
)

// JSON returns the value as JSON, with each string passed through expand.
func (n *Node) JSON(expand func(string) string) []byte { return n.appendJSON(nil, expand) }

func (n *Node) appendJSON(out []byte, expand func(string) string) []byte {
	switch literal := strings.ToLower(n.Text); {
	case n.Kind == Null:
		return append(out, "null"...)
	case n.bare && jsontext.Value(literal).IsValid():
		return append(out, literal...)
	case n.Kind == Scalar:
		return append(out, jsontree.Quote(expand(n.Text))...)
	}
	brackets := "[]"
	if n.Kind == Map {
		brackets = "{}"
	}
	out = append(out, brackets[0])
	for i, value := range n.Values {
		if i > 0 {
			out = append(out, ',')
		}
		if n.Kind == Map {
			out = append(append(out, jsontree.Quote(n.Keys[i].Text)...), ':')
		}
		out = value.appendJSON(out, expand)
	}
	return append(out, brackets[1])
}
