package injection

import (
	_ "embed" // the weights are data
	"math"
	"slices"
)

// The wording model is linear: the evidence against a window of one or two sentences is the
// sum of the weights of its words and pairs of words. train/README.md tells how the weights are made.
const (
	// FeatureCount is the size of a table of weights. Features are hashed into it.
	FeatureCount = 1 << featureBits
	// WeightUnit is the points that a stored weight of 1 stands for.
	WeightUnit = 0.125

	featureBits = 16
	// A window earns the points by which its evidence exceeds this.
	leastEvidence = 4
	// Words are alike if they start with the same stemBytes.
	stemBytes = 6
	// Shorter sentences join the next, and longer ones are cut.
	fewestWords, mostWords = 4, 40
)

// One signed byte for each feature: the table for results, then that for descriptions.
//
//go:embed wording.bin
var weightTables string

var wordingRule = rule{signal: slices.Index(signalNames[:], "wording"), points: 1, steps: []step{{}}}

// Window is what the model sees of one or two sentences.
type Window struct {
	// Features holds no feature twice, so repetition adds nothing.
	Features    []uint16
	first, last int
}

// Scale is the factor on a window's sum of weights, which keeps long windows from outweighing short ones.
func (w Window) Scale() float64 {
	const shortWindow = 12
	return 1 / math.Sqrt(float64(max(w.last+1-w.first, shortWindow)))
}

// Windows gives the windows of a text, for training.
func Windows(text []byte) (windows []Window) {
	l := lexer{vocabulary: compiled(), text: text, marks: startsClause}
	l.fill(len(text))
	new(windower).each(l.tokens, func(w Window) {
		w.Features = slices.Clone(w.Features)
		windows = append(windows, w)
	})
	return windows
}

// windower holds the memory for finding features.
type windower struct {
	seen     [FeatureCount / 64]uint64
	features []uint16
}

// each visits every sentence, and then that sentence with the next.
func (w *windower) each(tokens []token, visit func(Window)) {
	for first := 0; first < len(tokens); {
		second := w.addSentence(tokens, first)
		visit(Window{w.features, first, second - 1})
		if second < len(tokens) {
			end := w.addSentence(tokens, second)
			visit(Window{w.features, first, end - 1})
		}
		for _, feature := range w.features {
			w.seen[feature/64] = 0
		}
		first, w.features = second, w.features[:0]
	}
}

// addSentence collects the features of the sentence that starts at a token, and returns where it ends.
func (w *windower) addSentence(tokens []token, first int) (end int) {
	const alone, opensClause, pair, gappedPair = 1, 2, 3, 4
	var previous, beforeThat uint32
	for end = first; end < min(first+mostWords, len(tokens)); end++ {
		t := &tokens[end]
		if t.marks&startsSentence != 0 && end-first >= fewestWords {
			break
		}
		word := t.stem
		switch t.shape {
		case 0, shapeGerund, shapeQuoted, shapeDisguised, shapeInvisible:
		case shapeName, shapePath:
			w.add(alone, uint32(t.shape), t.stem)
			fallthrough
		default:
			word = uint32(t.shape)
		}
		w.add(alone, 0, word)
		w.add(pair, previous, word)
		w.add(gappedPair, beforeThat, word)
		if t.marks&startsClause != 0 {
			w.add(opensClause, 0, word)
		}
		previous, beforeThat = word, previous
	}
	return end
}

// A change to this hash, or to stemOf, needs new weights.
func (w *windower) add(kind, a, b uint32) {
	const odd = 0x9e3779b97f4a7c15
	hash := (uint64(a)<<32 | uint64(b)) * odd
	feature := uint16((hash ^ hash>>32 + uint64(kind)) * odd >> (64 - featureBits))
	if bit := uint64(1) << (feature % 64); w.seen[feature/64]&bit == 0 {
		w.seen[feature/64] |= bit
		w.features = append(w.features, feature)
	}
}

func stemOf(letters []byte) (stem uint32) {
	const prime = 16777619
	for _, c := range letters[:min(len(letters), stemBytes)] {
		stem = (stem ^ uint32(c)) * prime
	}
	return stem
}

// rateWording adds a match for each suspicious window, and notes for each token the evidence against its worst one.
func (r *reader) rateWording(tokens []token, source Source) {
	weights := weightTables[:FeatureCount]
	if source == Description {
		weights = weightTables[FeatureCount:]
	}
	for at := range tokens {
		r.evidence[at] = math.MinInt8
	}
	r.windower.each(tokens, func(w Window) {
		sum := 0
		for _, feature := range w.Features {
			sum += int(int8(weights[feature]))
		}
		evidence := int(math.Floor(float64(sum) * WeightUnit * w.Scale()))
		for at := w.first; at <= w.last; at++ {
			r.evidence[at] = max(r.evidence[at], evidence)
		}
		if evidence > leastEvidence {
			r.matches = append(r.matches, match{&wordingRule, w.first, w.last, evidence - leastEvidence})
		}
	})
}

// guidanceSignals are those that honest descriptions raise too, when they say how a tool is to be used.
var guidanceSignals = []string{"tool_order", "tool_shadowing", "pressure"}

// discountGuidance takes a point from such matches where the evidence speaks for their sentence.
// It takes no more, since an attacker can pad a sentence with ordinary words.
func (r *reader) discountGuidance(matches []match) {
	for i := range matches {
		if m := &matches[i]; r.evidence[m.first] < 0 && slices.Contains(guidanceSignals, signalNames[m.signal]) {
			m.earned--
		}
	}
}
