package secrets

import "bytes"

// cookies checks the list of name=value pairs that starts at i, and returns how far it read.
// Sessions go by any name, so every value that looks generated is taken for one.
func (s *search) cookies(i int) (end int) {
	if i < s.cookiesEnd {
		return i
	}
	defer func() { s.cookiesEnd = end }()
	limit := min(len(s.text), i+MaxValueBytes)
	for {
		end = s.skip(i, tokenChar, limit-i)
		start := i
		// An = at the end is the padding of a value that has no name.
		if equals := bytes.IndexByte(bytes.TrimRight(s.text[i:end], "="), '='); equals >= 0 {
			start += equals + 1
		}
		if quote := s.quoteAt(end); quote > 0 && s.at(end-1) == '=' && start == i && !isGenerated(s.text[i:end]) {
			start = end + quote
			end = s.skip(start, tokenChar, max(limit-start, 0))
		}
		if value := s.text[start:end]; isGenerated(value) && !isStandIn(value) && !isExpression(value) && !s.namesOrdinaryCookie(i, start) {
			s.addByContext(start, end, RuleCookie)
		}
		next := end + s.quoteAt(end)
		if s.at(next) != ';' || next+1 >= limit {
			return end
		}
		if i = s.skip(next+1, blank, maxPadding); i >= limit {
			return end
		}
	}
}

// namesOrdinaryCookie recognises a cookie's attributes, and the ids of visitor statistics.
func (s *search) namesOrdinaryCookie(start, end int) bool {
	const attributes wordList = " path domain expires "
	return attributes.has(bytes.TrimSuffix(s.text[start:end], []byte("="))) || s.hasPrefix(start, "_ga") || s.hasPrefix(start, "_gid")
}
