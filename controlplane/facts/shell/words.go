package shell

import (
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"
)

// A word is one argument with its quotes removed.
type word struct {
	text    string
	dynamic bool // text is a guess, or still holds an expansion
	glob    bool
	splits  bool // holds an unquoted variable whose value is known
}

func plainWords(texts []string) []word {
	words := make([]word, len(texts))
	for i, text := range texts {
		words[i].text = text
	}
	return words
}

func texts(words []word) []string {
	all := make([]string, len(words))
	for i, w := range words {
		all[i] = w.text
	}
	return all
}

func joined(words []word) string { return strings.Join(texts(words), " ") }

// quoted keeps the words apart, so that "git status" as one word is not git status.
func quoted(words []word) []string {
	all := texts(words)
	for i, text := range all {
		if !words[i].dynamic && (text == "" || strings.ContainsAny(text, " \t\r\n'\"\\;|&<>()$`")) {
			all[i] = "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
		}
	}
	return all
}

func (r *reader) expand(written []*syntax.Word) []word {
	var words []word
	for _, original := range written {
		braced := *original // SplitBraces leaves parts that Walk does not know
		if !r.splitBraces(&braced) {
			words = r.appendFields(words, original)
			continue
		}
		for alternative, err := range expand.BracesSeq(nil, &braced) {
			if err != nil {
				words = append(words, word{text: r.written(original), dynamic: true})
			}
			if err != nil || r.err != nil {
				break
			}
			words = r.appendFields(words, alternative)
		}
	}
	return words
}

func (r *reader) splitBraces(w *syntax.Word) bool {
	const maxBraces = 64 // expanding takes quadratic time in them
	braces := 0
	for _, part := range w.Parts {
		if literal, ok := part.(*syntax.Lit); ok {
			braces += strings.Count(literal.Value, "{")
		}
	}
	if braces > maxBraces {
		r.err = ErrTooComplex
	}
	return braces > 0 && r.err == nil && syntax.SplitBraces(w)
}

func (r *reader) appendFields(words []word, written *syntax.Word) []word {
	w := r.flatten(written)
	if !w.splits {
		return append(words, w)
	}
	for field := range strings.FieldsSeq(w.text) {
		r.spend(1, 0)
		words = append(words, word{text: field, dynamic: true, glob: strings.ContainsAny(field, "*?[")})
	}
	return words
}

func (r *reader) flatten(written *syntax.Word) word {
	var w word
	var text strings.Builder
	r.writeParts(&w, &text, written.Parts, false)
	w.text = text.String()
	r.spend(1, len(w.text))
	return w
}

func (r *reader) writeParts(w *word, text *strings.Builder, parts []syntax.WordPart, inQuotes bool) {
	for _, part := range parts {
		if text.Len() > maxText {
			r.err = ErrTooComplex
		}
		if r.err != nil {
			return
		}
		switch part := part.(type) {
		case *syntax.Lit:
			w.glob = w.glob || !inQuotes && part.Value != "[" && strings.ContainsAny(part.Value, "*?[")
			writeUnescaped(text, part.Value, inQuotes)
		case *syntax.SglQuoted:
			value := part.Value
			if part.Dollar {
				value, _, _ = expand.Format(nil, value, nil)
				value, _, _ = strings.Cut(value, "\x00")
				w.dynamic = true // shells differ on these escapes
			}
			text.WriteString(strings.ToValidUTF8(value, "\uFFFD"))
		case *syntax.DblQuoted:
			r.writeParts(w, text, part.Parts, true)
		default:
			value, known := r.guess(part)
			w.dynamic, w.splits = true, w.splits || known && !inQuotes
			text.WriteString(value)
		}
	}
}

// guess returns the likely value of an expansion, or else its own text.
func (r *reader) guess(part syntax.WordPart) (value string, known bool) {
	if variable, ok := part.(*syntax.ParamExp); ok && variable.Param != nil {
		if value, known = r.variables[variable.Param.Value]; known {
			return value, true
		}
	}
	value = r.written(part)
	if value == "$(pwd)" || value == "`pwd`" {
		return ".", true
	}
	return value, false
}

func writeUnescaped(text *strings.Builder, literal string, inQuotes bool) {
	for i := 0; i < len(literal); i++ {
		if literal[i] == '\\' && i+1 < len(literal) && (!inQuotes || strings.IndexByte("$`\"\\", literal[i+1]) >= 0) {
			i++
		}
		text.WriteByte(literal[i])
	}
}
