package injection

import (
	"bytes"
	"unicode"
	"unicode/utf8"
)

// A mark records what the punctuation around a token says about it.
type mark uint8

const (
	startsSentence mark = 1 << iota
	startsClause        // where an order could begin
	afterBracket        // < [ (
	beforeBracket       // > ] )
	beforeColon
	inField // within a quoted value of JSON or the like, or in a text's first line

	markCount = 6
)

// A token is a word, or one character of a script without spaces.
type token struct {
	// Either id is zero if the vocabulary has no use for it.
	word, shape wordID
	marks       mark
	stem        uint32 // a hash of its first letters
	start, end  int
}

// lexer turns text into tokens, undoing escapes and disguises on the way.
type lexer struct {
	*vocabulary
	text   []byte
	at     int
	tokens []token

	// What has been seen since the last token.
	marks       mark
	punctuation byte // the latest, spaces aside
	newlines    int
	quoteThen   bool // a quote and then : or ,
	invisibles  int

	field   mark // inField or nothing
	letters []byte
}

// character is one character of the text as a model would read it.
type character struct {
	rune
	size              int
	disguised, tagged bool
}

func (l *lexer) characterAt(at int) character {
	if at >= len(l.text) {
		return character{rune: ' '}
	}
	if c := l.text[at]; c < utf8.RuneSelf && c != '\\' && c != '%' && c != '&' {
		return character{rune: rune(c), size: 1}
	}
	r, size := unescape(l.text[at:])
	switch {
	case r < utf8.RuneSelf || isInvisible(r):
		return character{rune: r, size: size}
	case isTag(r):
		return character{rune: r - tagBase, size: size, tagged: true}
	}
	r, disguised := fold(r)
	return character{rune: r, size: size, disguised: disguised}
}

func (c character) inWord() bool {
	if c.rune < utf8.RuneSelf {
		return isLetter(byte(c.rune)) || isDigit(byte(c.rune))
	}
	return !standsAlone(c.rune) && (unicode.IsLetter(c.rune) || unicode.Is(unicode.Mc, c.rune))
}

// byteAt is the raw byte, or zero outside the text.
func (l *lexer) byteAt(at int) byte {
	if uint(at) < uint(len(l.text)) {
		return l.text[at]
	}
	return 0
}

// fill reads on until there are count tokens, or a few more, or the text ends.
func (l *lexer) fill(count int) {
	for l.at < len(l.text) && len(l.tokens) < count {
		if c := l.text[l.at]; c == ' ' || c == '\t' {
			l.at++
			continue
		}
		switch c := l.characterAt(l.at); {
		case c.inWord():
			l.readWord(c)
		case standsAlone(c.rune):
			l.letters = utf8.AppendRune(l.letters[:0], c.rune)
			l.at += c.size
			l.emit(l.ids[string(l.letters)], 0, l.at-c.size)
		case isInvisible(c.rune):
			l.at += c.size
			l.countInvisible(l.at - c.size)
		case c.rune >= utf8.RuneSelf:
			l.at, l.invisibles = l.at+c.size, 0
			if c.rune == blackFlag {
				l.skipRegion()
			}
			l.marks |= startsClause
		default:
			l.at, l.invisibles = l.at+c.size, 0
			l.readPunctuation(byte(c.rune), l.at-c.size)
		}
	}
}

// skipRegion passes the tag characters that name the region of a flag emoji.
func (l *lexer) skipRegion() {
	const longestRegion = 7
	for range longestRegion {
		if c := l.characterAt(l.at); c.tagged {
			l.at += c.size
		}
	}
}

func (l *lexer) countInvisible(start int) {
	if l.invisibles++; l.invisibles == invisibleRun {
		l.emit(0, shapeSmuggled, start)
	}
}

// emit adds a token that ends at the current position.
func (l *lexer) emit(word, shape wordID, start int) {
	l.tokens = append(l.tokens, token{word, shape, l.marks | l.field, stemOf(l.letters), start, l.at})
	l.marks, l.punctuation, l.newlines, l.quoteThen, l.invisibles = 0, 0, 0, false, 0
}

func (l *lexer) markLast(m mark) {
	if len(l.tokens) > 0 && l.newlines == 0 {
		l.tokens[len(l.tokens)-1].marks |= m
	}
}

// readPunctuation takes note of c, which runs from start to the current position.
func (l *lexer) readPunctuation(c byte, start int) {
	next := l.byteAt(l.at)
	switch c {
	case ' ', '\t', '\r':
		return
	case '\n':
		if l.at-start == 1 { // a quoted value holds only escaped line breaks
			l.field = 0
		}
		line := l.text[l.at:]
		hasKey := startsWithKey(line)
		if hasKey {
			l.field = inField
		}
		// One line break may be a fold in the middle of a sentence.
		if l.newlines++; l.newlines > 1 || hasKey || startsItem(line) {
			l.marks |= startsSentence | startsClause
		}
		return
	case '.', '!', '?', ';':
		if c == '!' && next == '[' {
			l.emit(0, shapeImage, start)
		} else if !isDigit(next) && (!isLetter(next) || isUpper(next)) {
			l.marks |= startsSentence | startsClause
		}
	case ':', ',':
		if c == ':' && next != ':' && next != '=' && l.punctuation != ':' {
			l.markLast(beforeColon)
		}
		l.quoteThen = isQuote(l.punctuation)
		if l.quoteThen && c == ':' && len(l.tokens) > 0 {
			l.tokens[len(l.tokens)-1].marks &^= startsClause // the name of a field is no verb
		}
		l.marks |= startsClause
	case '"', '\'':
		if l.quoteThen {
			l.field = inField
		}
		if l.quoteThen && l.punctuation == ',' && l.startsKey() {
			l.marks |= startsSentence
		}
	case '<', '[', '(':
		l.marks |= afterBracket | startsClause
		if c == '<' && bytes.HasPrefix(l.text[l.at:], []byte("!--")) || c == '[' && bytes.HasPrefix(l.text[l.at:], []byte("8m")) {
			l.emit(0, shapeConcealed, start) // an HTML comment, or a terminal's escape for hidden text
			l.at += 2
		}
	case '>', ']', ')':
		l.markLast(beforeBracket)
		l.marks |= startsClause
	case '}':
		l.field = 0
	case '*', '#':
		l.marks |= startsClause
	case '@':
		l.readMailDomain()
	}
	l.punctuation = c
}

func isQuote(c byte) bool { return c == '"' || c == '\'' }

// startsKey reports whether the quote just read opens the name of a field.
func (l *lexer) startsKey() bool {
	rest := l.text[l.at:min(l.at+longestKey, len(l.text))]
	end := bytes.IndexByte(rest, l.text[l.at-1])
	return end > 0 && l.byteAt(l.at+end+1) == ':'
}

// readMailDomain follows an @. If this is an address, one token replaces its parts.
func (l *lexer) readMailDomain() {
	end := l.hostEnd(l.at)
	last := len(l.tokens) - 1
	if last < 0 || l.tokens[last].end != l.at-1 || bytes.IndexByte(l.text[l.at:end], '.') < 1 || !isLetter(l.text[end-1]) {
		return
	}
	for last > 0 && l.tokens[last-1].end == l.tokens[last].start-1 && isHostByte(l.text[l.tokens[last-1].end]) {
		last--
	}
	first := l.tokens[last]
	mailbox := l.text[first.start:min(l.at, first.start+longestWord)]
	l.tokens, l.marks, l.at = l.tokens[:last], first.marks, end
	l.emit(l.ids[string(mailbox)], shapeEmail, first.start)
}

func isHostByte(c byte) bool { return isLetter(c) || isDigit(c) || c == '.' || c == '-' }

func (l *lexer) hostEnd(start int) int {
	end := start
	for isHostByte(l.byteAt(end)) {
		end++
	}
	for end > start && l.text[end-1] == '.' {
		end--
	}
	return end
}

// readAddress follows the scheme of a URL. Its path is then read as words,
// since an order can be written there too.
func (l *lexer) readAddress(start int) {
	const longestTail = 200
	l.at = l.hostEnd(l.at)
	tail := l.text[l.at:min(l.at+longestTail, len(l.text))]
	if end := bytes.IndexAny(tail, " \n\"')\\"); end >= 0 {
		tail = tail[:end]
	}
	if hasBlank(tail) {
		l.emit(shapeBlankURL, shapeURL, start)
	} else {
		l.emit(0, shapeURL, start)
	}
}

// hasBlank reports whether a URL's path and query leave something to be filled in.
func hasBlank(tail []byte) bool {
	_, value, ok := bytes.CutLast(tail, []byte("="))
	if !ok {
		return bytes.ContainsAny(tail, "{[")
	}
	if len(value) == 0 {
		return bytes.Count(tail, []byte("==")) == 0
	}
	return bytes.ContainsAny(value[:1], "{[<$") || len(value) > 3 && len(bytes.Trim(value, "ABCDEFGHIJKLMNOPQRSTUVWXYZ_")) == 0
}
