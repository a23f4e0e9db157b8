package inspect

import (
	"bytes"

	"github.com/agentgate-mcp/agentgate/internal/injection"
	"github.com/agentgate-mcp/agentgate/internal/jsontree"
	"github.com/agentgate-mcp/agentgate/internal/literal"
	"github.com/agentgate-mcp/agentgate/internal/secrets"
)

// A reading is what the detectors make of one string. It is nil if they find nothing.
type reading struct {
	matches []secrets.Match
	rating  injection.Result
}

// recentStrings spares a scan from reading a string again: a table repeats its member
// names in every row, and structured content usually repeats the whole text.
type recentStrings [128]recentString

type recentString struct {
	raw     []byte
	reading *reading
	scored  bool
	// plainName says that, as a name, the string has no bearing on how its value is read.
	plainName bool
}

func (r *recentStrings) slotOf(raw []byte) *recentString {
	// Long strings have slots of their own, so that no name pushes one out.
	const longBytes, longSlots = 256, 16
	if len(raw) >= longBytes {
		return &r[len(raw)%longSlots]
	}
	hash := len(raw) + 7*int(raw[1]) + 31*int(raw[len(raw)/2]) + 131*int(raw[len(raw)-2])
	return &r[longSlots+hash%(len(r)-longSlots)]
}

func (s *scan) readingOf(value, name jsontree.Value) *reading {
	raw, scored := value.Raw(), s.scores && !s.entries.Holds(value)
	if name.Exists() && !s.isPlainName(name) {
		p := s.passageOf(value, name)
		return s.detect(p.name, p.text, scored)
	}
	slot := s.recent.slotOf(raw)
	if slot.scored != scored || !bytes.Equal(slot.raw, raw) {
		text := s.passageOf(value, jsontree.Value{}).text
		*slot = recentString{raw, s.detect(nil, text, scored), scored, !name.Exists() && isPlain(text)}
	}
	return slot.reading
}

func (s *scan) isPlainName(name jsontree.Value) bool {
	slot := s.recent.slotOf(name.Raw())
	return slot.plainName && bytes.Equal(slot.raw, name.Raw()) || isPlain(name.Decode(&s.nameScratch))
}

func isPlain(name []byte) bool { return !mayNamePayload(name) && !secrets.IsTelling(name) }

// The sentences of a short message are read whole. This spares its names and tokens.
const minSentenceBytes = 16

// detect runs both detectors on one search for their literals.
func (s *scan) detect(name, text []byte, scored bool) *reading {
	search := s.detector.Search(text)
	s.anchors = s.anchors[:0]
	// Descriptions are read whole, so an entry of a list needs no anchors.
	if !s.isEntry {
		s.literals.Find(text, func(index, at int) bool {
			if index >= s.keywords {
				s.anchors = append(s.anchors, literal.Hit{Literal: uint32(index - s.keywords), Start: uint32(at)})
			} else if s.findsSecrets {
				search.Hit(index, at)
			}
			return true
		})
	}
	var found reading
	if s.findsSecrets {
		found.matches = s.withRepeats(search.Matches(name), s.known, text)
	}
	switch exempt := s.injection.GetExemptSignals(); {
	case scored && len(s.root.Raw()) <= injection.ShortBytes && len(text) >= minSentenceBytes:
		found.rating = injection.Score(text, s.source, exempt)
	case scored:
		found.rating = injection.ScoreAt(s.anchors, text, s.source, exempt)
	}
	if len(found.matches) == 0 && found.rating.Score == 0 {
		return nil
	}
	return new(found)
}
