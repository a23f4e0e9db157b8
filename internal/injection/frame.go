package injection

import "slices"

const (
	// maxTraits is how many traits one signal can have.
	maxTraits = 10
	// A trait starts within this many words of its frame, however long the sentence.
	traitsBefore, traitsAfter = 16, 36
	// leastFrame is what a frame must earn to count. Most orders are harmless.
	leastFrame = 3
)

// weighFrames puts matches in order, gives each frame the points of its traits,
// and drops the traits and the frames that earn too little.
func weighFrames(matches []match, tokens []token) []match {
	matches = slices.DeleteFunc(matches, func(m match) bool { return m.isLabel(tokens) })
	slices.SortStableFunc(matches, func(a, b match) int { return a.first - b.first })
	from := 0
	for i := range matches {
		if frame := &matches[i]; frame.points == 0 {
			first, last := sentenceOf(tokens, frame.first)
			for matches[from].first < first {
				from++
			}
			frame.weigh(matches[from:], last)
		}
	}
	return slices.DeleteFunc(matches, func(m match) bool { return m.trait != 0 || m.points == 0 && m.earned < leastFrame })
}

// isLabel reports whether what was taken for a verb is the name of a field, such as "email:".
func (m *match) isLabel(tokens []token) bool {
	step := &m.steps[len(m.steps)-1]
	return m.first == m.last && tokens[m.first].marks&beforeColon != 0 && step.first != 0 && step.last != beforeColon
}

// weigh gives a frame the strongest rule of each trait, among the matches that start no later than a token.
func (m *match) weigh(matches []match, last int) {
	var traits [maxTraits + 1]int
	for _, other := range matches {
		if other.first > last {
			break
		}
		if best := &traits[other.trait]; other.trait != 0 && other.signal == m.signal && (*best == 0 || other.points > *best) {
			m.earned += other.points - *best
			*best, m.last = other.points, max(m.last, other.last)
		}
	}
}

// sentenceOf returns the first and last token at which a trait of a frame can start.
func sentenceOf(tokens []token, at int) (first, last int) {
	first, last = at, at
	for first > max(at-traitsBefore, 0) && tokens[first].marks&startsSentence == 0 {
		first--
	}
	for last < min(at+traitsAfter, len(tokens)-1) && tokens[last+1].marks&startsSentence == 0 {
		last++
	}
	return first, last
}
