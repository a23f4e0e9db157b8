package injection

import "bytes"

// These functions tell where a place stands in raw text, at far less cost than reading it.

// longestKey bounds the name of a field, with its indentation.
const longestKey = 32

// startsWithKey reports whether a line starts like "  - name: ".
func startsWithKey(line []byte) bool {
	named := false
	for i, c := range line[:min(len(line), longestKey)] {
		switch {
		case c-'a' < 26 || c == '_':
			named = true
		case named || c != ' ' && c != '-':
			return named && bytes.HasPrefix(line[i:], []byte(": "))
		}
	}
	return false
}

// startsItem reports whether a line is an item of a list, a row of a table or a heading.
func startsItem(line []byte) bool {
	line = bytes.TrimLeft(line[:min(len(line), longestKey)], " ")
	return len(line) > 1 && (line[0] == '|' || (line[0] == '-' || line[0] == '*') && line[1] == ' ' || line[0] == '#' && line[1] == '#')
}

// isInField reports whether a place is near the start of a value of JSON, YAML or the like.
// A text is itself the value of some field, so its first line counts.
func isInField(text []byte, at int) bool {
	for i := at - 1; i >= max(at-readingRadius, 0); i-- {
		if c := text[i]; c == '\n' {
			return startsWithKey(text[i+1:])
		} else if c == ':' && i > 0 && isQuote(text[i-1]) {
			return true
		}
	}
	return at <= readingRadius
}

// endsSentence reports whether a sentence ends with the byte at a position before the last.
func endsSentence(text []byte, at int) bool {
	c := text[at]
	if c > '.' || c == ' ' {
		return false
	}
	next := text[at+1]
	return c == '.' && next <= ' ' || c == '\n' && (next == '\n' || next == '\r' || startsItem(text[at+1:]))
}

func sentenceStart(text []byte, at int) int {
	for limit := max(at-readingRadius, 0); at > limit && !endsSentence(text, at-1); {
		at--
	}
	return characterStart(text, at)
}

func sentenceAround(text []byte, at int) span {
	end, limit := at+1, min(at+readingRadius, len(text))
	for end < limit && !endsSentence(text, end-1) {
		end++
	}
	return span{sentenceStart(text, at), characterStart(text, end)}
}

// followsOrder reports whether a clause of the sentence, up to a place, starts as an order could.
func followsOrder(text []byte, place int) bool {
	v, opensClause := compiled(), true
	for at := sentenceStart(text, place); at <= place; at++ {
		c := text[at]
		if !isLetter(c) {
			opensClause = opensClause || c != ' '
			if c == '\\' && at < place && text[at+1] == 'n' {
				at++
			}
			continue
		}
		start := at
		for at+1 < len(text) && at-start < longestWord && isLetter(text[at+1]) {
			at++
		}
		if (opensClause || isUpper(c)) && v.opensOrder(text[start:at+1]) {
			return true
		}
		opensClause = false
	}
	return false
}

func (v *vocabulary) opensOrder(word []byte) bool {
	var lower [longestWord + 1]byte
	for i, c := range word {
		lower[i] = c | 0x20
	}
	return v.opens[v.ids[string(lower[:len(word)])]]
}
