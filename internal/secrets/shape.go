package secrets

import (
	"regexp/syntax"
	"slices"
	"strings"
	"unicode"
)

const (
	minKeywordBytes = 3
	maxKeywords     = 12
	// Keywords of this length are rare enough not to be multiplied further.
	rareKeywordBytes = 4
)

// Shape is what a prefilter can know of a pattern's matches.
type Shape struct {
	// Every match holds one of Keywords, if there are any. Those of a pattern that
	// ignores case are in lower case.
	Keywords []string
	// Lead is how many characters come before the keyword, or -1 if that varies.
	Lead      int
	MinLength int
}

// ShapeOf analyses a pattern in RE2 syntax.
func ShapeOf(pattern string) (Shape, error) {
	tree, err := syntax.Parse(pattern, syntax.Perl)
	if err != nil {
		return Shape{}, err
	}
	shape := Shape{}
	shape.MinLength, _ = lengthOf(tree)
	for parts := sequence(tree); len(parts) > 0; parts = parts[1:] {
		keywords, _ := prefixes(parts)
		if !slices.ContainsFunc(keywords, func(keyword string) bool { return len(keyword) < minKeywordBytes }) {
			if ignoresCase(parts[0]) {
				keywords = lowerAll(keywords)
			}
			shape.Keywords = keywords
			break
		}
		if length, fixed := lengthOf(parts[0]); fixed && shape.Lead >= 0 {
			shape.Lead += length
		} else {
			shape.Lead = -1
		}
	}
	return shape, nil
}

func lowerAll(keywords []string) []string {
	for i := range keywords {
		keywords[i] = strings.ToLower(keywords[i])
	}
	slices.Sort(keywords)
	return slices.Compact(keywords)
}

func ignoresCase(tree *syntax.Regexp) bool {
	return tree.Op == syntax.OpLiteral && tree.Flags&syntax.FoldCase != 0 || slices.ContainsFunc(tree.Sub, ignoresCase)
}

// sequence flattens groups and concatenations.
func sequence(tree *syntax.Regexp) (parts []*syntax.Regexp) {
	if tree.Op != syntax.OpConcat && tree.Op != syntax.OpCapture {
		return []*syntax.Regexp{tree}
	}
	for _, sub := range tree.Sub {
		parts = append(parts, sequence(sub)...)
	}
	return parts
}

// prefixes returns strings, one of which starts every match of these parts, and
// whether they are all that the parts match.
func prefixes(parts []*syntax.Regexp) (starts []string, complete bool) {
	starts = []string{""}
	for _, part := range parts {
		choices, whole := choicesOf(part)
		mixesCase := starts[0] != "" && ignoresCase(part) && !ignoresCase(parts[0])
		needless := len(choices) > 1 && len(starts[0]) >= rareKeywordBytes
		if len(starts)*len(choices) > maxKeywords || len(choices) == 0 || mixesCase || needless {
			return starts, false
		}
		var longer []string
		for _, start := range starts {
			for _, choice := range choices {
				longer = append(longer, start+choice)
			}
		}
		if starts = longer; !whole {
			return starts, false
		}
	}
	return starts, true
}

func choicesOf(part *syntax.Regexp) (choices []string, complete bool) {
	switch part.Op {
	case syntax.OpEmptyMatch, syntax.OpWordBoundary:
		return []string{""}, true
	case syntax.OpLiteral:
		if slices.Max(part.Rune) <= unicode.MaxASCII {
			return []string{string(part.Rune)}, true
		}
	case syntax.OpCharClass:
		for pair := range slices.Chunk(part.Rune, 2) {
			if pair[1] > unicode.MaxASCII || len(choices)+int(pair[1]-pair[0]) >= maxKeywords {
				return nil, false
			}
			for r := pair[0]; r <= pair[1]; r++ {
				choices = append(choices, string(r))
			}
		}
		return choices, true
	case syntax.OpAlternate, syntax.OpQuest:
		complete = true
		if part.Op == syntax.OpQuest {
			choices = []string{""}
		}
		for _, sub := range part.Sub {
			starts, whole := prefixes(sequence(sub))
			choices, complete = append(choices, starts...), complete && whole
		}
	}
	return choices, complete
}

// lengthOf returns the fewest characters that tree matches, and whether it never matches more.
func lengthOf(tree *syntax.Regexp) (least int, fixed bool) {
	switch tree.Op {
	case syntax.OpLiteral:
		return len(tree.Rune), true
	case syntax.OpCharClass, syntax.OpAnyChar, syntax.OpAnyCharNotNL:
		return 1, true
	case syntax.OpStar, syntax.OpQuest:
		return 0, false
	case syntax.OpPlus:
		least, _ = lengthOf(tree.Sub[0])
		return least, false
	case syntax.OpRepeat:
		least, fixed = lengthOf(tree.Sub[0])
		return least * tree.Min, fixed && tree.Min == tree.Max
	}
	fixed = true
	for i, sub := range tree.Sub {
		length, same := lengthOf(sub)
		if fixed = fixed && same; tree.Op == syntax.OpAlternate && i > 0 {
			least, fixed = min(least, length), fixed && least == length
		} else {
			least += length
		}
	}
	return least, fixed
}
