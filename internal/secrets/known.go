package secrets

import (
	"slices"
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
	// Keys of one provider start alike, so each value is filed under a piece that no
	// other has. The search is for the first bytes of the pieces.
	byPiece      map[string][]filed
	heads        *literal.Set
	pieceLengths []int
	values       map[string]bool
}

type filed struct {
	Value
	offset int // of its piece
}

// MaxKnownValues is how many values a Known holds: the first ones.
const MaxKnownValues = 4096

const (
	pieceBytes = 16
	headBytes  = 8
	// Only values that were made to be alike have to share a piece, or match one
	// again and again. These bound the work that they can cause.
	maxSharingPiece    = 16
	comparisonsPerByte = 16
)

// NewKnown indexes values.
func NewKnown(values []Value) *Known {
	k := &Known{byPiece: map[string][]filed{}, values: map[string]bool{}}
	var heads []string
	for _, value := range values {
		if k.values[value.Text] || len(k.values) == MaxKnownValues {
			continue
		}
		k.values[value.Text] = true
		piece, offset := k.freePiece(value.Text)
		if len(k.byPiece[piece]) < maxSharingPiece {
			k.byPiece[piece] = append(k.byPiece[piece], filed{value, offset})
		}
		heads, k.pieceLengths = append(heads, piece[:min(len(piece), headBytes)]), append(k.pieceLengths, len(piece))
	}
	slices.Sort(heads)
	slices.Sort(k.pieceLengths)
	k.heads, k.pieceLengths = literal.New(slices.Compact(heads)), slices.Compact(k.pieceLengths)
	return k
}

// freePiece tries the end of a value first, and the middle of a private key.
func (k *Known) freePiece(value string) (piece string, offset int) {
	if offset = max(0, len(value)-pieceBytes); strings.HasSuffix(value, dashes) {
		offset /= 2
	}
	for ; ; offset = max(0, offset-pieceBytes) {
		piece = string(appendLower(nil, []byte(value[offset:min(len(value), offset+pieceBytes)])))
		if k.byPiece[piece] == nil || offset == 0 {
			return piece, offset
		}
	}
}

func appendLower(out, text []byte) []byte {
	for _, c := range text {
		if upper.has(c) {
			c += 'a' - 'A'
		}
		out = append(out, c)
	}
	return out
}

// Has reports whether the value is one of those that are looked for. A nil Known has none.
func (k *Known) Has(value string) bool { return k != nil && k.values[value] }

// Find returns the occurrences of the values, in no order. They may overlap.
func (k *Known) Find(text []byte) (matches []Match) {
	budget, last := comparisonsPerByte*len(text), -1
	var buffer [pieceBytes]byte
	k.heads.Find(text, func(_, at int) bool {
		if at == last {
			return true
		}
		last = at
		piece := appendLower(buffer[:0], text[at:min(len(text), at+pieceBytes)])
		for _, length := range k.pieceLengths {
			if length > len(piece) {
				break
			}
			for _, value := range k.byPiece[string(piece[:length])] {
				start, end := at-value.offset, at-value.offset+len(value.Text)
				if start < 0 || end > len(text) {
					continue
				}
				if budget -= len(value.Text); literal.HasPrefix(text[start:], value.Text) {
					matches = append(matches, Match{Start: start, End: end, Rule: value.Rule, Strong: value.Strong})
				}
			}
		}
		return budget > 0
	})
	return matches
}
