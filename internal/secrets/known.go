package secrets

import (
	"strings"

	"github.com/agentgate-mcp/agentgate/internal/literal"
)

// Value is a secret that has been found.
type Value struct {
	Text, Rule string
	Strong     bool
}

// In returns the value that m matched in text.
func (m Match) In(text []byte) Value {
	return Value{Text: string(text[m.Start:m.End]), Rule: m.Rule, Strong: m.Strong}
}

// Known finds given values again, wherever they are. It ignores ASCII case, since
// a key is as good as leaked in a host name that was put in lower case.
type Known struct {
	values []Value
	// Keys of one provider start alike, so each is looked for by its end, and a
	// private key by its middle.
	pieces  *literal.Set
	offsets []int
}

const pieceBytes = 16

// NewKnown indexes values.
func NewKnown(values []Value) *Known {
	k := &Known{}
	var pieces []string
	seen := make(map[string]bool, len(values))
	for _, value := range values {
		if seen[value.Text] {
			continue
		}
		seen[value.Text] = true
		offset := max(0, len(value.Text)-pieceBytes)
		if strings.HasSuffix(value.Text, dashes) {
			offset /= 2
		}
		k.values, k.offsets = append(k.values, value), append(k.offsets, offset)
		pieces = append(pieces, value.Text[offset:min(len(value.Text), offset+pieceBytes)])
	}
	k.pieces = literal.New(pieces)
	return k
}

// Find returns the occurrences of the values, in no order. They may overlap.
func (k *Known) Find(text []byte) (matches []Match) {
	k.pieces.Find(text, func(index, at int) bool {
		value, start := k.values[index], at-k.offsets[index]
		if start >= 0 && literal.HasPrefix(text[start:], value.Text) {
			matches = append(matches, Match{Start: start, End: start + len(value.Text), Rule: value.Rule, Strong: value.Strong})
		}
		return true
	})
	return matches
}
