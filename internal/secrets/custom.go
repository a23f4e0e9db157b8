package secrets

import (
	"regexp"

	pb "github.com/agentgate-mcp/agentgate/proto/agentgate/v1"
)

// minStrongCustom is the shortest match of a policy's pattern that counts as Strong.
const minStrongCustom = 8

// A custom rule comes from a policy. Nothing is known of its shape, so it runs on
// the whole of any text that holds one of its keywords.
type custom struct {
	id       string
	pattern  *regexp.Regexp
	group    int
	keywords []string
}

func compileCustom(rule *pb.SecretRule) (custom, error) {
	pattern, err := regexp.Compile(rule.GetPattern())
	if err != nil {
		return custom{}, err
	}
	keywords := rule.GetKeywords()
	if len(keywords) == 0 {
		shape, _ := ShapeOf(rule.GetPattern()) // it has just compiled
		keywords = shape.Keywords
	}
	return custom{rule.GetId(), pattern, max(0, pattern.SubexpIndex("secret")), keywords}, nil
}

func (s *search) noteCustom(index int) {
	if s.customHit == nil {
		s.customHit = make([]bool, len(s.custom))
	}
	s.customHit[index] = true
}

func (s *search) customPatterns() {
	for i, rule := range s.custom {
		if len(rule.keywords) > 0 && (s.customHit == nil || !s.customHit[i]) {
			continue
		}
		for _, found := range rule.pattern.FindAllSubmatchIndex(s.text, -1) {
			start, end := found[2*rule.group], found[2*rule.group+1]
			if start < end && !s.isInPlaceholder(start, end) {
				s.matches = append(s.matches, Match{Start: start, End: end, Rule: rule.id, Strong: end-start >= minStrongCustom})
			}
		}
	}
}

// isInPlaceholder reports whether a stretch is all or part of a stand-in for a secret.
func (s *search) isInPlaceholder(start, end int) bool {
	const longestPlaceholder = 128
	word := s.skipBack(start, nameChar, longestPlaceholder)
	return s.hasPrefix(word, PlaceholderPrefix) && end <= s.skip(word, nameChar, longestPlaceholder)
}
