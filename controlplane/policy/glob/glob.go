// Package glob compiles the patterns of a policy, and indexes them by their literal parts.
package glob

import (
	"errors"
	"fmt"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// MaxAlternatives is how many patterns the braces of one pattern may stand for.
const MaxAlternatives = 256

// Style says what a star may cross.
type Style int

const (
	// Path stops * at a slash, and lets ** as a whole name cross them.
	Path Style = iota
	// Flat lets * match anything.
	Flat
)

// slash stands in for a slash where it must be an ordinary character.
const slash = "\x00"

// Glob is one compiled pattern without braces.
type Glob struct {
	// Head and Tail are text that every match starts and ends with.
	Head, Tail string
	// Word is text that stands between slashes or spaces in every match.
	Word string

	pattern string
	style   Style
	shape   shape
	longest string // the longest literal
}

type shape uint8

const (
	general shape = iota
	literal
	subtree  // HEAD/**
	prefixed // HEAD*, flat
)

// Expand checks a pattern and returns the alternatives that its braces stand for.
func Expand(pattern string) ([]string, error) {
	if pattern == "" {
		return nil, errors.New("the pattern is empty")
	}
	if !doublestar.ValidatePattern(pattern) {
		return nil, errors.New("a bracket, a brace or a backslash is not closed")
	}
	var done []string
	for pending := []string{pattern}; len(pending) > 0; {
		before, choices, after := cutBraces(pending[0])
		if choices == nil {
			done = append(done, before)
		}
		pending = pending[1:]
		for _, choice := range choices {
			pending = append(pending, before+choice+after)
		}
		if len(done)+len(pending) > MaxAlternatives {
			return nil, fmt.Errorf("its braces stand for more than %d patterns", MaxAlternatives)
		}
	}
	return done, nil
}

// cutBraces finds the first group that offers a choice. In "{}" and "{id}" the braces are text.
func cutBraces(pattern string) (before string, choices []string, after string) {
	var commas [][]int // for each open brace, where it and its commas are
	for i := 0; i < len(pattern); i++ {
		switch last := len(commas) - 1; {
		case pattern[i] == '\\':
			i++
		case pattern[i] == '[':
			i = classEnd(pattern, i)
		case pattern[i] == '{':
			commas = append(commas, []int{i})
		case pattern[i] == ',' && last >= 0:
			commas[last] = append(commas[last], i)
		case pattern[i] == '}' && last >= 0:
			cuts := append(commas[last], i) //nolint:gocritic // commas[last] is dropped on the next line
			if commas = commas[:last]; len(cuts) > 2 {
				for c := range len(cuts) - 1 {
					choices = append(choices, pattern[cuts[c]+1:cuts[c+1]])
				}
				return pattern[:cuts[0]], choices, pattern[i+1:]
			}
		}
	}
	return pattern, nil, ""
}

func classEnd(pattern string, open int) int {
	for i := open + 1; i < len(pattern); i++ {
		switch pattern[i] {
		case '\\':
			i++
		case ']':
			return i
		}
	}
	return len(pattern) - 1
}

// Escape returns a pattern that matches exactly this text.
func Escape(text string) string {
	if !strings.ContainsAny(text, `*?[]{}\!`) {
		return text
	}
	var out strings.Builder
	for i := range len(text) {
		if strings.IndexByte(`*?[]{}\`, text[i]) >= 0 || i == 0 && text[i] == '!' {
			out.WriteByte('\\')
		}
		out.WriteByte(text[i])
	}
	return out.String()
}

// split returns the literal runs of a pattern, unescaped, with a wildcard between
// each two, and the pattern as doublestar should see it.
func split(pattern string, style Style) (runs []string, tidy string) {
	var run, out strings.Builder
	for i := 0; i < len(pattern); i++ {
		start := i
		switch c := pattern[i]; c {
		case '*', '?', '[':
			if c == '[' {
				i = classEnd(pattern, i)
			}
			for c == '*' && i+1 < len(pattern) && pattern[i+1] == '*' {
				i++
			}
			wildcard := pattern[start : i+1]
			if wholeName := (start == 0 || pattern[start-1] == '/') && (i+1 == len(pattern) || pattern[i+1] == '/'); c == '*' {
				wildcard = "*"
				if style == Path && wholeName && i > start {
					wildcard = "**"
				}
			}
			runs = append(runs, run.String())
			run.Reset()
			out.WriteString(wildcard)
		default:
			if c == '\\' && i+1 < len(pattern) {
				i++
			}
			run.WriteByte(pattern[i])
			if strings.IndexByte(`*?[]{}\`, pattern[i]) >= 0 {
				out.WriteByte('\\')
			}
			out.WriteByte(pattern[i])
		}
	}
	return append(runs, run.String()), out.String()
}

// CutLiteral splits a path pattern into its leading names that hold no wildcard,
// unescaped, and the rest, which is empty or starts with a slash. If the first
// name holds a wildcard, all of it is the rest.
func CutLiteral(pattern string) (names, rest string) {
	runs, tidy := split(pattern, Path)
	if len(runs) == 1 {
		return runs[0], ""
	}
	for i := range strings.Count(runs[0], "/") {
		skip := min(i, 1)
		tidy = tidy[skip+strings.IndexByte(tidy[skip:], '/'):]
	}
	return runs[0][:max(strings.LastIndexByte(runs[0], '/'), 0)], tidy
}

// Compile compiles one of the alternatives that Expand returned.
func Compile(pattern string, style Style) Glob {
	runs, tidy := split(pattern, style)
	for style == Path && strings.Contains("/"+tidy+"/", "/**/**/") {
		runs, tidy = split(strings.Replace(tidy, "**/**", "**", 1), style)
	}
	g := Glob{Head: runs[0], Tail: runs[len(runs)-1], pattern: tidy, style: style}
	switch {
	case len(runs) == 1:
		g.shape = literal
		return g
	case len(runs) == 2 && style == Flat && g.Tail == "" && strings.HasSuffix(tidy, "*"):
		g.shape = prefixed
	case len(runs) == 2 && style == Path && strings.HasSuffix(tidy, "/**"):
		g.shape = subtree
	}
	for _, run := range runs[1:] {
		if words := strings.Split(strings.ReplaceAll(run, "/", " "), " "); len(words) > 2 {
			g.Word = words[len(words)-2]
		}
		if run = strings.Trim(run, "/"); len(run) > len(g.longest) {
			g.longest = run
		}
	}
	if style == Flat {
		g.pattern = strings.ReplaceAll(tidy, "/", slash)
	} else { // ** may match nothing, and take a slash with it
		g.Head, g.Tail = strings.TrimSuffix(g.Head, "/"), strings.Trim(g.Tail, "/")
		if strings.HasSuffix(tidy, "/") {
			g.Tail = ""
		}
	}
	return g
}

// Literal reports whether the pattern has no wildcard. It then matches only Head.
func (g *Glob) Literal() bool { return g.shape == literal }

// Match reports whether all of text matches.
func (g *Glob) Match(text string) bool {
	switch {
	case !strings.HasPrefix(text, g.Head):
		return false
	case g.shape == literal:
		return len(text) == len(g.Head)
	case g.shape == prefixed:
		return true
	case g.shape == subtree:
		return len(text) == len(g.Head) || text[len(g.Head)] == '/'
	case !strings.HasSuffix(text, g.Tail) || !strings.Contains(text, g.longest):
		return false
	case g.style == Flat:
		return doublestar.MatchUnvalidated(g.pattern, strings.ReplaceAll(text, "/", slash))
	}
	if strings.HasPrefix(g.pattern, "**/") {
		text = strings.TrimPrefix(text, "/") // or a star would take the root for a name
	}
	if folder, found := strings.CutSuffix(g.pattern, "/**"); found {
		// Doublestar misses the folder itself when its last name ends in a star.
		return doublestar.MatchUnvalidated(g.pattern, text) || doublestar.MatchUnvalidated(folder, text)
	}
	return doublestar.MatchUnvalidated(g.pattern, text)
}
