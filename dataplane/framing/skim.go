package framing

import (
	"bytes"
	"strings"

	"github.com/agentgate-mcp/agentgate/internal/jsontree"
)

const (
	// MaxIDBytes is the longest JSON text of an id, or of a method's name.
	MaxIDBytes = 1024
	// MaxOutlines is how many members of one unreadable batch are outlined.
	MaxOutlines = 10_000
)

// Outline is what can be told of a message that cannot be parsed: enough to
// give whoever waits for it an error.
type Outline struct {
	// ID is the JSON of its id, or nil if it has none that can be echoed.
	ID        []byte
	HasID     bool
	Method    string
	HasMethod bool
	// HasAnswer reports a result or an error member.
	HasAnswer bool
}

// Skim outlines a message, or each member of a batch, however broken or deep.
// Text that does not start like one has no outline.
func Skim(text []byte) []Outline {
	var s skimmer
	s.skim(text)
	return s.finish()
}

// A skimmer follows strings and brackets only, in bounded memory.
type skimmer struct {
	outlines []Outline
	current  Outline
	exactID  bool // current.ID is that of "id" itself, not of a variant such as "ID"

	depth        int
	messageDepth int // 1, or 2 in a batch; 0 before the first bracket
	ended        bool
	inString     bool
	escaped      bool

	name  string // the member whose value is being read
	token []byte // the name or value being read, at messageDepth
}

func (s *skimmer) Write(text []byte) (int, error) {
	s.skim(text)
	return len(text), nil
}

func (s *skimmer) skim(text []byte) {
	for _, c := range text {
		switch {
		case s.ended:
			return
		case s.inString:
			s.inString = s.escaped || c != '"'
			s.escaped = !s.escaped && c == '\\'
			s.keep(c)
		case c <= ' ':
		case s.messageDepth == 0:
			s.begin(c)
		default:
			s.structure(c)
		}
	}
}

func (s *skimmer) begin(c byte) {
	switch c {
	case '{':
		s.depth, s.messageDepth = 1, 1
	case '[':
		s.depth, s.messageDepth = 1, 2
	default:
		s.ended = bytes.IndexByte(byteOrderMark, c) < 0
	}
}

func (s *skimmer) structure(c byte) {
	inMessage := s.depth == s.messageDepth
	switch {
	case c == '{' || c == '[':
		s.depth++
	case c == '}' || c == ']':
		if inMessage {
			s.endMessage()
		}
		s.depth--
		s.ended = s.depth == 0 || len(s.outlines) == MaxOutlines
	case c == ':' && inMessage:
		s.name, s.token = s.tokenValue().Text(), s.token[:0]
	case c == ',' && inMessage:
		s.endMember()
	default:
		s.inString = c == '"'
		s.keep(c)
	}
}

func (s *skimmer) keep(c byte) {
	if s.depth == s.messageDepth && len(s.token) <= MaxIDBytes {
		s.token = append(s.token, c)
	}
}

func (s *skimmer) tokenValue() jsontree.Value {
	if len(s.token) > MaxIDBytes {
		return jsontree.Value{}
	}
	value, _ := jsontree.Parse(s.token, 1) // absent if it is broken
	return value
}

func (s *skimmer) endMember() {
	switch strings.ToUpper(s.name) {
	case "ID":
		id := s.tokenValue()
		s.current.HasID = true
		if kind := id.Kind(); !s.exactID && (kind == jsontree.String || kind == jsontree.Number) {
			s.current.ID, s.exactID = bytes.Clone(id.Raw()), s.name == "id"
		}
	case "METHOD":
		if !s.current.HasMethod {
			s.current.Method, s.current.HasMethod = s.tokenValue().Text(), true
		}
	case "RESULT", "ERROR":
		s.current.HasAnswer = true
	}
	s.name, s.token = "", s.token[:0]
}

func (s *skimmer) endMessage() {
	s.endMember()
	if s.current.ID != nil || s.current.HasMethod || s.current.HasAnswer {
		s.outlines = append(s.outlines, s.current)
	}
	s.current, s.exactID = Outline{}, false
}

func (s *skimmer) finish() []Outline {
	s.endMessage()
	return s.outlines
}
