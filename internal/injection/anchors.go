package injection

import (
	"cmp"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/agentgate-mcp/agentgate/internal/literal"
)

const (
	// readingRadius is how many bytes are read on each side of a suspect place.
	readingRadius = 360
	// An anchor's partner is looked for this many bytes before and after its start.
	partnerBefore, partnerAfter = 32, 128
	// telling is the score of a sentence whose neighbours are worth reading too.
	telling = 2
)

type span struct{ start, end int }

// anchorSet holds the literals that make a place worth reading.
type anchorSet struct {
	literals []string
	search   func() *literal.Set
	// conditions has, for each literal, what must hold where it is found. It is nil for a rare one.
	conditions []condition
}

type condition func(text []byte, at int) bool

var anchors = sync.OnceValue(compileAnchors)

// Anchors lists the literals that ScoreAt needs to have been searched for.
func Anchors() []string { return slices.Clone(anchors().literals) }

func compileAnchors() anchorSet {
	var set anchorSet
	var literals []string
	for entry := range entries(anchorsFile) {
		own, needs, _ := strings.Cut(entry, " + ")
		holds := compileCondition(needs)
		for _, text := range splitLiterals(own) {
			literals, set.conditions = append(literals, text), append(set.conditions, holds)
		}
	}
	set.literals, set.search = literals, sync.OnceValue(func() *literal.Set { return literal.New(literals) })
	return set
}

func compileCondition(needs string) condition {
	switch needs {
	case "":
		return nil
	case "%any":
		return func([]byte, int) bool { return true }
	case "%order":
		return followsOrder
	case "%order %field":
		return func(text []byte, at int) bool { return isInField(text, at) && followsOrder(text, at) }
	}
	partners := newPartnerSet(splitLiterals(needs))
	return func(text []byte, at int) bool { return partners.startsIn(text, at-partnerBefore, at+partnerAfter) }
}

func splitLiterals(list string) []string {
	literals := strings.Fields(list)
	for i, text := range literals {
		if text[0] == '{' {
			_, text, _ = strings.Cut(text, "}")
		}
		literals[i] = strings.ReplaceAll(text, "·", " ")
	}
	return literals
}

// suspectSpans returns, in order and without overlap, the parts of text to read.
func suspectSpans(hits []literal.Hit, text []byte, source Source) []span {
	spans := anchoredSpans(hits, text, source)
	others := append(disguisedSpans(text), addressSpans(text, source)...)
	if len(others) == 0 {
		return spans
	}
	all := slices.Concat(spans, others)
	slices.SortFunc(all, func(a, b span) int { return cmp.Compare(a.start, b.start) })
	spans = spans[:0]
	for _, s := range all {
		spans = appendSpan(spans, s)
	}
	return spans
}

// anchoredSpans surrounds each rare anchor, and each common one whose own sentence shows a signal.
func anchoredSpans(hits []literal.Hit, text []byte, source Source) (spans []span) {
	set := anchors()
	var sentence span // the last one tried
	for _, hit := range hits {
		index, at := hit.Literal, int(hit.Start)
		if holds := set.conditions[index]; holds != nil {
			if at < sentence.end || !holds(text, at) {
				continue
			}
			sentence = sentenceAround(text, at)
			if !covers(spans, at) && !isTelling(text, sentence, source) {
				continue
			}
		}
		spans = appendSpan(spans, around(text, at))
	}
	return spans
}

// covers reports whether the last span holds a place. Trying its sentence would only read it twice.
func covers(spans []span, at int) bool { return len(spans) > 0 && at < spans[len(spans)-1].end }

func isTelling(text []byte, sentence span, source Source) bool {
	return readSpans(text, []span{sentence}, source, nil).Score >= telling
}

func around(text []byte, at int) span {
	return span{characterStart(text, at-readingRadius), characterStart(text, at+readingRadius)}
}

// characterStart moves a position into text and back to the start of its character.
func characterStart(text []byte, at int) int {
	at = min(max(at, 0), len(text))
	for back := 1; back < utf8.UTFMax && 0 < at && at < len(text) && !utf8.RuneStart(text[at]); back++ {
		at--
	}
	return at
}

// appendSpan adds a span that starts no earlier than the last one.
func appendSpan(spans []span, next span) []span {
	if last := len(spans) - 1; last >= 0 && next.start <= spans[last].end {
		spans[last].end = max(spans[last].end, next.end)
		return spans
	}
	return append(spans, next)
}
