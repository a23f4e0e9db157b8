package secrets

import (
	"slices"
	"strconv"

	"github.com/agentgate-mcp/agentgate/internal/jsontree"
)

// Scan is what ScanArguments found. The zero Scan found nothing and masks nothing.
type Scan struct {
	detector  *Detector
	arguments jsontree.Value
	finds     []find
	values    *Known
}

type find struct {
	in      jsontree.Value
	matches []Match
}

// ScanArguments finds the secrets in a call's arguments: at any depth, in member
// names too, and through URL, base64 and hex encoding.
func (d *Detector) ScanArguments(arguments jsontree.Value) Scan {
	scan := Scan{detector: d, arguments: arguments}
	var values []Value
	scan.search(func(name, text []byte) []Match {
		matches := d.FindEncoded(name, text)
		for _, m := range matches {
			values = append(values, m.In(text))
		}
		return matches
	})
	if len(values) == 0 {
		return scan
	}
	// A value that its name gave away may be repeated where nothing does.
	scan.values = NewKnown(values)
	first := scan.finds
	scan.search(func(_, text []byte) []Match { return scan.repeats(text) })
	scan.finds = joinFinds(first, scan.finds)
	return scan
}

func (s *Scan) search(findIn func(name, text []byte) []Match) {
	s.finds = nil
	var nameScratch, scratch []byte
	Walk(s.arguments, func(value, name jsontree.Value) {
		text := value.Decode(&scratch)
		if value.Kind() == jsontree.Number {
			text = value.Raw()
		}
		if matches := findIn(name.Decode(&nameScratch), text); len(matches) > 0 {
			s.finds = append(s.finds, find{value, matches})
		}
	})
}

// repeats finds the values again. A weak one counts only as a word of its own.
func (s Scan) repeats(text []byte) []Match {
	return slices.DeleteFunc(s.values.Find(text), func(m Match) bool {
		return !m.Strong && (m.Start > 0 && alnum.has(text[m.Start-1]) || m.End < len(text) && alnum.has(text[m.End]))
	})
}

// joinFinds adds the strong repeats to the finds. A password such as postgres is
// also a user's name and a word, and stays where it is one.
func joinFinds(finds, repeats []find) []find {
	position := make(map[jsontree.Value]int, len(finds))
	for i, f := range finds {
		position[f.in] = i
	}
	for _, repeat := range repeats {
		matches := slices.DeleteFunc(repeat.matches, func(m Match) bool { return !m.Strong })
		if i, ok := position[repeat.in]; ok {
			finds[i].matches = Merge(append(finds[i].matches, matches...))
		} else if len(matches) > 0 {
			finds = append(finds, find{repeat.in, Merge(matches)})
		}
	}
	return finds
}

// Kinds returns the rules that matched, sorted.
func (s Scan) Kinds() []string {
	var kinds []string
	for _, f := range s.finds {
		for _, m := range f.matches {
			if !slices.Contains(kinds, m.Rule) {
				kinds = append(kinds, m.Rule)
			}
		}
	}
	slices.Sort(kinds)
	return kinds
}

// Masked returns the arguments' JSON with each secret replaced by its Masking.
func (s Scan) Masked() []byte { return s.arguments.Apply(s.edits(Masking)) }

// Edits returns the edits that replace each secret with the same text.
func (s Scan) Edits(with string) []jsontree.Edit {
	return s.edits(func(string) string { return with })
}

func (s Scan) edits(replacement func(rule string) string) (edits []jsontree.Edit) {
	names := s.memberNames()
	for _, f := range s.finds {
		if f.in.Kind() == jsontree.Number {
			edits = append(edits, f.in.Replace(jsontree.Quote(replacement(f.matches[0].Rule))))
			continue
		}
		changes := make([]jsontree.TextEdit, len(f.matches))
		for i, m := range f.matches {
			changes[i] = jsontree.TextEdit{Start: m.Start, End: m.End, With: replacement(m.Rule)}
		}
		changes[0].With += names[f.in]
		edits = append(edits, f.in.EditText(changes)...)
	}
	return edits
}

// memberNames gives a suffix to the second and later masked names of an object,
// which would otherwise be duplicates.
func (s Scan) memberNames() map[jsontree.Value]string {
	if len(s.finds) < 2 {
		return nil
	}
	suffixes := make(map[jsontree.Value]string, len(s.finds))
	for _, f := range s.finds {
		suffixes[f.in] = ""
	}
	numberNames(s.arguments, suffixes)
	return suffixes
}

func numberNames(v jsontree.Value, suffixes map[jsontree.Value]string) {
	for _, element := range v.Elements() {
		numberNames(element, suffixes)
	}
	count := 0
	for name, member := range v.Members() {
		if _, masked := suffixes[name]; masked {
			if count++; count > 1 {
				suffixes[name] = "#" + strconv.Itoa(count)
			}
		}
		numberNames(member, suffixes)
	}
}

// Mask masks text that derives from the arguments, such as a target or a refusal.
// Their secrets are masked there even without the context that gave them away.
func (s Scan) Mask(text string) string {
	if s.detector == nil {
		return text
	}
	raw := []byte(text)
	matches := s.detector.FindEncoded(nil, raw)
	if s.values != nil {
		matches = Merge(append(matches, s.repeats(raw)...))
	}
	return MaskMatches(text, matches)
}

// Clean reports whether no secret was found.
func (s Scan) Clean() bool { return len(s.finds) == 0 }
