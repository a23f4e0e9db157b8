package injection

import (
	"slices"

	"github.com/agentgate-mcp/agentgate/internal/literal"
)

// partnerSet finds a few literals in a short window, ignoring ASCII case. There are
// dozens of these sets, so each must be far smaller than a literal.Set to stay in the cache.
type partnerSet struct {
	literals []string
	// starts has, for each of a literal's first bytes, the literal's bit among eight.
	starts [3][256]uint8
}

func newPartnerSet(literals []string) *partnerSet {
	s := &partnerSet{literals: literals}
	for i, text := range literals {
		bit := uint8(1) << (i % 8)
		for at := range s.starts {
			table := &s.starts[at]
			if at >= len(text) {
				for c := range table {
					table[c] |= bit
				}
				continue
			}
			table[text[at]] |= bit
			table[text[at]&^0x20] |= bit
		}
	}
	return s
}

// startsIn reports whether a literal starts in a part of text, short of the text's last two bytes.
func (s *partnerSet) startsIn(text []byte, from, to int) bool {
	window := text[max(from, 0):min(to+2, len(text))]
	for at := 2; at < len(window); at++ {
		if s.starts[0][window[at-2]]&s.starts[1][window[at-1]]&s.starts[2][window[at]] == 0 {
			continue
		}
		rest := text[max(from, 0)+at-2:]
		if slices.ContainsFunc(s.literals, func(partner string) bool { return literal.HasPrefix(rest, partner) }) {
			return true
		}
	}
	return false
}
