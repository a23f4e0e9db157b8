// Package jsontree parses a JSON text once, strictly, and then reads and edits
// it in place. Bytes that no edit touches are never re-encoded, so numbers,
// member order and unknown members survive.
package jsontree

import (
	"bytes"
	"encoding/json/jsontext"
	"errors"
	"fmt"
	"io"
	"math"
	"sync"
)

// DefaultDepth is how deeply values may nest unless a setting says otherwise.
const DefaultDepth = 256

// ErrTooDeep is wrapped by the error for a text that nests past the limit.
var ErrTooDeep = errors.New("nested too deeply")

// A node is one value or member name. Nodes lie in document order, and an
// object's children alternate between names and values.
type node struct {
	start, end uint32 // in the source
	after      uint32 // index of the first node that is not beneath this one
}

type tree struct {
	source []byte
	nodes  []node
}

// A parser is pooled because a decoder's state is larger than most messages.
type parser struct {
	input   bytes.Buffer // the decoder reads a bytes.Buffer in place
	decoder jsontext.Decoder
	open    []uint32
}

var parsers = sync.Pool{New: func() any { return new(parser) }}

// Real servers cut text in the middle of a surrogate pair. It reads as U+FFFD.
var allowBrokenText = jsontext.AllowInvalidUTF8(true)

// Parse reads exactly one JSON value. It refuses duplicate member names. The
// result points into source, which must not change afterwards.
func Parse(source []byte, maxDepth int) (Value, error) {
	if uint64(len(source)) > math.MaxUint32 {
		return Value{}, errors.New("JSON text is over 4 GiB")
	}
	p := parsers.Get().(*parser)
	p.input = *bytes.NewBuffer(source)
	p.decoder.Reset(&p.input, allowBrokenText)
	nodes, err := p.read(source, maxDepth)
	p.input = bytes.Buffer{}
	p.decoder.Reset(&p.input)
	parsers.Put(p)
	if err != nil {
		return Value{}, err
	}
	return Value{tree: &tree{source, nodes}}, nil
}

func (p *parser) read(source []byte, maxDepth int) ([]node, error) {
	nodes := make([]node, 0, 24)
	p.open = p.open[:0]
	for len(nodes) == 0 || len(p.open) > 0 {
		start := uint32(p.decoder.InputOffset())
		token, err := p.decoder.ReadToken()
		if errors.Is(err, io.EOF) {
			err = io.ErrUnexpectedEOF
		}
		if err != nil {
			return nil, err
		}
		for separates(source[start]) {
			start++
		}
		end, index := uint32(p.decoder.InputOffset()), uint32(len(nodes))
		switch token.Kind() {
		case '{', '[':
			if len(p.open) == maxDepth {
				return nil, fmt.Errorf("%w: the limit is %d levels", ErrTooDeep, maxDepth)
			}
			p.open = append(p.open, index)
			nodes = append(nodes, node{start: start})
		case '}', ']':
			opener := &nodes[p.open[len(p.open)-1]]
			p.open = p.open[:len(p.open)-1]
			opener.end, opener.after = end, index
		default:
			nodes = append(nodes, node{start, end, index + 1})
		}
	}
	if len(bytes.TrimLeft(source[nodes[0].end:], " \t\r\n")) > 0 {
		return nil, fmt.Errorf("unexpected text after the JSON value, at offset %d", nodes[0].end)
	}
	return nodes, nil
}

func separates(c byte) bool { return c <= ' ' || c == ',' || c == ':' }
