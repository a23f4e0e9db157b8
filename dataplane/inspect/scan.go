package inspect

import (
	"bytes"
	"cmp"
	"slices"
	"sync"

	"github.com/agentgate-mcp/agentgate/dataplane/classifier"
	"github.com/agentgate-mcp/agentgate/internal/injection"
	"github.com/agentgate-mcp/agentgate/internal/jsontree"
	"github.com/agentgate-mcp/agentgate/internal/secrets"
	pb "github.com/agentgate-mcp/agentgate/proto/agentgate/v1"
)

// A scan is the inspection of one message.
type scan struct {
	*settings
	inspector *Inspector
	root      jsontree.Value
	about     Subject
	source    injection.Source
	// entries is the array of a list, which is not scored.
	entries jsontree.Value

	// What is looked for. An entry of a list is only scored.
	findsSecrets, scores, classifies, isEntry bool

	// Worked out when first needed, which for most messages is never.
	payloads *payloads
	tokens   map[jsontree.Value]bool
	prompts  map[jsontree.Value]bool
	listed   map[jsontree.Value]bool
	given    *secrets.Known

	// The strings in which something was found, in no order.
	spots []spot
	// What the classifier said, or why it did not.
	opinion classifier.Opinion
	failure error

	nameScratch, scratch []byte
}

// A spot is a string of the message with a secret or an injection in it.
type spot struct {
	value, name jsontree.Value
	// inBlob says that offsets are those of the string's content after base64 decoding.
	inBlob  bool
	secrets []foundSecret
	// suspect says that the string is taken for an injection.
	suspect bool
	rating  injection.Result
}

type foundSecret struct {
	start, end int
	secrets.Value
}

// Scans are pooled for their scratch space.
var scans = sync.Pool{New: func() any { return new(scan) }}

func (in *Inspector) newScan(current *settings, root jsontree.Value, about Subject) *scan {
	s := scans.Get().(*scan)
	about.SecretAction = cmp.Or(about.SecretAction, current.secretAction)
	s.settings, s.inspector, s.root, s.about, s.source = current, in, root, about, sourceOf(about.Method)
	s.findsSecrets, s.scores = about.SecretAction != pb.HandlingOff, current.injectionAction != pb.HandlingOff
	return s
}

func (s *scan) release() {
	*s = scan{nameScratch: s.nameScratch, scratch: s.scratch}
	scans.Put(s)
}

// A passage is the text of one string.
type passage struct {
	value, namedBy jsontree.Value
	name, text     []byte
	inBlob         bool
}

// eachPassage visits all the text of the message. A passage is valid only during its visit.
func (s *scan) eachPassage(visit func(passage)) {
	secrets.Walk(s.root, func(value, name jsontree.Value) {
		if value.Kind() == jsontree.String {
			if p := s.passageOf(value, name); len(p.text) > 0 {
				visit(p)
			}
		}
	})
}

func (s *scan) passageOf(value, name jsontree.Value) passage {
	p := passage{value: value, namedBy: name, name: name.Decode(&s.nameScratch)}
	if mayNamePayload(p.name) && !s.isEntry {
		if s.payloads == nil {
			s.payloads = findPayloads(s.root)
		}
		if found, ok := s.payloads.get(value); ok {
			return passage{value: value, namedBy: name, text: found.text, inBlob: true}
		}
	}
	p.text = value.Decode(&s.scratch)
	return p
}

// read finds the message's spots.
func (s *scan) read() {
	known := s.inspector.vault.Strong()
	var fresh []secrets.Value
	var clean cleanNames
	s.eachPassage(func(p passage) {
		slot := clean.slot(p)
		if slot != nil && bytes.Equal(*slot, p.value.Raw()) {
			return
		}
		found := spot{value: p.value, name: p.namedBy, inBlob: p.inBlob}
		if s.findsSecrets {
			matches := s.detector.FindNamed(p.name, p.text)
			found.secrets = s.secretsOf(p, s.withRepeats(matches, known, p.text))
		}
		for _, secret := range found.secrets {
			if secret.Strong && !known.Has(secret.Text) {
				fresh = append(fresh, secret.Value)
			}
		}
		if s.scores && !s.isInList(p.value) {
			s.rate(p, &found)
		}
		if len(found.secrets) > 0 || found.suspect {
			s.spots = append(s.spots, found)
		} else if slot != nil && !s.entries.Exists() && s.tokens == nil && found.rating.Score == 0 {
			*slot = p.value.Raw()
		}
	})
	if len(fresh) > 0 {
		s.readRepeats(secrets.NewKnown(fresh))
	}
}

// cleanNames remembers member names in which nothing was found, since a table repeats them in every row.
type cleanNames [32][]byte

func (c *cleanNames) slot(p passage) *[]byte {
	if p.namedBy.Exists() {
		return nil
	}
	return &c[(len(p.text)+3*int(p.text[0])+5*int(p.text[len(p.text)-1]))%len(c)]
}

// withRepeats adds the occurrences of values that are known to be secret.
func (s *scan) withRepeats(matches []secrets.Match, known *secrets.Known, text []byte) []secrets.Match {
	if known == nil {
		return matches
	}
	repeats := slices.DeleteFunc(known.Find(text), func(m secrets.Match) bool { return s.detector.Exempts(m.Rule, text[m.Start:m.End]) })
	if len(repeats) == 0 {
		return matches
	}
	return secrets.Merge(append(matches, repeats...))
}

func (s *scan) secretsOf(p passage, matches []secrets.Match) []foundSecret {
	if len(matches) == 0 || s.isProtocolToken(p.value) {
		return nil
	}
	found := make([]foundSecret, len(matches))
	for i, m := range matches {
		found[i] = foundSecret{m.Start, m.End, m.In(p.text)}
	}
	return found
}

func (s *scan) isProtocolToken(value jsontree.Value) bool {
	if s.tokens == nil {
		s.tokens = protocolTokens(s.root)
	}
	return s.tokens[value]
}

// readRepeats looks again, for the values that this message itself gave away. One
// may have been passed earlier in it, where nothing marked it as a secret.
func (s *scan) readRepeats(fresh *secrets.Known) {
	positions := s.positions()
	s.eachPassage(func(p passage) {
		repeats := fresh.Find(p.text)
		if len(repeats) == 0 {
			return
		}
		found := s.spotAt(p, positions)
		matches := make([]secrets.Match, 0, len(found.secrets)+len(repeats))
		for _, secret := range found.secrets {
			matches = append(matches, secrets.Match{Start: secret.start, End: secret.end, Rule: secret.Rule, Strong: secret.Strong})
		}
		found.secrets = s.secretsOf(p, secrets.Merge(append(matches, repeats...)))
	})
}

func (s *scan) positions() map[jsontree.Value]int {
	positions := make(map[jsontree.Value]int, len(s.spots))
	for i, found := range s.spots {
		positions[found.value] = i
	}
	return positions
}

// spotAt returns the spot of a passage, adding one if there is none.
func (s *scan) spotAt(p passage, positions map[jsontree.Value]int) *spot {
	position, ok := positions[p.value]
	if !ok {
		position, s.spots = len(s.spots), append(s.spots, spot{value: p.value, name: p.namedBy, inBlob: p.inBlob})
		positions[p.value] = position
	}
	return &s.spots[position]
}

// rate scores a passage for injection.
func (s *scan) rate(p passage, found *spot) {
	source := s.source
	found.rating = injection.Score(p.text, source, s.injection.GetExemptSignals())
	if found.rating.Score > 0 && source != injection.Prompt && !s.isEntry && s.isInSamplingRequest(p.value) {
		source = injection.Prompt
		found.rating = injection.Score(p.text, source, s.injection.GetExemptSignals())
	}
	found.suspect = found.rating.Score >= s.threshold(source)
}

func (s *scan) isInList(value jsontree.Value) bool {
	if !s.entries.Exists() {
		return false
	}
	if s.listed == nil {
		s.listed = stringsIn(s.entries)
	}
	return s.listed[value]
}

func stringsIn(values ...jsontree.Value) map[jsontree.Value]bool {
	found := map[jsontree.Value]bool{}
	for _, value := range values {
		secrets.Walk(value, func(inner, _ jsontree.Value) { found[inner] = true })
	}
	return found
}

func (s *scan) isInSamplingRequest(value jsontree.Value) bool {
	if s.prompts == nil {
		s.prompts = stringsIn(samplingRequests(s.root)...)
	}
	return s.prompts[value]
}
