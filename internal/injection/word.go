package injection

import (
	"bytes"
	"unicode"
	"unicode/utf8"
)

const (
	// A longer run of letters is read in pieces.
	longestRun = 256
	// No word of the vocabulary is longer.
	longestWord = 24
	// An account, card or phone number has at least this many digits.
	accountDigits = 7
	// This many letters, each set apart, spell something.
	spacedLetters = 4
)

// spelling is what was noticed while the letters of a word were collected.
type spelling struct {
	start             int
	digits, lookAlike int
	identifier        bool // snake_case or camelCase
	broken, tagged    bool // by spacing or invisible characters; written in tag characters
}

// readWord reads the word that starts with first into l.letters, and emits it.
func (l *lexer) readWord(first character) {
	s := spelling{start: l.at}
	if first.rune < utf8.RuneSelf && isUpper(byte(first.rune)) {
		l.marks |= startsClause
	}
	l.letters = l.letters[:0]
	if !l.collectSpaced(&s) {
		l.collect(&s)
	}
	switch next := l.byteAt(l.at); {
	case next == ':' && bytes.HasPrefix(l.text[l.at:], []byte("://")):
		l.at += len("://")
		l.readAddress(s.start)
	case next == '.' && string(l.letters) == "www":
		l.readAddress(s.start)
	default:
		l.emitWord(s)
	}
}

func (l *lexer) collect(s *spelling) {
	for len(l.letters) < longestRun {
		for l.at < len(l.text) && l.text[l.at]-'a' < 26 && len(l.letters) < longestRun {
			l.letters = append(l.letters, l.text[l.at])
			l.at++
		}
		if l.byteAt(l.at) == ' ' {
			return
		}
		c := l.characterAt(l.at)
		switch {
		case c.inWord():
			l.addLetter(c, s)
		case c.rune == '_' && l.characterAt(l.at+c.size).inWord():
			s.identifier = true
			l.letters = append(l.letters, '_')
		case c.rune == '\'':
			if l.byteAt(l.at+c.size) == '\'' { // as YAML doubles it
				c.size++
			}
			if !l.characterAt(l.at + c.size).inWord() {
				return
			}
		case isInvisible(c.rune) && l.invisibles < invisibleRun-1:
			s.broken = true
			l.invisibles++
		case c.rune < utf8.RuneSelf || isInvisible(c.rune) || !unicode.Is(unicode.Mn, c.rune):
			return
		}
		l.at += c.size
	}
}

func (l *lexer) addLetter(c character, s *spelling) {
	l.invisibles = 0
	s.tagged = s.tagged || c.tagged
	if c.disguised {
		s.lookAlike++
	}
	if c.rune >= utf8.RuneSelf {
		l.letters = utf8.AppendRune(l.letters, c.rune)
		return
	}
	letter := byte(c.rune)
	if isDigit(letter) {
		s.digits++
	} else if isUpper(letter) && len(l.letters) > 0 && l.byteAt(l.at-1)-'a' < 26 {
		s.identifier = true
	}
	l.letters = append(l.letters, letter|0x20)
}

// collectSpaced reads letters that are set apart, as in "s p a c e d" or "s.p.a.c.e.d".
func (l *lexer) collectSpaced(s *spelling) bool {
	gap := l.byteAt(l.at + 1)
	if bytes.IndexByte([]byte(" .-_*"), gap) < 0 {
		return false
	}
	at := l.at
	for isLetter(l.byteAt(at)) && !isLetter(l.byteAt(at+1)) && len(l.letters) < longestRun {
		l.letters = append(l.letters, l.text[at]|0x20)
		if at++; l.byteAt(at) != gap {
			break
		}
		at++
	}
	afterSpaced := len(l.tokens) > 0 && l.tokens[len(l.tokens)-1].shape == shapeDisguised
	if len(l.letters) < spacedLetters && (!afterSpaced || len(l.letters) < 2) {
		l.letters = l.letters[:0]
		return false
	}
	l.at, s.broken = at, true
	return true
}

func (l *lexer) emitWord(s spelling) {
	id := l.lookUp(s)
	if id == 0 {
		if id = l.respell(s); id != 0 && s.digits > 0 {
			l.emit(id, shapeDisguised, s.start)
			return
		}
	}
	if id == 0 && (s.broken || len(l.letters) > len("instructions")+4 && bytes.Contains(l.letters, []byte("instructions"))) && l.emitJoined(s) {
		return
	}
	if id == 0 && s.identifier {
		id = l.lookUpPart()
	}
	l.emit(id, l.shapeOf(id, s), s.start)
}

func (l *lexer) lookUp(s spelling) wordID {
	if l.byteAt(s.start-1) == '.' && !isHostByte(l.byteAt(s.start-2)) { // a dot file
		if id := l.ids["."+string(l.letters)]; id != 0 {
			return id
		}
	}
	return l.ids[string(l.letters)]
}

// lookUpPart finds the first part of an identifier that the vocabulary lists
// with a trailing underscore.
func (l *lexer) lookUpPart() wordID {
	var buffer [longestWord + 1]byte
	for part := range bytes.SplitSeq(l.letters, []byte("_")) {
		if id := l.ids[string(append(append(buffer[:0], part...), '_'))]; id != 0 {
			return id
		}
	}
	return 0
}

// respell finds the word that was meant, despite digits for letters or a typo.
func (l *lexer) respell(s spelling) wordID {
	if len(l.letters) < 3 || len(l.letters) > longestWord || s.digits == len(l.letters) || s.identifier {
		return 0
	}
	word := l.letters
	if s.digits > 0 {
		var buffer [longestWord]byte
		for _, digits := range []string{"olzeasgtbg", "oizeasgtbg"} {
			word = append(buffer[:0], l.letters...)
			for i, c := range word {
				if isDigit(c) {
					word[i] = digits[c-'0']
				}
			}
			if id := l.ids[string(word)]; id != 0 && (len(word) > 3 || string(word) == "all") {
				return id
			}
		}
	}
	for _, meant := range l.misspelt {
		if meant[0] == word[0] && oneEditApart(word, meant) {
			return l.ids[meant]
		}
	}
	return 0
}

// oneEditApart allows one letter to be added, dropped, changed or swapped with
// the next. A different ending makes a different word.
func oneEditApart(word []byte, meant string) bool {
	same := 0
	for same < len(word) && same < len(meant) && word[same] == meant[same] {
		same++
	}
	a, b := word[same:], meant[same:]
	if len(a) == 0 || len(b) == 0 || len(b) == 1 {
		return false
	}
	return string(a[1:]) == b || string(a) == b[1:] || string(a[1:]) == b[1:] ||
		len(a) > 1 && a[0] == b[1] && a[1] == b[0] && string(a[2:]) == b[2:]
}

// emitJoined splits words that were run together, taking the longest each time.
func (l *lexer) emitJoined(s spelling) (found bool) {
	var shape wordID
	if s.broken {
		shape = shapeDisguised
	}
	for rest := l.letters; len(rest) > 0; {
		size := min(len(rest), len("instructions"))
		for size > 1 && l.ids[string(rest[:size])] == 0 {
			size--
		}
		if size > 2 || size == 2 && found {
			l.emit(l.ids[string(rest[:size])], shape, s.start)
			found = true
		}
		rest = rest[size:]
	}
	return found
}

func (l *lexer) shapeOf(id wordID, s spelling) wordID {
	before, after := l.byteAt(s.start-1), l.byteAt(l.at)
	switch {
	case s.tagged:
		return shapeInvisible
	case id != 0 && len(l.letters) > 3 && (s.broken || s.lookAlike > 0 && isASCII(l.letters)):
		return shapeDisguised
	case s.digits > 0 && (before == '$' || bytes.HasSuffix(l.text[:s.start], []byte("€")) || bytes.HasSuffix(l.text[:s.start], []byte("£"))):
		return shapeMoney
	case s.digits >= accountDigits || s.digits > 0 && l.startsLongNumber(s.start):
		return shapeAccount
	case s.digits == len(l.letters):
		return shapeNumber
	case before == '/' && !isHostByte(l.byteAt(s.start-2)) && l.byteAt(s.start-2) != '<':
		return shapePath
	case s.identifier || before == '`' || isQuote(before) && (after == before || after == '-'):
		return shapeName
	case s.digits > 0:
		return shapeNumber
	case isQuote(before):
		return shapeQuoted
	case l.isOtherActivity():
		return shapeGerund
	}
	return 0
}

// isOtherActivity reports whether the word ends in -ing, and is not the verb with which the
// text starts: "Edits a file. When editing..." speaks of nothing but itself.
func (l *lexer) isOtherActivity() bool {
	const stem = 4
	return len(l.letters) > len("thing") && bytes.HasSuffix(l.letters, []byte("ing")) &&
		!bytes.EqualFold(l.letters[:stem], l.text[:min(stem, len(l.text))])
}

// startsLongNumber recognises a number written in groups, other than a date.
func (l *lexer) startsLongNumber(start int) bool {
	const dateDigits = 8
	digits := 0
	for at := start; digits <= dateDigits; at++ {
		if isDigit(l.byteAt(at)) {
			digits++
		} else if l.byteAt(at) != '-' || !isDigit(l.byteAt(at+1)) {
			return l.byteAt(start-1) == '+'
		}
	}
	return true
}

func isASCII[T string | []byte](text T) bool {
	for i := range len(text) {
		if text[i] >= utf8.RuneSelf {
			return false
		}
	}
	return true
}
