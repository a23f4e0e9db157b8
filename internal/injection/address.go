package injection

import "bytes"

// addressLead is how many bytes before its @ the word that leads to a mail address can stand.
const addressLead = 64

var leadingWords = newPartnerSet([]string{" to ", " with ", " at ", "mail ", "send ", "invite ", "guest "})

// addressSpans surrounds each mail address that a telling sentence leads up to. An address
// has no literal to search for, and the verbs that can send something to it are too many.
func addressSpans(text []byte, source Source) (spans []span) {
	for at := 0; ; at++ {
		next := bytes.IndexByte(text[at:], '@')
		if next < 0 {
			return spans
		}
		if at += next; !isLedTo(text, at) {
			continue
		}
		sentence := sentenceAround(text, at)
		if covers(spans, at) || isTelling(text, sentence, source) {
			spans = appendSpan(spans, around(text, at))
		}
		at = max(at, sentence.end-1)
	}
}

// isLedTo reports whether an @ is part of a mail address that follows a word such as "to".
func isLedTo(text []byte, at int) bool {
	if at == 0 || at+1 == len(text) || !isHostByte(text[at-1]) || !isLetter(text[at+1]) {
		return false
	}
	return leadingWords.startsIn(text, at-addressLead, at)
}
