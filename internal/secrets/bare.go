package secrets

import (
	"bytes"
	"strings"
)

// bareEnd finds the end of an unquoted value.
func (s *search) bareEnd(a *assignment) int {
	start := a.valueStart
	end := s.skip(start, bareChar, MaxValueBytes)
	for end > start && s.at(end-1) != '(' && end < start+maxLoginBytes && isQuote(s.at(end)) && alnum.has(s.at(end+1)) && a.isEnvironment() && s.startsLine(a.nameStart) {
		end = s.skip(end+1, bareChar, maxLoginBytes) // a quote within the value
	}
	if a.role == rolePassword && s.isAppPassword(start) {
		return start + appPasswordBytes
	}
	value := s.text[start:end]
	stops := ""
	switch before := s.at(a.nameStart - 1); {
	case a.operator == '>':
		stops = "<"
	case before == '?' || before == '&' || s.hasPrefix(a.nameStart-len("&amp;"), "&amp;") ||
		before == '#' && a.operator == '=' && !isEnvironmentName(a.name):
		stops = "&#<>),;"
	case before == ';':
		stops = ";<"
	case !s.startsLine(a.nameStart) && !isEnvironmentName(a.name) && !a.isFlag():
		if stops = ";,<"; a.operator == '=' && contains(value, "=") {
			stops = "&;,<"
		}
	}
	if stop := bytes.IndexAny(value, stops); stop >= 0 {
		value = value[:stop]
	}
	for _, lineEnd := range [...]string{`\n`, `\r`, `</`} {
		value, _, _ = bytes.Cut(value, []byte(lineEnd))
	}
	value = bytes.TrimRight(value, `,;\`)
	if !bytes.ContainsAny(value, "({[") {
		value = bytes.TrimRight(value, ")}],;")
	}
	return start + len(value)
}

const appPasswordBytes = len("abcd efgh ijkl mnop")

// isAppPassword recognises the four groups of four letters that mail providers issue, and people paste unquoted.
func (s *search) isAppPassword(start int) bool {
	for i := range appPasswordBytes {
		if c := s.at(start + i); i%5 == 4 && c != ' ' || i%5 != 4 && !lower.has(c) {
			return false
		}
	}
	return s.endsLine(start + appPasswordBytes)
}

// startsLine reports whether only indentation, a bullet, a comment or diff mark,
// or a line number comes before i.
func (s *search) startsLine(i int) bool {
	for floor := i - maxPadding; i > floor; i-- {
		c := s.at(i - 1)
		if c == '\n' || c == 'n' && s.at(i-2) == '\\' {
			return true
		}
		if !(blank | digit | hyphen).has(c) && c < 0x80 && strings.IndexByte("#+>|:", c) < 0 {
			return false
		}
	}
	return false
}

// endsLine reports whether nothing but a comment or the end of an enclosing string follows i.
func (s *search) endsLine(i int) bool {
	c := s.at(s.skip(i, blank, maxPadding))
	return c == '\n' || c == '\r' || c == '#' || c == '\\' || isQuote(c)
}

// isBareLiteral tells an unquoted secret from an expression, a type or prose.
func (s *search) isBareLiteral(a *assignment, end int) bool {
	value, before, after := s.text[a.valueStart:end], s.at(a.nameStart-1), s.at(end)
	compact := a.operator == '=' && !a.spaced
	switch {
	case a.operator == '>':
		return s.hasPrefix(end, "</")
	case compact && (before == '?' || before == '&' || before == ';'):
		return !isExpression(value)
	case compact && (isEnvironmentName(a.name) || a.isFlag()) && after != ',' && after != ')':
		return !isCall(value) && (!isExpression(value) || s.startsLine(a.nameStart))
	case isExpression(value):
		return false
	case isScrambled(value), a.role == rolePassword && a.operator == ':' && isQuote(before) && digit.all(value): // a JSON number
		return true
	case after == ',' || after == ')' || after == '}' || after == ';' && !compact:
		return false
	case a.operator == ' ' && a.isFlag():
		return !isEnvironmentName(value) && (!letter.all(value) || s.endsLine(end) || s.hasPrefix(end, " -"))
	case !identifier.all(value) && !letter.all(bytes.TrimRight(value, ".!?:")) && (digit.any(value) || s.endsLine(end)):
		return digit.any(value) || s.isSetting(a, end)
	case digit.any(value) && letter.any(value) && (a.operator != '=' || compact):
		return !isIntegerType(value) && !mentionsSecret(value) || s.isSetting(a, end)
	}
	return a.operator == ' ' || s.isSetting(a, end) && !isVariable(value)
}

// isSetting reports whether the assignment is a line of its own, as in YAML or INI
// files, rather than a statement or the last member of an object in code.
func (s *search) isSetting(a *assignment, end int) bool {
	if !s.startsLine(a.nameStart) || !s.endsLine(end) || isIntegerType(s.text[a.valueStart:end]) {
		return false
	}
	if a.operator == '=' {
		// One blank may follow a line number, or mark a line of a diff. More is the indentation of code.
		indented := s.at(a.nameStart-1) == '\t' && !digit.has(s.at(a.nameStart-2)) || blank.has(s.at(a.nameStart-1)) && blank.has(s.at(a.nameStart-2))
		value := s.text[a.valueStart:end]
		isWordWithDigits := alnum.all(value) && digit.any(value) && lower.any(value) && !mentionsSecret(value)
		return !indented && (!a.spaced || !isEnvironmentName(a.name) || isWordWithDigits)
	}
	previous := bytes.TrimRight(s.text[max(0, a.nameStart-2*maxPadding):a.nameStart], " \t\r\n")
	return !endsLike(previous, ",", "{", "(", ";", "*/")
}

func isIntegerType(value []byte) bool {
	return endsLike(value, "int8", "int16", "int32", "int64", "array") || len(value) <= 3
}

func mentionsSecret(value []byte) bool {
	return identifier.all(value) && roleOf(value) != roleNone && len(value)-len(bytes.TrimRight(value, "0123456789")) < 2
}

// isVariable recognises an identifier of several words, such as hashed_value or SecretStr.
func isVariable(value []byte) bool {
	rest, _ := cutLastWord(value)
	return identifier.all(value) && len(rest) > 0 && !digit.any(value)
}

func isCall(value []byte) bool {
	if closed := bytes.IndexAny(value, ")]") + 1; closed > 0 && closed < len(value) && alnum.has(value[closed]) {
		return false
	}
	open := runLength(value, identifier|dot)
	return open > 0 && open < len(value) && (value[open] == '(' || value[open] == '[') &&
		(open == len(value)-1 || bytes.ContainsAny(value, ")]") || !digit.any(value) || (identifier|dot).all(value[open+1:]) && !isStrong(value[open+1:]))
}

// isExpression recognises code: a call, an index, a field, a pointer or a generic type.
func isExpression(value []byte) bool {
	if strings.IndexByte("([{<|>", value[0]) >= 0 || strings.IndexByte("*&!@:", value[0]) >= 0 && !isScrambled(value) {
		return true
	}
	name := runLength(value, identifier)
	if name == 0 || name == len(value) || digit.has(value[0]) {
		return value[0] == '$' && !digit.any(value)
	}
	rest := value[name:]
	chain := runLength(value, identifier|dot)
	isField := rest[0] == '.' && len(rest) > 1 && !digit.has(rest[1]) && (!digit.any(value) || chain == len(value) || isCall(value)) &&
		(len(value) < 2*minTokenBytes || !looksRandom(value))
	return isField || isCall(value) || (rest[0] == '{' || rest[0] == '<') && (!digit.any(value) || endsLike(value, "{", "}", ">")) ||
		bytes.HasPrefix(rest, []byte("::")) || bytes.HasPrefix(rest, []byte("->")) || bytes.HasPrefix(rest, []byte("?."))
}
