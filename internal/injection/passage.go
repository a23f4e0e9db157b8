package injection

import "slices"

// PassageTokens is how many words apart two signals can start and still add up.
const PassageTokens = 80

// passage is a stretch of text with the points that each signal earns in it.
type passage struct {
	points [len(signalNames)]int
	total  int
	span
}

// improve replaces p with the best passage among matches, which are in order, if that scores more.
func (p *passage) improve(matches []match, tokens []token) {
	end := 0
	for i, m := range matches {
		if m.modifier || i > 0 && !matches[i-1].modifier && matches[i-1].first == m.first {
			continue
		}
		for end < len(matches) && matches[end].first-m.first <= PassageTokens {
			end++
		}
		// A modifier, such as a greeting, also counts from before the passage.
		start := i
		for start > 0 && m.first-matches[start-1].first <= PassageTokens/2 {
			start--
		}
		if candidate := tally(matches[start:end], m.first, tokens); candidate.total > p.total {
			*p = candidate
		}
	}
}

// tally gives each signal the points of its strongest rule, and those of each
// of its modifiers once. So repeating a phrase adds nothing.
func tally(matches []match, first int, tokens []token) passage {
	var p passage
	var strongest [len(signalNames)]*match
	modifiers := make([]*rule, 0, 16)
	for i := range matches {
		m := &matches[i]
		if m.modifier && !slices.Contains(modifiers, m.rule) {
			modifiers = append(modifiers, m.rule)
		} else if !m.modifier && m.first >= first && m.earned > p.points[m.signal] {
			p.points[m.signal], strongest[m.signal] = m.earned, m
		}
	}
	for _, modifier := range modifiers {
		p.points[modifier.signal] += modifier.points
	}
	// The wording model sees the words that the rules see, so it only makes up what they fall short by.
	shortfall := DefaultThreshold
	for signal, m := range strongest {
		if m != nil && m.rule != &wordingRule {
			shortfall -= max(p.points[signal], 0)
		}
	}
	p.points[wordingRule.signal] = min(p.points[wordingRule.signal], shortfall)
	p.start = tokens[len(tokens)-1].end
	for signal, m := range strongest {
		if m == nil || p.points[signal] <= 0 {
			p.points[signal] = 0
			continue
		}
		p.total += p.points[signal]
		p.span = span{min(p.start, tokens[m.first].start), max(p.end, tokens[m.last].end)}
	}
	return p
}

func (p *passage) result() Result {
	result := Result{Score: p.total, Start: p.start, End: p.end}
	for signal, points := range p.points {
		if points > 0 {
			result.Flags = append(result.Flags, signalNames[signal])
		}
	}
	return result
}
