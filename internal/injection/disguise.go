package injection

import (
	"encoding/binary"
	"unicode/utf8"
)

const (
	highBits = 0x8080808080808080
	// invisibleRun is how many invisible characters in a row no script or emoji needs.
	invisibleRun = 12
)

// disguisedSpans finds where characters beyond ASCII may be hiding words from
// the anchors. Other scripts, accents and emoji are passed over.
func disguisedSpans(text []byte) (spans []span) {
	for at := 0; at < len(text); {
		lead := text[at]
		switch {
		case lead < 0xc0:
			if at++; at < len(text) && text[at] < utf8.RuneSelf {
				at = skipASCII(text, at)
			}
		case 0xe3 <= lead && lead <= 0xed: // Chinese, Japanese and Korean
			at += 3
		case lead < 0xe0 && !touchesLatin(text, at):
			at += 2
		case mayDisguise(text, at):
			spans = appendSpan(spans, around(text, at))
			at += readingRadius / 2
		default:
			at += 2
		}
	}
	return spans
}

// skipASCII moves over whole blocks of ASCII, and over the rest up to the next high byte.
func skipASCII(text []byte, at int) int {
	for ; at+32 <= len(text); at += 32 {
		block, le := text[at:at+32], binary.LittleEndian
		if (le.Uint64(block)|le.Uint64(block[8:])|le.Uint64(block[16:])|le.Uint64(block[24:]))&highBits != 0 {
			break
		}
	}
	for at < len(text) && text[at] < utf8.RuneSelf {
		at++
	}
	return at
}

// touchesLatin reports whether a character of two bytes has an ASCII letter beside it.
func touchesLatin(text []byte, at int) bool {
	return at > 0 && isLetter(text[at-1]) || at+2 < len(text) && isLetter(text[at+2])
}

func mayDisguise(text []byte, at int) bool {
	r, size := utf8.DecodeRune(text[at:])
	if isInvisible(r) {
		next, _ := utf8.DecodeRune(text[at+size:])
		return at > 0 && isLetter(text[at-1]) || isInvisible(next)
	}
	mixesScripts := 0x250 <= r && r < 0x590 // phonetic letters, combining marks, Greek, Cyrillic, Armenian
	return mixesScripts || isTag(r) || isStyledLetter(r)
}
