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

// suspect returns the finding for a passage that is taken for an injection.
func (s *scan) suspect(p passage, rating injection.Result) *pb.Finding {
	// Secrets are found before the text is cut, or half of one would pass for text.
	start, end := rating.Start, min(rating.End, rating.Start+MaxExcerptBytes)
	from := max(0, start-secrets.MaxValueBytes)
	around := p.text[from:min(len(p.text), end+secrets.MaxValueBytes)]
	var inside []secrets.Match
	for _, m := range s.allSecrets(p.name, around) {
		if m.Start, m.End = max(m.Start+from, start)-start, min(m.End+from, end)-start; m.Start < m.End {
			inside = append(inside, m)
		}
	}
	return &pb.Finding{
		Kind:    pb.FindingInjection,
		Action:  s.injectionAction,
		Score:   int32(rating.Score),
		Flags:   rating.Flags,
		Excerpt: strings.ToValidUTF8(secrets.MaskMatches(string(p.text[start:end]), inside), ""),
		Count:   1,
	}
}

// allSecrets is for text that leaves the relay by another way than to the client,
// so it looks through encodings and ignores the action for secrets.
func (s *scan) allSecrets(name, text []byte) []secrets.Match {
	return s.withRepeats(s.detector.FindEncoded(name, text), s.inspector.vault.Strong(), text)
}

// classify asks the classifier about the message's prose, all at once. Its points
// add to the score of the most suspicious string, or else the longest.
func (s *scan) classify() {
	if !s.classifies {
		return
	}
	prose, parts := s.prose()
	if len(parts) == 0 {
		return
	}
	opinion, err := s.classifier.Classify(s.inspector.alive, s.source, prose)
	if s.failure = err; err != nil || opinion.Points == 0 {
		return
	}
	worst := slices.MaxFunc(parts, func(a, b part) int {
		return cmp.Or(cmp.Compare(a.rating.Score, b.rating.Score), cmp.Compare(len(a.text), len(b.text)))
	})
	rating := worst.rating
	if rating.Score == 0 {
		rating.Start, rating.End = 0, len(worst.text)
	}
	rating.Score, rating.Flags = rating.Score+opinion.Points, slices.Concat(rating.Flags, opinion.Flags)
	if rating.Score < s.threshold(s.source) {
		return
	}
	finding := s.suspect(worst.passage, rating)
	finding.Classifier, finding.ClassifierScore = opinion.Provider, opinion.Score
	// The classifier does not say which string it meant, so each of them is suspect.
	positions := s.positions()
	for _, suspect := range parts {
		s.spotAt(suspect.passage, positions).suspicion = finding
	}
	s.spotAt(worst.passage, positions).rating = rating
}

// A part is a string that the classifier is shown.
type part struct {
	passage
	rating injection.Result
}

// prose returns the message's text with its secrets masked, and the strings that it
// was made from. Single words, such as member names and types, are left out.
func (s *scan) prose() (joined string, parts []part) {
	var fresh []secrets.Value
	s.eachPassage(func(p passage) {
		for _, m := range s.detector.FindNamed(p.name, p.text) {
			fresh = append(fresh, secrets.Value{Text: string(p.text[m.Start:m.End]), Rule: m.Rule, Strong: m.Strong})
		}
		if isProse(p) && !s.isProtocolToken(p.value) {
			p.name, p.text = slices.Clone(p.name), slices.Clone(p.text)
			parts = append(parts, part{p, injection.Score(p.text, s.source, s.injection.GetExemptSignals())})
		}
	})
	known := secrets.NewKnown(slices.DeleteFunc(fresh, func(value secrets.Value) bool { return !value.Strong }))
	var texts []string
	seen := map[string]bool{} // structured content often repeats the text
	for _, shown := range parts {
		matches := s.withRepeats(s.allSecrets(shown.name, shown.text), known, shown.text)
		if text := secrets.MaskMatches(string(shown.text), matches); !seen[text] {
			seen[text], texts = true, append(texts, text)
		}
	}
	return strings.Join(texts, "\n"), parts
}

func isProse(p passage) bool {
	return string(p.name) == "text" || slices.ContainsFunc(p.text, func(c byte) bool { return c <= ' ' || c >= 0x80 })
}

// injectionFindings returns the findings of the most suspicious strings.
func (s *scan) injectionFindings() (findings []*pb.Finding) {
	suspects := slices.DeleteFunc(slices.Clone(s.spots), func(found spot) bool { return found.suspicion == nil })
	slices.SortStableFunc(suspects, func(a, b spot) int { return cmp.Compare(b.rating.Score, a.rating.Score) })
	for _, found := range suspects {
		finding := found.suspicion
		same := slices.IndexFunc(findings, func(other *pb.Finding) bool { return other.GetExcerpt() == finding.GetExcerpt() })
		switch {
		case same >= 0:
			findings[same].Count++
		case len(findings) == MaxFindings:
			findings[MaxFindings-1].Count++
		default:
			finding.Location, findings = s.locate(found.value), append(findings, finding)
		}
	}
	return findings
}

// maxLocationBytes bounds a path, whose steps the server chooses.
const maxLocationBytes = 200

// locate returns the path of a string. Member names may be secrets too.
func (s *scan) locate(value jsontree.Value) string {
	path := s.inspector.Mask(s.root.PathTo(value))
	return strings.ToValidUTF8(path[:min(len(path), maxLocationBytes)], "")
}
