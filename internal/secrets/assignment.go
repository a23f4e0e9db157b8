package secrets

import (
	"bytes"
	"strings"
)

// An assignment is a name that is given a value in a text, in any of the ways
// that configuration, code, headers and command lines do it.
type assignment struct {
	nameStart int
	name      []byte
	role      role
	// operator is '=', ':', '>' for an XML element, ',' between arguments, or ' '.
	operator byte
	// spaced says that a blank comes before the operator.
	spaced     bool
	valueStart int
}

func (a *assignment) isFlag() bool { return a.name[0] == '-' }

func (a *assignment) isEnvironment() bool {
	return a.operator == '=' && !a.spaced && isEnvironmentName(a.name)
}

// assignment checks whether the keyword lies at the end of a name that is given a secret.
func (s *search) assignment(keywordStart, keywordEnd int) {
	const longestEnding = 16
	nameEnd := s.skip(keywordEnd, nameChar, longestEnding)
	a := assignment{}
	if !s.readOperator(&a, nameEnd) || s.values.spent(keywordStart) {
		return
	}
	a.nameStart = s.skipBack(keywordStart, nameChar|dot, maxNameBytes)
	if s.at(a.nameStart-1) == '\\' && a.nameStart < keywordStart { // the n of \n
		a.nameStart++
	}
	a.name = s.text[a.nameStart:nameEnd]
	if !s.operatorFits(&a) {
		return
	}
	if a.role = roleOf(a.name); a.role == roleNone {
		return
	}
	s.skipToLiteral(&a)
	found := len(s.matches)
	end := s.readValue(&a)
	s.chargeValue(keywordStart, end, len(s.matches) > found)
}

// chargeValue counts a check that read up to end as a miss, unless it found a value
// that is not inside the previous one.
func (s *search) chargeValue(at, end int, found bool) {
	if !found || at < s.valueEnd {
		s.values.miss(at, end)
	}
	if found {
		s.valueEnd = max(s.valueEnd, end)
	}
}

// quoteAt returns the length of the quote at i, with the backslashes that escape it, or 0.
func (s *search) quoteAt(i int) int {
	const deepestEscape = 7
	length := 0
	for length < deepestEscape && s.at(i+length) == '\\' {
		length++
	}
	if isQuote(s.at(i + length)) {
		return length + 1
	}
	return 0
}

const maxPadding = 64

func (s *search) readOperator(a *assignment, i int) bool {
	quote := s.quoteAt(i)
	if i += quote; quote > 0 && s.at(i) == ']' {
		i++
	}
	next := s.skip(i, blank, maxPadding)
	a.spaced, a.operator = next > i, s.at(next)
	switch after := s.at(next + 1); {
	case a.operator == ':' && after == '=', a.operator == '=' && after == '>':
		a.operator, a.spaced, next = '=', true, next+2
	case a.operator == '=' && after != '=',
		a.operator == ':' && after != ':' && (quote > 0 || !a.spaced),
		a.operator == '>' && !a.spaced,
		a.operator == ',' && quote > 0:
		next++
	case a.spaced || quote == 0 && a.operator == '\r' || a.operator == '\n':
		a.operator = ' '
	default:
		return false
	}
	a.valueStart = next
	if a.operator != '=' || a.spaced || s.quoteAt(next+1) > 0 { // in a shell, A= B leaves A empty
		a.valueStart = s.skip(next, blank, maxPadding)
	}
	return true
}

// operatorFits rules out the operators that assign only after some names.
func (s *search) operatorFits(a *assignment) bool {
	switch a.operator {
	case '>':
		return s.at(a.nameStart-1) == '<'
	case ' ', ',':
		if a.isFlag() {
			return s.at(a.valueStart+s.quoteAt(a.valueStart)) != '-'
		}
		return s.followValueField(a) || s.isKeywordArgument(a)
	}
	return true
}

// followValueField moves on to x in `name: DB_PASSWORD, value: x` and its like.
func (s *search) followValueField(a *assignment) bool {
	i := a.valueStart
	for limit := i + maxPadding; i < limit && i < len(s.text) && (s.text[i] <= ' ' || s.text[i] == '\\' || isQuote(s.text[i])); {
		i++
	}
	if !s.hasPrefix(i, "value") {
		return false
	}
	next := *a
	if !s.readOperator(&next, i+len("value")) || next.operator != ':' && next.operator != '=' {
		return false
	}
	*a = next
	return true
}

// isKeywordArgument recognises SQL's PASSWORD 'x', the `password x` of a .netrc
// file, a Dockerfile's ENV NAME x, setenv("NAME", "x") and "the password is x".
func (s *search) isKeywordArgument(a *assignment) bool {
	if a.operator == ',' {
		return s.at(a.nameStart-2) == '(' && isEnvironmentName(a.name) && s.quoteAt(a.valueStart) > 0
	}
	if s.hasPrefix(a.nameStart-len("ENV "), "ENV ") && isEnvironmentName(a.name) {
		return true
	}
	if len(a.name) != len("password") || !endsLike(a.name, "password") {
		return false
	}
	if word := a.valueStart + len("is "); s.hasPrefix(a.valueStart, "is ") {
		value := s.text[word:s.skip(word+s.quoteAt(word), bareChar, maxLoginBytes)]
		a.valueStart = word
		return digit.any(value) && letter.any(value) && !contains(value, "-")
	}
	before := s.text[max(0, a.nameStart-2*maxPadding):a.nameStart]
	return s.at(a.valueStart) == '\'' && (endsLike(before, "with ", "encrypted ", "login ") || a.name[1] == 'A') ||
		contains(before, "machine ") && contains(before, "login ")
}

// skipToLiteral passes over the type in `password: str = "x"`, and the mark of a YAML block.
func (s *search) skipToLiteral(a *assignment) {
	if mark := s.at(a.valueStart); a.operator == ':' && (mark == '|' || mark == '>') {
		lineEnd := s.skip(a.valueStart+1, hyphen, 1)
		if s.at(lineEnd) == '\r' {
			lineEnd++
		}
		if s.at(lineEnd) == '\n' {
			a.valueStart = s.skip(lineEnd+1, blank, maxPadding)
		}
	}
	for _, annotation := range [...]string{"str = ", "string = ", "&str = "} {
		if a.operator == ':' && s.hasPrefix(a.valueStart, annotation) {
			a.operator, a.spaced, a.valueStart = '=', true, a.valueStart+len(annotation)
		}
	}
}

// readValue records the value if it is a secret, and returns how far it read.
func (s *search) readValue(a *assignment) (end int) {
	start, isLiteral := a.valueStart, false
	if start >= len(s.text) {
		return start
	}
	quote := s.quoteAt(start)
	switch {
	case a.role == roleAuthorization:
		return s.authorization(start + quote)
	case a.role == roleCookie:
		return s.cookies(start + quote)
	case quote > 0:
		start += quote
		end, isLiteral = s.quotedEnd(start, quote)
	default:
		end = s.bareEnd(a)
		isLiteral = end > start && s.isBareLiteral(a, end)
	}
	if isLiteral {
		if rule := s.judge(a.role, a.name, s.text[start:end]); rule != "" {
			s.addByContext(start, end, rule)
		}
	}
	return end
}

// quotedEnd finds the end of a string whose opening quote, of this length, ends at start.
func (s *search) quotedEnd(start, quote int) (end int, isLiteral bool) {
	mark, backslashes := s.text[start-1], 0
	limit := min(len(s.text), start+MaxValueBytes)
	for end = start; end < limit && s.text[end] != '\n'; end++ {
		c := s.text[end]
		if c == mark && mark == '\'' && quote == 1 && end > start && s.at(end+1) == '\'' { // YAML and SQL double it
			end++
			continue
		}
		// Each level of nesting doubles the backslashes of the one inside it.
		if c == mark && backslashes%(2*quote) == quote-1 {
			closed := end + 1
			end -= quote - 1
			return end, end > start && !alnum.has(s.at(closed)) && !isBetweenStrings(s.text[start:end])
		}
		if backslashes++; c != '\\' {
			backslashes = 0
		}
	}
	return end, end == len(s.text) && isStrong(s.text[start:end]) && tokenChar.all(s.text[start:end])
}

// isBetweenStrings recognises the code between two strings, as in "password=" + x + "&".
func isBetweenStrings(text []byte) bool {
	first, last := text[0], text[len(text)-1]
	return strings.IndexByte(" ,);:]}", first) >= 0 || last == ' ' || last == '(' || first == last && (first == '+' || first == '.')
}

// IsTelling reports whether a name, by itself, can mark its value as a secret.
func IsTelling(name []byte) bool {
	return isUserFlag(name) || roleOf(name[max(0, len(name)-maxNameBytes):]) != roleNone
}

func isUserFlag(name []byte) bool { return string(name) == "-u" || string(name) == "--user" }

// wholeValue checks the whole text as the value of a name.
func (s *search) wholeValue(name []byte) {
	name = name[max(0, len(name)-maxNameBytes):]
	if len(s.text) < minPasswordBytes || len(s.text) > MaxValueBytes {
		return
	}
	switch r := roleOf(name); {
	case r == roleAuthorization:
		s.authorization(0)
	case r == roleCookie:
		s.cookies(0)
	case isUserFlag(name):
		s.userPassword(0)
	case r != roleNone:
		value := bytes.TrimRight(s.text, "\r\n")
		if rule := s.judge(r, name, value); rule != "" {
			s.addByContext(0, len(value), rule)
		}
	}
}
