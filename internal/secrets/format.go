package secrets

import (
	"bytes"
	"regexp"
	"slices"
	"strings"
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

// A candidate is a place where a token may start. Several formats may share it.
type candidate struct {
	start int
	// excused says that it held a token, and so is not counted as a miss.
	tried, excused bool
}

// format checks for a provider's token around the keyword that is at this position.
func (s *search) format(t *trigger, at int) {
	f := t.format
	start := at - int(f.GetLead())
	if start < 0 || f.GetStartsWord() && !s.startsWord(start) || !s.hasExactCase(at, t.keyword) {
		return
	}
	if at >= s.runEnd {
		s.runEnd = s.skip(at, tokenChar, len(s.text))
	}
	window := s.text[start:min(s.runEnd, start+MaxValueBytes)]
	if len(window) < int(f.GetMinLength()) || !s.mayTry(start, start+len(window)) {
		return
	}
	end := start + f.length(window)
	if end == start || f.GetEndsWord() && end < start+MaxValueBytes && alnum.has(s.at(end)) || s.isChance(t.keyword, start) {
		return
	}
	// A keyword inside the previous token has cost as much as a miss.
	if !s.candidate.excused && start >= s.tokenEnd {
		s.candidate.excused = true
		s.formats.misses--
	}
	s.tokenEnd = max(s.tokenEnd, end)
	s.matches = append(s.matches, Match{Start: start, End: end, Rule: f.GetId(), Strong: true})
}

// mayTry counts a new candidate as a miss, until a format matches there.
func (s *search) mayTry(start, end int) bool {
	if s.candidate.tried && s.candidate.start == start {
		return true
	}
	const longestOverlap = 256 // deeper inside a token, another is hidden with it
	if s.formats.spent(start) || s.tokenEnd-start > longestOverlap {
		return false
	}
	s.candidate = candidate{start: start, tried: true}
	s.formats.miss(start, end)
	return true
}

// isChance recognises a prefix such as hf_ in the middle of URL-safe base64,
// where one turns up every few megabytes.
func (s *search) isChance(keyword string, start int) bool {
	const margin = 48
	return strings.ContainsAny(keyword, "_-") && s.skipBack(start, nameChar, margin) == start-margin &&
		s.skip(start, nameChar, 2*margin) == start+2*margin && entropy(s.text[start-margin:start]) >= 4.3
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
