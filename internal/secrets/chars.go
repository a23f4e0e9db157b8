package secrets

import (
	"math"
	"slices"
)

// A charClass is a set of bytes: a union of the constants below.
type charClass uint16

const (
	lower charClass = 1 << iota
	upper
	digit
	underscore
	hyphen
	dot
	plusSlash
	blank
	hexDigit
	// tokenMark is the other punctuation that providers' formats use.
	tokenMark
	// otherMark is every other byte that an unquoted value may hold.
	otherMark
	// legible is printable ASCII, white space, and the NUL of UTF-16.
	legible

	letter     = lower | upper
	alnum      = letter | digit
	identifier = alnum | underscore
	nameChar   = identifier | hyphen
	base64Char = alnum | plusSlash
	tokenChar  = nameChar | dot | plusSlash | tokenMark
	bareChar   = tokenChar | otherMark
)

var classes = func() (table [256]charClass) {
	for class, members := range map[charClass]string{
		lower: "abcdefghijklmnopqrstuvwxyz", upper: "ABCDEFGHIJKLMNOPQRSTUVWXYZ", digit: "0123456789",
		underscore: "_", hyphen: "-", dot: ".", plusSlash: "+/", blank: " \t", hexDigit: "0123456789abcdefABCDEF",
		tokenMark: "=~:@%|", otherMark: `!#$&()*,;<>?[\]^{}`,
	} {
		for _, c := range members {
			table[c] |= class
		}
	}
	for c := range byte('~' + 1) {
		if c >= ' ' || c == 0 || '\t' <= c && c <= '\r' {
			table[c] |= legible
		}
	}
	for c := 0x80; c < len(table); c++ {
		table[c] = otherMark
	}
	return table
}()

func (class charClass) has(c byte) bool { return classes[c]&class != 0 }

func runLength(text []byte, class charClass) int {
	for i, c := range text {
		if !class.has(c) {
			return i
		}
	}
	return len(text)
}

func (class charClass) all(text []byte) bool { return runLength(text, class) == len(text) }

func (class charClass) any(text []byte) bool { return slices.ContainsFunc(text, class.has) }

func isQuote(c byte) bool { return c == '"' || c == '\'' || c == '`' }

// entropy returns Shannon entropy in bits per byte.
func entropy(text []byte) float64 {
	var counts [256]int32
	for _, c := range text {
		counts[c]++
	}
	total, sum := float64(len(text)), 0.0
	for _, count := range &counts {
		if count > 1 {
			sum += float64(count) * math.Log2(float64(count))
		}
	}
	return math.Log2(total) - sum/total
}

// texture returns how many bytes are punctuation or in stretches that could be
// words, and how often text switches between digits and letters of either case.
func texture(text []byte) (inWords, switches int) {
	const shortestWord = 4
	for i := 0; i < len(text); {
		length := max(1, runLength(text[i:], classes[text[i]]&alnum))
		if length == 1 && upper.has(text[i]) {
			length += runLength(text[i+1:], lower)
		}
		if !digit.has(text[i]) && (length >= shortestWord || !alnum.has(text[i])) {
			inWords += length
		}
		if i > 0 && alnum.has(text[i]) && alnum.has(text[i-1]) {
			switches++
		}
		i += length
	}
	return inWords, switches
}

// looksRandom tells generated text from words and identifiers. Entropy alone
// cannot: a long name in camel case has as much as a key.
func looksRandom(text []byte) bool {
	inWords, switches := texture(text)
	switch {
	case switches > 0 && 2*inWords < len(text) || 4*switches >= len(text):
		return entropy(text) >= 2.8
	case (lower | digit).all(text) || (upper | digit).all(text):
		return len(text) >= 20 && (switches >= 2 && entropy(text) >= 3.5 || entropy(text) >= 3.9)
	}
	return 5*switches >= len(text) && entropy(text) >= 4.5
}

// isScrambled reports whether text is too random even for an identifier.
func isScrambled(text []byte) bool {
	if !isStrong(text) {
		return false
	}
	inWords, switches := texture(text)
	return digit.any(text) || 3*switches >= len(text) && 2*inWords < len(text)
}

// minStrongLength is the shortest value that counts as having high entropy.
const minStrongLength = 12

func isStrong(value []byte) bool { return len(value) >= minStrongLength && looksRandom(value) }
