package secrets

import (
	"bytes"
	"regexp"
	"slices"
	"sync"

	pb "github.com/agentgate-mcp/agentgate/proto/agentgate/v1"
)

// MaxValueBytes is the most that is read of one token, value or private key.
const MaxValueBytes = 16 << 10

// A format is a built-in rule, whose pattern compiles when it is first needed.
type format struct {
	*pb.SecretRule
	once     sync.Once
	anchored *regexp.Regexp
}

// length returns how much of the start of text has the format, or 0.
func (f *format) length(text []byte) int {
	f.once.Do(func() {
		// A pattern that only a newer build understands matches nothing here.
		f.anchored, _ = regexp.Compile(`^(?:` + f.GetPattern() + `)`)
	})
	if f.anchored == nil {
		return 0
	}
	found := f.anchored.Find(text)
	if found == nil || entropy(found) < float64(f.GetEntropy()) || isFilledIn(found) {
		return 0
	}
	return len(found)
}

// format checks for a provider's token around the keyword that is at this position.
func (s *search) format(t *trigger, at int) {
	f := t.format
	start := at - int(f.GetLead())
	if start < 0 || f.GetStartsWord() && !s.startsWord(start) || s.formats.spent(at) || !s.hasExactCase(at, t.keyword) {
		return
	}
	if at >= s.runEnd {
		s.runEnd = s.skip(at, tokenChar, len(s.text))
	}
	if s.runEnd-start < int(f.GetMinLength()) {
		return
	}
	window := s.text[start:min(s.runEnd, start+MaxValueBytes)]
	end := start + f.length(window)
	if end == start || f.GetEndsWord() && len(window) < MaxValueBytes && alnum.has(s.at(end)) {
		s.formats.miss(at, start+len(window))
		return
	}
	if s.overlapsLast(start) { // a keyword inside a token costs as much as a miss
		s.formats.miss(at, end)
	}
	s.matches = append(s.matches, Match{Start: start, End: end, Rule: f.GetId(), Strong: true})
}

func (s *search) overlapsLast(start int) bool {
	return len(s.matches) > 0 && start < s.matches[len(s.matches)-1].End
}

func (s *search) hasExactCase(at int, keyword string) bool {
	return string(s.text[at:at+len(keyword)]) == keyword || !upper.any([]byte(keyword))
}

// startsWord reports whether a word may start at i. An escape such as \n, %20 or
// a terminal's colour code ends in a letter or digit, yet separates words.
func (s *search) startsWord(i int) bool {
	last := s.at(i - 1)
	return !alnum.has(last) ||
		s.at(i-2) == '\\' ||
		s.at(i-3) == '%' ||
		s.hasPrefix(i-6, `\u`) ||
		last == 'm' && digit.has(s.at(i-2)) && bytes.IndexByte(s.text[max(0, i-12):i], '[') >= 0
}

// provider returns the rule of the provider whose name and format these are, or "".
func (d *Detector) provider(name, value []byte) string {
	if !digit.any(value) {
		return ""
	}
	name = bytes.ToLower(name)
	for _, f := range d.named {
		inName := func(keyword string) bool { return bytes.Contains(name, []byte(keyword)) }
		if len(value) >= int(f.GetMinLength()) && slices.ContainsFunc(f.GetKeywords(), inName) && f.length(value) == len(value) {
			return f.GetId()
		}
	}
	return ""
}
