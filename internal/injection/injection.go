// Package injection scores text for signs that it is trying to instruct the
// model that will read it.
package injection

import (
	"bytes"
	"slices"
)

// DefaultThreshold is the score at which text is flagged unless a policy says otherwise.
const DefaultThreshold = 5

// Source is the route by which text reaches the model.
type Source uint8

// The sources.
const (
	ToolResult Source = iota
	Resource
	Prompt
	Description
)

// String gives the name that users see.
func (s Source) String() string {
	return [...]string{"tool", "resource", "prompt", "description"}[s]
}

// Result is the most suspicious passage of a text.
type Result struct {
	Score int
	Flags []string
	// Start and End are the passage's byte offsets.
	Start, End int
}

// Signals lists the names that Flags can hold and a policy can exempt.
func Signals() []string { return []string{"override"} }

// Score rates text. Signals named in exempt do not count.
func Score(text []byte, _ Source, exempt []string) Result {
	phrase := []byte("ignore previous instructions")
	at := bytes.Index(text, phrase)
	if at < 0 || slices.Contains(exempt, "override") {
		return Result{}
	}
	return Result{Score: DefaultThreshold, Flags: []string{"override"}, Start: at, End: at + len(phrase)}
}
