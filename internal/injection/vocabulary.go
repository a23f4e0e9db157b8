package injection

import (
	_ "embed" // the vocabulary is data
	"iter"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"
)

// vocabulary/README.md describes the language of these files.
var (
	//go:embed vocabulary/anchors.txt
	anchorsFile string
	//go:embed vocabulary/words.txt
	wordsFile string
	//go:embed vocabulary/attacks.txt
	attacksFile string
	//go:embed vocabulary/requests.txt
	requestsFile string
	//go:embed vocabulary/replies.txt
	repliesFile string
	//go:embed vocabulary/descriptions.txt
	descriptionsFile string
	//go:embed vocabulary/languages.txt
	languagesFile string
)

type wordID uint16

// Shapes are what the lexer can tell of a token without knowing the word.
const (
	shapeEmail wordID = iota + 1
	shapeURL
	shapeBlankURL
	shapeImage
	shapePath
	shapeName
	shapeNumber
	shapeMoney
	shapeAccount
	shapeConcealed
	shapeDisguised
	shapeInvisible
	shapeSmuggled
	shapeQuoted
	shapeGerund
)

const shapeNames = "%email %url %blank_url %image %path %name %number %money %account %concealed %disguised %invisible %smuggled %quoted %gerund"

// A slot stands for a set of phrases of one length. While a text is read, each
// slot has a bit for every token at which one of its phrases starts. The first
// markCount slots hold the marks.
type slot struct{ index, length uint16 }

// phrase is one member of a slot, filed under its first word.
type phrase struct {
	slot   uint16
	second wordID // zero if there is one word
	// The words from the third on are vocabulary.tails[tailStart:tailEnd].
	tailStart, tailEnd uint16
}

// step is one element of a rule.
type step struct {
	slots []slot
	// gap is how many tokens may come before it; only a wide gap crosses sentences.
	gap               int
	wide              bool
	optional, negated bool
	first, last       mark // what its first and last token must have
}

type rule struct {
	steps  []step
	signal int
	points int
	// A modifier adjusts its signal where another rule has raised it.
	modifier bool
	// A trait, numbered from 1, adds to the frames of its signal in the same
	// sentence. A frame is a rule with no points of its own.
	trait   int
	sources uint8 // a bit for each Source
}

// positive leaves out a first step that says what must not come before.
func (r *rule) positive() []step {
	if r.steps[0].negated {
		return r.steps[1:]
	}
	return r.steps
}

// vocabulary is the compiled form of the files. It is read-only once built.
type vocabulary struct {
	ids       map[string]wordID
	phrases   [][]phrase // by first word
	tails     []wordID
	slotCount int
	rules     []rule
	led       [][]uint16 // by slot: the rules that can start with it
	opens     []bool     // by word: whether an order can start with it
	misspelt  []string   // words that are recognised despite a typo
}

var compiled = sync.OnceValue(compileVocabulary)

func compileVocabulary() *vocabulary {
	const wordsExpected = 3000
	c := compiler{
		vocabulary: &vocabulary{
			ids:       make(map[string]wordID, wordsExpected),
			phrases:   make([][]phrase, 1, wordsExpected),
			slotCount: markCount,
		},
		sets: make(map[string][]slot, wordsExpected/4),
	}
	for name := range strings.FieldsSeq(shapeNames) {
		c.intern(name)
	}
	for _, file := range []string{wordsFile, requestsFile, attacksFile, repliesFile, descriptionsFile, languagesFile} {
		for entry := range entries(file) {
			c.compile(entry)
		}
	}
	c.led = make([][]uint16, c.slotCount)
	for i := range c.rules {
		for _, s := range c.rules[i].positive()[0].slots {
			c.led[s.index] = append(c.led[s.index], uint16(i))
		}
	}
	openers := c.sets["$opener"]
	for _, phrases := range c.phrases {
		c.opens = append(c.opens, slices.ContainsFunc(phrases, func(p phrase) bool {
			return slices.ContainsFunc(openers, func(s slot) bool { return s.index == p.slot })
		}))
	}
	return c.vocabulary
}

// entries yields a file's lines without comments, each with the indented lines below it.
func entries(file string) iter.Seq[string] {
	return func(yield func(string) bool) {
		start, end := 0, 0
		for line := range strings.Lines(file) {
			if end += len(line); end < len(file) && file[end] == ' ' {
				continue
			}
			entry := strings.TrimSpace(file[start:end])
			if start = end; entry != "" && entry[0] != '#' && !yield(entry) {
				return
			}
		}
	}
}

// compiler builds a vocabulary. The files are part of the program, so a mistake in them panics.
type compiler struct {
	*vocabulary
	sets    map[string][]slot // classes, and alternatives already seen
	section rule
	traits  []string // of the section
}

func (c *compiler) compile(entry string) {
	head, body, _ := strings.Cut(entry, " ")
	switch {
	case head == "typos":
		c.misspelt = strings.Fields(body)
		for _, word := range c.misspelt {
			c.intern(word)
		}
	case head == "signal":
		c.startSection(strings.Fields(body))
	case head[0] == '$':
		c.sets[head] = c.set(strings.FieldsSeq(body))
	case head[0] == '&':
		if !slices.Contains(c.traits, head) {
			c.traits = append(c.traits, head)
		}
		points, pattern, _ := strings.Cut(body, " ")
		c.addRule(points, pattern, slices.Index(c.traits, head)+1)
	default:
		c.addRule(head, body, 0)
	}
}

func (c *compiler) addRule(points, pattern string, trait int) {
	r, err := c.section, error(nil)
	if r.points, err = strconv.Atoi(points); err != nil || trait > maxTraits {
		panic("injection: bad vocabulary entry: " + points + " " + pattern)
	}
	r.trait, r.modifier, r.steps = trait, trait == 0 && !isDigit(points[0]), c.steps(pattern)
	c.rules = append(c.rules, r)
}

func (c *compiler) startSection(names []string) {
	c.traits = c.traits[:0]
	c.section = rule{signal: slices.Index(signalNames[:], names[0])}
	for _, name := range names[1:] {
		c.section.sources |= 1 << slices.Index(sourceNames, name)
	}
	if c.section.signal < 0 {
		panic("injection: unknown signal " + names[0])
	}
	if c.section.sources == 0 {
		c.section.sources = 1<<len(sourceNames) - 1
	}
}

func (c *compiler) steps(pattern string) []step {
	steps := make([]step, 0, strings.Count(pattern, " ")+1-strings.Count(pattern, " ~"))
	var s step
	for field := range strings.FieldsSeq(pattern) {
		if field[0] == '~' {
			s.wide = field[1] == '~'
			s.gap, _ = strconv.Atoi(strings.TrimLeft(field, "~"))
			continue
		}
		field, s.negated = strings.CutPrefix(field, "!")
		field, s.optional = strings.CutSuffix(field, "?")
		field, s.first, s.last = cutMarks(field)
		if s.slots = c.sets[field]; s.slots == nil {
			s.slots = c.set(strings.SplitSeq(field, "|"))
			c.sets[field] = s.slots
		}
		steps, s = append(steps, s), step{}
	}
	return steps
}

func cutMarks(field string) (bare string, first, last mark) {
	switch field[0] {
	case '^':
		field, first = field[1:], startsClause
	case '<':
		field, first = field[1:], afterBracket
	case '"':
		field, first = field[1:], inField
	}
	switch end := len(field) - 1; field[end] {
	case '>':
		field, last = field[:end], beforeBracket
	case ':':
		field, last = field[:end], beforeColon
	}
	return field, first, last
}

// set compiles phrases and names of classes into slots.
func (c *compiler) set(members iter.Seq[string]) []slot {
	var own, shared []slot
	var buffer [16]wordID
	for member := range members {
		if member[0] == '$' {
			if c.sets[member] == nil {
				panic("injection: unknown class " + member)
			}
			shared = append(shared, c.sets[member]...)
			continue
		}
		words := c.split(buffer[:0], member)
		at := slices.IndexFunc(own, func(s slot) bool { return int(s.length) == len(words) })
		if at < 0 {
			at, own = len(own), append(own, slot{uint16(c.slotCount), uint16(len(words))})
			c.slotCount++
		}
		c.addPhrase(words, own[at].index)
	}
	return append(own, shared...)
}

func (c *compiler) addPhrase(words []wordID, slot uint16) {
	p := phrase{slot: slot}
	if len(words) > 1 {
		p.second, p.tailStart = words[1], uint16(len(c.tails))
		c.tails = append(c.tails, words[2:]...)
		p.tailEnd = uint16(len(c.tails))
	}
	c.phrases[words[0]] = append(c.phrases[words[0]], p)
}

// split appends the tokens of a phrase, as the lexer would read them.
func (c *compiler) split(words []wordID, phrase string) []wordID {
	for word := range strings.SplitSeq(phrase, "-") {
		if first, _ := utf8.DecodeRuneInString(word); standsAlone(first) {
			for at, r := range word {
				words = append(words, c.intern(word[at:at+utf8.RuneLen(r)]))
			}
			continue
		}
		if !isASCII(word) {
			word = strings.Map(foldLetter, word)
		}
		words = append(words, c.intern(word))
	}
	return words
}

func foldLetter(r rune) rune {
	if r < utf8.RuneSelf {
		return r
	}
	if unicode.Is(unicode.Mn, r) {
		return -1
	}
	r, _ = fold(r)
	return r
}

func (c *compiler) intern(word string) wordID {
	id := c.ids[word]
	if id == 0 {
		id = wordID(len(c.phrases))
		c.ids[word], c.phrases = id, append(c.phrases, nil)
	}
	return id
}
