package inspect

import (
	"cmp"
	"slices"
	"strings"

	"github.com/agentgate-mcp/agentgate/internal/injection"
	"github.com/agentgate-mcp/agentgate/internal/jsontree"
	"github.com/agentgate-mcp/agentgate/internal/secrets"
	pb "github.com/agentgate-mcp/agentgate/proto/agentgate/v1"
)

// MaxExcerptBytes is how much of a suspicious passage a finding quotes.
const MaxExcerptBytes = 240

// injectionFindings returns the findings of the most suspicious strings.
func (s *scan) injectionFindings() (findings []*pb.Finding) {
	suspects := slices.DeleteFunc(slices.Clone(s.spots), func(found spot) bool { return !found.suspect })
	slices.SortStableFunc(suspects, func(a, b spot) int { return cmp.Compare(b.rating.Score, a.rating.Score) })
	for i, found := range suspects {
		// A string with no score of its own is suspect by the classifier's word on another.
		if i >= MaxFindings || found.rating.Score == 0 && i > 0 {
			findings[len(findings)-1].Count++
			continue
		}
		finding := &pb.Finding{
			Kind:     pb.FindingInjection,
			Location: s.locate(found.value),
			Action:   s.injectionAction,
			Score:    int32(found.rating.Score),
			Flags:    found.rating.Flags,
			Excerpt:  s.excerpt(found),
			Count:    1,

			Classifier:      s.opinion.Provider,
			ClassifierScore: s.opinion.Score,
		}
		// Structured content often repeats the text.
		if same := slices.IndexFunc(findings, func(f *pb.Finding) bool { return f.GetExcerpt() == finding.GetExcerpt() }); same >= 0 {
			findings[same].Count++
		} else {
			findings = append(findings, finding)
		}
	}
	return findings
}

// excerpt finds secrets before it cuts the text, or half of one would pass for text.
func (s *scan) excerpt(found spot) string {
	s.learnGiven()
	p := s.passageOf(found.value, found.name)
	start, end := found.rating.Start, min(found.rating.End, found.rating.Start+MaxExcerptBytes)
	from := max(0, start-secrets.MaxValueBytes)
	var inside []secrets.Match
	for _, m := range s.allSecrets(p.name, p.text[from:min(len(p.text), end+secrets.MaxValueBytes)]) {
		if m.Start, m.End = max(m.Start+from, start)-start, min(m.End+from, end)-start; m.Start < m.End {
			inside = append(inside, m)
		}
	}
	return strings.ToValidUTF8(secrets.MaskMatches(string(p.text[start:end]), inside), "")
}

// learnGiven indexes the strong values that the message gives away, whatever the action for secrets.
func (s *scan) learnGiven() {
	if s.given != nil {
		return
	}
	var values []secrets.Value
	s.eachPassage(func(p passage) {
		for _, m := range s.detector.FindNamed(p.name, p.text) {
			if m.Strong {
				values = append(values, m.In(p.text))
			}
		}
	})
	s.given = secrets.NewKnown(values)
}

// allSecrets is for text that goes to the log or the classifier. It follows learnGiven.
func (s *scan) allSecrets(name, text []byte) []secrets.Match {
	return s.withRepeats(s.withRepeats(s.detector.FindEncoded(name, text), s.inspector.vault.Strong(), text), s.given, text)
}

// classify asks the classifier about the message's prose, all at once. Its points
// add to the score of the most suspicious string, or else of the longest.
func (s *scan) classify() {
	if !s.classifies {
		return
	}
	prose, parts := s.prose()
	if len(parts) == 0 {
		return
	}
	if s.opinion, s.failure = s.classifier.Classify(s.inspector.alive, s.source, prose); s.failure != nil || s.opinion.Points == 0 {
		return
	}
	worst := slices.MaxFunc(parts, func(a, b part) int {
		return cmp.Or(cmp.Compare(a.rating.Score, b.rating.Score), cmp.Compare(a.length, b.length))
	})
	rating := worst.rating
	if rating.Score == 0 {
		rating.Start, rating.End = 0, worst.length
	}
	rating.Score, rating.Flags = rating.Score+s.opinion.Points, slices.Concat(rating.Flags, s.opinion.Flags)
	if rating.Score < s.threshold(s.source) {
		return
	}
	// The classifier does not say which string it meant, so each of them is suspect.
	positions := s.positions()
	for _, shown := range parts {
		s.spotAt(shown.passage, positions).suspect = true
	}
	s.spotAt(worst.passage, positions).rating = rating
}

// A part is a string that the classifier is shown.
type part struct {
	passage // without its text
	length  int
	rating  injection.Result
}

// prose returns the message's text with its secrets masked, and the strings that it
// was made from. Single words, such as member names and types, are left out.
func (s *scan) prose() (joined string, parts []part) {
	s.learnGiven()
	var texts []string
	seen := map[string]bool{}
	s.eachPassage(func(p passage) {
		if !isProse(p) || s.isProtocolToken(p.value) {
			return
		}
		if text := secrets.MaskMatches(string(p.text), s.allSecrets(p.name, p.text)); !seen[text] {
			seen[text], texts = true, append(texts, text)
		}
		rating := injection.Score(p.text, s.source, s.injection.GetExemptSignals())
		parts = append(parts, part{passage{value: p.value, namedBy: p.namedBy, inBlob: p.inBlob}, len(p.text), rating})
	})
	return strings.Join(texts, "\n"), parts
}

func isProse(p passage) bool {
	return string(p.name) == "text" || slices.ContainsFunc(p.text, func(c byte) bool { return c <= ' ' || c >= 0x80 })
}

// maxLocationBytes bounds a path, whose steps the server chooses.
const maxLocationBytes = 200

// locate returns the path of a string. Member names may be secrets too.
func (s *scan) locate(value jsontree.Value) string {
	path := s.inspector.Mask(s.root.PathTo(value))
	return strings.ToValidUTF8(path[:min(len(path), maxLocationBytes)], "")
}
