package facts

import (
	"slices"
	"strings"

	"github.com/agentgate-mcp/agentgate/internal/jsontree"
)

// maxAlternatives is how many schemas, joined by anyOf, $ref and the like, describe one value.
const maxAlternatives = 64

// A schema is what a tool says about one of its values. nil says nothing.
type schema struct {
	members map[string]*schema // nil unless it lists its members
	items   *schema
	kind    kind // what its format or description makes it
	choice  bool // it is one of a fixed set of words
	saved   bool // its description says that something is saved there
	// text and structured say that a string, and an array or object, are among its types.
	text, structured bool
}

type schemaReader struct {
	root jsontree.Value
	read map[jsontree.Value]*schema // references may form cycles
	// names are those of all members, at any depth.
	names []string
}

func parseSchema(root jsontree.Value) (s *schema, names []string) {
	r := &schemaReader{root: root, read: map[jsontree.Value]*schema{}}
	s = r.schema(root)
	return s, r.names
}

func (r *schemaReader) schema(value jsontree.Value) *schema {
	const maxSchemas = 10_000
	if s, done := r.read[value]; done || value.Kind() != jsontree.Object || len(r.read) > maxSchemas {
		return s
	}
	s := new(schema)
	r.read[value] = s
	alternatives := []jsontree.Value{value}
	for i := 0; i < min(len(alternatives), maxAlternatives); i++ {
		r.merge(s, alternatives[i])
		if target := r.follow(alternatives[i].Get("$ref").Text()); target.Exists() && !slices.Contains(alternatives, target) {
			alternatives = append(alternatives, target)
		}
		for _, combinator := range []string{"anyOf", "oneOf", "allOf"} {
			for _, alternative := range alternatives[i].Get(combinator).Elements() {
				alternatives = append(alternatives, alternative)
			}
		}
	}
	return s
}

func (r *schemaReader) follow(reference string) jsontree.Value {
	pointer, local := strings.CutPrefix(reference, "#/")
	if !local {
		return jsontree.Value{}
	}
	return r.root.Get(strings.Split(pointer, "/")...)
}

func (r *schemaReader) merge(s *schema, value jsontree.Value) {
	properties, others := value.Get("properties"), value.Get("additionalProperties")
	freeForm := others.IsTrue() || others.Kind() == jsontree.Object
	if s.members == nil && properties.Kind() == jsontree.Object && !freeForm {
		s.members = map[string]*schema{}
	}
	for name, member := range properties.Members() {
		if s.members == nil {
			s.members = map[string]*schema{}
		}
		if s.members[name.Text()] == nil {
			s.members[name.Text()] = r.schema(member)
			r.names = append(r.names, name.Text())
		}
	}
	if s.items == nil {
		s.items = r.schema(value.Get("items"))
	}
	description := strings.ToLower(value.Get("description").Text())
	types := string(value.Get("type").Raw())
	s.text, s.structured = s.text || strings.Contains(types, "string"), s.structured || containsAny(types, "array", "object")
	s.choice = s.choice || value.Get("enum").Exists() || value.Get("const").Exists()
	s.saved = s.saved || containsAny(description, "to save", "be saved", "to write", "be written")
	if s.kind == unknownKind {
		s.kind = describedKind(value.Get("format").Text(), description)
	}
}

func describedKind(format, description string) kind {
	switch format {
	case "uri", "url", "iri", "hostname", "idn-hostname", "ipv4", "ipv6":
		return urlKind
	case "path", "file-path", "directory-path":
		return pathKind
	}
	for _, filler := range []string{"the ", "a ", "an ", "optional ", "absolute ", "or ", "relative ", "full ", "local "} {
		description = strings.TrimPrefix(description, filler)
	}
	starts := func(openings ...string) bool {
		return slices.ContainsFunc(openings, func(opening string) bool { return strings.HasPrefix(description, opening) })
	}
	switch {
	case starts("path to", "paths to", "path of", "file path", "directory path", "folder path", "file to ", "directory to "):
		return pathKind
	case starts("url to", "url of", "urls to", "hostname"):
		return urlKind
	case starts("shell command", "bash command", "command to execute", "command to run", "command line"):
		return commandKind
	}
	return unknownKind
}

func containsAny(text string, parts ...string) bool {
	return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(text, part) })
}

// member returns a member's schema, and false if the schema lists its members without it.
func (s *schema) member(name string) (member *schema, listed bool) {
	if s == nil || s.members == nil {
		return nil, true
	}
	member, listed = s.members[name]
	return member, listed
}

func (s *schema) lists(name string) bool {
	if s == nil {
		return false
	}
	_, listed := s.members[name]
	return listed
}

// twin returns the listed member whose name differs from this one only in case.
func (s *schema) twin(name string) string {
	for listed := range s.members {
		if strings.EqualFold(listed, name) {
			return listed
		}
	}
	return ""
}

// element describes an array's elements, which its own description often covers.
func (s *schema) element() *schema {
	if s == nil || s.items == nil || s.items.members == nil && s.items.kind == unknownKind && s.items.items == nil {
		return s
	}
	return s.items
}

// describedKind is what the schema makes of a value, or of its elements.
func (s *schema) describedKind() kind {
	if s.kind == unknownKind && s.items != nil {
		return s.items.kind
	}
	return s.kind
}
