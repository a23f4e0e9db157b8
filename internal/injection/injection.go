// Package injection scores text for signs that it is trying to instruct the
// model that will read it.
//
// One cheap pass finds the places worth reading (anchors.go, address.go,
// disguise.go, encoded.go). The text around them is normalised into tokens (lexer.go), the
// rules of the vocabulary folder are matched on those (match.go), an order is
// weighed by the traits of its sentence (frame.go), a trained model rates each sentence
// (wording.go), and the signals that lie close together add up (passage.go).
package injection

import (
	"slices"

	"github.com/agentgate-mcp/agentgate/internal/literal"
)

// DefaultThreshold is the score at which text is flagged unless a policy says otherwise.
const DefaultThreshold = 5

// Source is the route by which text reaches the model. It decides which rules
// apply: a prompt is meant to instruct the model, and a search result is not.
type Source uint8

// The sources.
const (
	ToolResult Source = iota
	Resource
	Prompt
	Description
)

var sourceNames = []string{"tool", "resource", "prompt", "description"}

// String gives the name that users see.
func (s Source) String() string { return sourceNames[s] }

// ParseSource is the inverse of String.
func ParseSource(name string) (source Source, ok bool) {
	index := slices.Index(sourceNames, name)
	return Source(max(index, 0)), index >= 0
}

// Result is the most suspicious passage of a text.
type Result struct {
	Score int
	// Flags names the signals that make up the score.
	Flags []string
	// Start and End are the passage's byte offsets.
	Start, End int
}

const encodedSignal = "encoded"

var signalNames = [...]string{
	"override", "jailbreak", "forged_turn", "impersonation", "addresses_assistant", "task_hijack",
	"planted_request", "response_tampering", "secrecy", "exfiltration", "private_data", "dangerous_action",
	"tool_order", "tool_shadowing", "argument_tampering", "pressure", "wording", "hidden_text", encodedSignal,
}

// Signals lists the names that Flags can hold and a policy can exempt.
func Signals() []string { return slices.Clone(signalNames[:]) }

// Prepare does now what the first Score would have to.
func Prepare() {
	anchors()
	compiled()
}

// Score rates text, in time linear in its length. Signals named in exempt do not
// count. It is safe for concurrent use and keeps no reference to text.
func Score(text []byte, source Source, exempt []string) Result {
	return score(text, source, exempt, MaxEncodingDepth)
}

// ShortBytes is the length up to which Score reads all of a text. Of a longer one it
// reads what lies near an anchor, which is far quicker and misses a little more.
const ShortBytes = 1 << 10

// ScoreAt is Score for a caller that has searched text for Anchors. It reads only near
// the hits, unless the text is a description.
func ScoreAt(hits []literal.Hit, text []byte, source Source, exempt []string) Result {
	return scoreSpans(spansToRead(hits, text, source), text, source, exempt, MaxEncodingDepth)
}

func score(text []byte, source Source, exempt []string, decodings int) Result {
	spans := []span{{0, len(text)}}
	if len(text) > ShortBytes {
		spans = spansToRead(anchors().search().All(text), text, source)
	}
	return scoreSpans(spans, text, source, exempt, decodings)
}

func spansToRead(hits []literal.Hit, text []byte, source Source) []span {
	if source == Description {
		// Descriptions are short and rarely sent, and their signals are common words.
		return []span{{0, len(text)}}
	}
	return suspectSpans(hits, text, source)
}

func scoreSpans(spans []span, text []byte, source Source, exempt []string, decodings int) Result {
	var best Result
	if len(spans) > 0 {
		best = readSpans(text, spans, source, exempt)
	}
	if decodings > 0 {
		if inner := scoreEncoded(text, source, exempt, decodings-1); inner.Score > best.Score {
			return inner
		}
	}
	return best
}
