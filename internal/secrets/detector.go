// Package secrets finds credentials in text and in JSON, and masks them.
//
// One pass looks for keywords. Each hit goes to a cheap hand-written check, and
// only what survives that meets a regular expression, anchored at the hit.
package secrets

import (
	"cmp"
	"fmt"
	"slices"
	"sync"

	"github.com/agentgate-mcp/agentgate/internal/literal"
	pb "github.com/agentgate-mcp/agentgate/proto/agentgate/v1"
)

// Rules that are written as code, because no pattern is both precise and fast.
const (
	RulePassword      = "password"
	RuleAPIKey        = "generic-api-key"
	RuleAWSSecret     = "aws-secret-access-key"
	RuleBearer        = "bearer-token"
	RuleBasicAuth     = "basic-auth"
	RuleCookie        = "cookie"
	RuleURLPassword   = "connection-string-password"
	RulePrivateKey    = "private-key"
	ruleURLCredential = "url-credential"
)

// Match is one secret in a text.
type Match struct {
	Start, End int
	Rule       string
	// Strong says that the value is unmistakable without its context: it has a
	// provider's format or high entropy.
	Strong bool
	// byContext says that only its surroundings gave it away, so that a format
	// which matches the same text names it better.
	byContext bool
}

// Detector finds secrets. It is safe for concurrent use.
type Detector struct {
	keywords func() *literal.Set
	triggers []trigger // one for each keyword
	named    []*format
	custom   []custom

	exemptRules, exemptValues []string
}

// A trigger says which check a keyword starts.
type trigger struct {
	keyword string
	check   check
	format  *format
	custom  int
}

type check uint8

const (
	checkFormat check = iota
	checkCustom
	checkAssignment
	checkBearer
	checkURL
	checkDSN
	checkCommand
	checkKeyStart
	checkKeyEnd
	checkPuTTY
	checkDataURI
)

var codedKeywords = [...][]string{
	checkAssignment: {"pass", "pwd", "secret", "token", "key", "auth", "credential", "cookie"},
	checkBearer:     {"bearer"},
	checkURL:        {"://", `:\/\/`},
	checkDSN:        {"@tcp("},
	checkCommand:    {"curl ", "mysql", "sshpass "},
	checkKeyStart:   {"begin "},
	checkKeyEnd:     {"-end "},
	checkPuTTY:      {"private-lines: "},
	checkDataURI:    {";base64,"},
}

// New builds a Detector. It fails only for a bad pattern in the policy, which may be nil.
func New(builtIn []*pb.SecretRule, policy *pb.SecretPolicy) (*Detector, error) {
	d := &Detector{
		triggers:     make([]trigger, 0, len(builtIn)+32),
		exemptRules:  policy.GetExemptRules(),
		exemptValues: policy.GetExemptValues(),
	}
	for index, keywords := range codedKeywords {
		d.on(keywords, trigger{check: check(index)})
	}
	formats := make([]format, len(builtIn))
	for i, rule := range builtIn {
		formats[i].SecretRule = rule
		if rule.GetNamed() {
			d.named = append(d.named, &formats[i])
		} else {
			d.on(rule.GetKeywords(), trigger{check: checkFormat, format: &formats[i]})
		}
	}
	for i, rule := range policy.GetPatterns() {
		compiled, err := compileCustom(rule)
		if err != nil {
			return nil, fmt.Errorf("secret pattern %q: %w", rule.GetId(), err)
		}
		d.custom = append(d.custom, compiled)
		d.on(compiled.keywords, trigger{check: checkCustom, custom: i})
	}
	d.keywords = sync.OnceValue(func() *literal.Set { return literal.New(d.Keywords()) })
	return d, nil
}

// Keywords lists the literals at which the detector looks closer.
func (d *Detector) Keywords() []string {
	keywords := make([]string, len(d.triggers))
	for i := range d.triggers {
		keywords[i] = d.triggers[i].keyword
	}
	return keywords
}

func (d *Detector) on(keywords []string, t trigger) {
	for _, t.keyword = range keywords {
		d.triggers = append(d.triggers, t)
	}
}

// Find returns the secrets in text, in order and without overlaps.
func (d *Detector) Find(text []byte) []Match { return d.FindNamed(nil, text) }

// FindNamed is Find for a text that is the value of a name, such as a JSON
// member, so that all of it may be a secret.
func (d *Detector) FindNamed(name, text []byte) []Match {
	s := d.Search(text)
	d.keywords().Find(text, func(keyword, at int) bool {
		s.Hit(keyword, at)
		return true
	})
	return s.Matches(name)
}

// Search is FindNamed in steps, for a caller that looks for Keywords along with literals of its own.
type Search struct{ state search }

// Search starts on a text.
func (d *Detector) Search(text []byte) Search { return Search{search{Detector: d, text: text}} }

// Hit takes each occurrence of a keyword, in the order of literal.Set.Find.
func (steps *Search) Hit(keyword, at int) {
	if s := &steps.state; at >= s.skipTo {
		s.dispatch(&s.triggers[keyword], at)
	}
}

// Matches ends the search. The text is the value of name, which may be empty.
func (steps *Search) Matches(name []byte) []Match {
	s := &steps.state
	s.customPatterns()
	s.wideText()
	if len(name) > 0 {
		s.wholeValue(name)
	}
	if s.matches == nil {
		return nil
	}
	return slices.DeleteFunc(Merge(s.matches), func(m Match) bool { return s.Exempts(m.Rule, s.text[m.Start:m.End]) })
}

// Exempts reports whether the policy exempts this rule or this value.
func (d *Detector) Exempts(rule string, value []byte) bool {
	return slices.Contains(d.exemptRules, rule) ||
		slices.ContainsFunc(d.exemptValues, func(exempt string) bool { return exempt == string(value) })
}

// Merge sorts matches, in place, and joins those that overlap. The longer one names the result.
func Merge(matches []Match) []Match {
	slices.SortStableFunc(matches, func(a, b Match) int { return cmp.Compare(a.Start, b.Start) })
	merged := matches[:0]
	for _, m := range matches {
		if len(merged) == 0 || m.Start >= merged[len(merged)-1].End {
			merged = append(merged, m)
			continue
		}
		last := &merged[len(merged)-1]
		if longer := (m.End - m.Start) - (last.End - last.Start); longer > 0 || longer == 0 && last.byContext && !m.byContext {
			last.Rule, last.byContext = m.Rule, m.byContext
		}
		last.End, last.Strong = max(last.End, m.End), last.Strong || m.Strong
	}
	return merged
}

// MaxNearMisses is how many candidates may fail within one unbroken stretch of
// text before the rest of that stretch is passed over. It keeps the time linear.
const MaxNearMisses = 8

// A search is the state of one Find.
type search struct {
	*Detector
	text    []byte
	matches []Match
	// Keywords before skipTo lie in a private key or in binary data.
	skipTo int
	// The end of the last run of token characters that was measured.
	runEnd int
	// The last place where a format was tried, and the end of the last one found.
	candidate candidate
	tokenEnd  int
	// The end of the last command line that was searched for a password.
	commandEnd int
	// The end of the last list of cookies.
	cookiesEnd int
	// Formats and values are rationed apart, so that neither starves the other.
	formats, values ration
	valueEnd        int
	customHit       []bool
}

// A ration counts the checks that read up to end and found nothing.
type ration struct{ end, misses int }

func (r *ration) spent(at int) bool { return at < r.end && r.misses >= MaxNearMisses }

func (r *ration) miss(at, end int) {
	if at >= r.end {
		*r = ration{end: end}
	}
	r.misses++
}

func (s *search) dispatch(t *trigger, at int) {
	end := at + len(t.keyword)
	switch t.check {
	case checkFormat:
		s.format(t, at)
	case checkCustom:
		s.noteCustom(t.custom)
	case checkAssignment:
		s.assignment(at, end)
	case checkBearer:
		s.bearer(at, end)
	case checkURL:
		s.urlPassword(end)
	case checkDSN:
		s.dsnPassword(at)
	case checkCommand:
		s.commandPassword(t.keyword, at)
	case checkKeyStart:
		s.privateKey(at)
	case checkKeyEnd:
		s.privateKeyTail(at)
	case checkPuTTY:
		s.puttyKey(end)
	case checkDataURI:
		s.dataURI(at, end)
	}
}

// at returns the byte at i, and a line end outside the text.
func (s *search) at(i int) byte {
	if uint(i) >= uint(len(s.text)) {
		return '\n'
	}
	return s.text[i]
}

// skip returns where the run of this class that starts at i ends, reading at most limit bytes.
func (s *search) skip(i int, class charClass, limit int) int {
	if i >= len(s.text) {
		return i
	}
	return i + runLength(s.text[i:min(i+limit, len(s.text))], class)
}

// skipBack is skip for the run that ends at i.
func (s *search) skipBack(i int, class charClass, limit int) int {
	for floor := max(i-limit, 0); i > floor && class.has(s.text[i-1]); {
		i--
	}
	return i
}

func (s *search) hasPrefix(i int, prefix string) bool {
	return i >= 0 && i <= len(s.text) && literal.HasPrefix(s.text[i:], prefix)
}

// addByContext records a value that its surroundings gave away.
func (s *search) addByContext(start, end int, rule string) {
	s.matches = append(s.matches, Match{Start: start, End: end, Rule: rule, Strong: isStrong(s.text[start:end]), byContext: true})
}
