package inspect

import (
	"cmp"
	"slices"
	"sync"

	"github.com/agentgate-mcp/agentgate/dataplane/classifier"
	"github.com/agentgate-mcp/agentgate/internal/injection"
	"github.com/agentgate-mcp/agentgate/internal/jsontree"
	"github.com/agentgate-mcp/agentgate/internal/literal"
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
	given    *secrets.Known

	// known is what the vault held when the reading began.
	known  *secrets.Known
	recent recentStrings

	// The strings in which something was found, in no order.
	spots []spot
	// What the classifier said, or why it did not.
	opinion classifier.Opinion
	failure error

	nameScratch, scratch []byte
	// decoded is the string whose text, lastText, is in scratch.
	decoded  jsontree.Value
	lastText []byte
	anchors  []literal.Hit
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
	*s = scan{nameScratch: s.nameScratch, scratch: s.scratch, anchors: s.anchors}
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
	if value != s.decoded {
		s.decoded, s.lastText = value, value.Decode(&s.scratch)
	}
	p.text = s.lastText
	return p
}

// read finds the message's spots.
func (s *scan) read() {
	s.known = s.inspector.vault.Strong()
	var fresh []secrets.Value
	secrets.Walk(s.root, func(value, name jsontree.Value) {
		if value.Kind() == jsontree.Number {
			s.readNumber(value, name)
			return
		}
		result := s.readingOf(value, name)
		if result == nil {
			return
		}
		p := s.passageOf(value, name)
		found := spot{value: value, name: name, inBlob: p.inBlob, secrets: s.secretsOf(p, result.matches), rating: result.rating}
		for _, secret := range found.secrets {
			if secret.Strong && !s.known.Has(secret.Text) {
				fresh = append(fresh, secret.Value)
			}
		}
		if s.weigh(p, &found); len(found.secrets) > 0 || found.suspect {
			s.spots = append(s.spots, found)
		}
	})
	if len(fresh) > 0 {
		s.readRepeats(secrets.NewKnown(fresh))
	}
}

// readNumber finds a password that is sent as a number.
func (s *scan) readNumber(value, name jsontree.Value) {
	if !s.findsSecrets || !name.Exists() || s.isPlainName(name) {
		return
	}
	p := passage{value: value, text: value.Raw()}
	if matches := s.detector.FindNamed(name.Decode(&s.nameScratch), p.text); len(matches) == 1 && matches[0].Rule == secrets.RulePassword {
		s.spots = append(s.spots, spot{value: value, name: name, secrets: s.secretsOf(p, matches)})
	}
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

// weigh decides whether a passage's score makes it suspect.
func (s *scan) weigh(p passage, found *spot) {
	source := s.source
	if found.rating.Score > 0 && source != injection.Prompt && !s.isEntry && s.isInSamplingRequest(p.value) {
		source = injection.Prompt
		found.rating = injection.Score(p.text, source, s.injection.GetExemptSignals())
	}
	found.suspect = found.rating.Score > 0 && found.rating.Score >= s.threshold(source)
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
