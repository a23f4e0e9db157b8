package facts

import (
	"bytes"
	"fmt"

	"github.com/agentgate-mcp/agentgate/internal/jsontree"
)

// Encoded returns the array or object that a string holds as JSON. Models send
// arguments that way, and Python's servers decode them. The value is absent if
// the string does not start like one.
func Encoded(value jsontree.Value) (jsontree.Value, error) {
	var scratch []byte
	text := bytes.TrimSpace(value.Decode(&scratch))
	if len(text) == 0 || text[0] != '[' && text[0] != '{' {
		return jsontree.Value{}, nil
	}
	return jsontree.Parse(text, jsontree.DefaultDepth)
}

// visitEncoded looks into a string that the server may decode.
func (f *finder) visitEncoded(value jsontree.Value, at site) {
	s := at.schema
	if f.decoded || at.kind == textKind || at.kind == bodyKind || at.kind == codeKind || s != nil && s.text && !s.structured {
		return
	}
	switch inner, err := Encoded(value); {
	case err == nil && inner.Exists():
		f.decoded = true
		f.visit(inner, at)
		f.decoded = false
	case err != nil && s != nil && s.structured && !s.text && s != at.array:
		f.err = fmt.Errorf("the argument %q must be an array or an object, and is a string that is not strict JSON", f.argument(at))
	}
}
