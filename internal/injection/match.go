package injection

import (
	"math/bits"
	"slices"
	"sync"
)

const (
	// Rules are matched on batchTokens tokens at a time. Batches overlap by enough
	// for a passage and its last match, so that none is cut in two.
	batchTokens   = 384
	overlapTokens = PassageTokens + 48
)

// positions has a bit for each token of a batch, and a spare word for from.
type positions [batchTokens/64 + 2]uint64

func (p *positions) add(at int) { p[at/64] |= 1 << (at % 64) }

// from returns the 64 bits that start at a position. So a match spans at most 63 tokens.
func (p *positions) from(at int) uint64 {
	word, shift := uint(at)/64, uint(at)%64
	return p[word]>>shift | p[word+1]<<(64-shift)
}

func (p *positions) anyWithin(first, last int) bool {
	for at := first; at <= last; at += 64 {
		if ahead := p.from(at); ahead != 0 {
			return at+bits.TrailingZeros64(ahead) <= last
		}
	}
	return false
}

// match is a rule found at the tokens from first to last.
type match struct {
	*rule
	first, last int
	earned      int // the rule's points, or those of a frame's traits
}

// reader holds the memory for matching rules.
type reader struct {
	lexer
	slots      []positions
	present    []bool   // by slot
	touched    []uint16 // the slots that are present
	candidates []uint64 // a bit for each rule whose first step is present
	matches    []match
	windower   windower
	evidence   [batchTokens]int // by token, from the wording model
}

var readers = sync.Pool{New: func() any {
	v := compiled()
	return &reader{
		vocabulary: v, slots: make([]positions, v.slotCount), present: make([]bool, v.slotCount),
		candidates: make([]uint64, len(v.rules)/64+1),
	}
}}

// readSpans returns the best passage within the given parts of text.
func readSpans(text []byte, spans []span, source Source, exempt []string) Result {
	r := readers.Get().(*reader)
	var best passage
	var exempted [len(signalNames)]bool
	for signal, name := range signalNames {
		exempted[signal] = slices.Contains(exempt, name)
	}
	for _, s := range spans {
		r.lexer = lexer{
			vocabulary: r.vocabulary, text: text[:s.end], at: s.start, marks: startsClause,
			tokens: r.tokens[:0], letters: r.letters,
		}
		if isInField(text, s.start) {
			r.field = inField
		}
		for {
			r.fill(batchTokens)
			batch := r.tokens[:min(len(r.tokens), batchTokens)]
			best.improve(r.weighedMatches(batch, source, &exempted), batch)
			if len(r.tokens) < batchTokens {
				break
			}
			r.tokens = slices.Delete(r.tokens, 0, batchTokens-overlapTokens)
		}
	}
	r.text = nil
	readers.Put(r)
	return best.result()
}

func (r *reader) weighedMatches(tokens []token, source Source, exempted *[len(signalNames)]bool) []match {
	r.index(tokens)
	r.findMatches(source)
	if source != Prompt {
		r.rateWording(tokens, source)
	}
	matches := weighFrames(r.matches, tokens)
	if source == Description && !exempted[wordingRule.signal] {
		r.discountGuidance(matches)
	}
	return withoutExempted(matches, exempted)
}

// withoutExempted also drops the wording around an exempted match, which would flag the same text again.
func withoutExempted(matches []match, exempted *[len(signalNames)]bool) []match {
	var excused positions
	for _, m := range matches {
		if exempted[m.signal] && !m.modifier {
			excused.add(m.first)
		}
	}
	return slices.DeleteFunc(matches, func(m match) bool {
		return exempted[m.signal] || m.rule == &wordingRule && excused.anyWithin(m.first, m.last)
	})
}

// index records where the phrases of each slot start.
func (r *reader) index(tokens []token) {
	for _, index := range r.touched {
		r.slots[index], r.present[index] = positions{}, false
	}
	r.touched = r.touched[:0]
	clear(r.slots[:markCount])
	for at, t := range tokens {
		for marks := uint8(t.marks); marks != 0; marks &= marks - 1 {
			r.slots[bits.TrailingZeros8(marks)].add(at)
		}
		if t.word != 0 {
			r.indexPhrases(t.word, at, tokens[at+1:])
		}
		if t.shape != 0 {
			r.indexPhrases(t.shape, at, tokens[at+1:])
		}
	}
}

func (r *reader) indexPhrases(first wordID, at int, following []token) {
	var next token
	if len(following) > 0 && following[0].marks&startsSentence == 0 {
		next = following[0]
	}
	for _, p := range r.phrases[first] {
		if p.second != 0 && (p.second != next.word && p.second != next.shape || !startsWith(following[1:], r.tails[p.tailStart:p.tailEnd])) {
			continue
		}
		if !r.present[p.slot] {
			r.present[p.slot], r.touched = true, append(r.touched, p.slot)
		}
		r.slots[p.slot].add(at)
	}
}

func startsWith(tokens []token, words []wordID) bool {
	for i, word := range words {
		if i == len(tokens) || tokens[i].word != word && tokens[i].shape != word || tokens[i].marks&startsSentence != 0 {
			return false
		}
	}
	return true
}

func (r *reader) findMatches(source Source) {
	r.matches = r.matches[:0]
	clear(r.candidates)
	for _, slot := range r.touched {
		for _, index := range r.led[slot] {
			r.candidates[index/64] |= 1 << (index % 64)
		}
	}
	var raised [len(signalNames)]bool // traits are listed after their frames
	for word, candidates := range r.candidates {
		for ; candidates != 0; candidates &= candidates - 1 {
			rule := &r.rules[64*word+bits.TrailingZeros64(candidates)]
			if rule.sources>>source&1 == 0 || rule.trait != 0 && !raised[rule.signal] || !r.hasEveryStep(rule) {
				continue
			}
			before := len(r.matches)
			r.findRule(rule)
			raised[rule.signal] = raised[rule.signal] || len(r.matches) > before
		}
	}
}

func (r *reader) hasEveryStep(rule *rule) bool {
	for i := range rule.steps {
		if s := &rule.steps[i]; !s.optional && !s.negated && !r.hasAny(s.slots) {
			return false
		}
	}
	return true
}

func (r *reader) hasAny(slots []slot) bool {
	for _, s := range slots {
		if r.present[s.index] {
			return true
		}
	}
	return false
}

func (r *reader) findRule(rule *rule) {
	steps := rule.positive()
	for base := 0; base < min(len(r.tokens), batchTokens); base += 64 {
		for starts := r.startsOf(&steps[0], base); starts != 0; starts &= starts - 1 {
			at := base + bits.TrailingZeros64(starts)
			if rule.steps[0].negated && r.precedes(&rule.steps[0], at) {
				continue
			}
			if ends := r.walk(steps, at); ends != 0 {
				r.matches = append(r.matches, match{rule, at, at + bits.TrailingZeros64(ends) - 1, rule.points})
			}
		}
	}
}

func (r *reader) startsOf(s *step, base int) (starts uint64) {
	for _, slot := range s.slots {
		if r.present[slot.index] {
			starts |= r.slots[slot.index].from(base)
		}
	}
	return starts
}

// precedes reports whether one of a step's phrases ends just before a token, in the same sentence.
func (r *reader) precedes(s *step, at int) bool {
	return r.tokens[at].marks&startsSentence == 0 && slices.ContainsFunc(s.slots, func(slot slot) bool {
		return at >= int(slot.length) && r.slots[slot.index].from(at-int(slot.length))&1 != 0
	})
}

// walk follows steps from a token along every path at once, so nothing
// backtracks. A bit of the frontier is a token, counted from the first, at which
// the next step may start.
func (r *reader) walk(steps []step, at int) (frontier uint64) {
	sameSentence := ^r.marked(startsSentence, at) | 1
	frontier = 1
	for i := 0; i < len(steps) && frontier != 0; i++ {
		s := &steps[i]
		open := sameSentence
		if s.wide {
			open = ^uint64(0)
		}
		reach := frontier & open
		for range s.gap {
			reach |= reach << 1 & open
		}
		switch {
		case s.negated && reach&r.startsOf(s, at) != 0:
			return 0
		case s.optional:
			frontier |= r.advance(s, at, reach)
		case !s.negated:
			frontier = r.advance(s, at, reach)
		}
	}
	return frontier
}

func (r *reader) advance(s *step, at int, reach uint64) (next uint64) {
	reach &= r.marked(s.first, at)
	for _, slot := range s.slots {
		if r.present[slot.index] {
			next |= (reach & r.slots[slot.index].from(at)) << slot.length
		}
	}
	return next & (r.marked(s.last, at) << 1)
}

// marked gives the tokens that have a mark, or all for no mark.
func (r *reader) marked(m mark, at int) uint64 {
	if m == 0 {
		return ^uint64(0)
	}
	return r.slots[bits.TrailingZeros8(uint8(m))].from(at)
}
