// Package suggest writes policies: from what a server offers, and from the calls that were made.
package suggest

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/agentgate-mcp/agentgate/controlplane/policy"
)

// Offer is the names in a server's lists, with their secrets masked.
type Offer struct {
	Tools     []string `json:"tools"`
	Prompts   []string `json:"prompts"`
	Resources []string `json:"resources"`
	Templates []string `json:"resourceTemplates"`
}

var (
	masked = regexp.MustCompile(`\[REDACTED:[^\]]*\]`)
	// A masked secret, or a variable of a URI template.
	maskedOrVariable = regexp.MustCompile(masked.String() + `|\{[^}]*\}`)
	// A policy trims its patterns, and a class keeps a space in place.
	spaceAtEdge = regexp.MustCompile(`^[\s\pZ\x0b\x85]|[\s\pZ\x0b\x85]$`)
)

// AllowList returns a policy that allows what a server offers, and refuses every other tool, prompt and resource.
func AllowList(offer Offer) string {
	var text strings.Builder
	text.WriteString("# Allows what the server offered when it was asked, with any arguments, and nothing else.\n")
	text.WriteString("# Remove the entries that your agent has no need of.\n")
	for _, section := range []struct {
		key      string
		patterns []string
	}{
		{"tools", patternsOf(offer.Tools, masked)},
		{"prompts", patternsOf(offer.Prompts, masked)},
		{"resources", slices.Concat(patternsOf(offer.Resources, masked), patternsOf(offer.Templates, maskedOrVariable))},
	} {
		if len(section.patterns) == 0 {
			fmt.Fprintf(&text, "\n%s:\n  deny: [\"*\"]\n", section.key)
			continue
		}
		// Strict keeps the list closed when its last entry is removed.
		fmt.Fprintf(&text, "\n%s:\n  strict: true\n", section.key)
		writeList(&text, "  ", "allow", section.patterns)
	}
	return text.String()
}

func patternsOf(names []string, open *regexp.Regexp) []string {
	var patterns []string
	for _, name := range names {
		if name != "" {
			patterns = append(patterns, patternOf(name, open))
		}
	}
	return patterns
}

// patternOf matches exactly a name, but for its open parts.
func patternOf(name string, open *regexp.Regexp) string {
	parts := open.FindAllString(name, -1)
	wildcard := "*"
	// In a template, only these operators keep a slash as it is.
	if slices.ContainsFunc(parts, func(part string) bool { return part[0] == '{' && strings.ContainsAny(part[1:2], "+#/") }) {
		wildcard = "**"
	}
	var pattern strings.Builder
	for i, literal := range open.Split(name, -1) {
		if pattern.WriteString(policy.Literal(literal)); i < len(parts) && (i == 0 || literal != "") {
			pattern.WriteString(wildcard)
		}
	}
	return spaceAtEdge.ReplaceAllString(pattern.String(), "[$0]")
}

// writeList writes a sorted list without repeats, on one line if it is short, and nothing for an empty one.
func writeList(text *strings.Builder, indent, key string, entries []string) {
	const width = 100
	entries = slices.Compact(slices.Sorted(slices.Values(entries)))
	for i, entry := range entries {
		entries[i] = strconv.Quote(entry) // YAML has all of Go's escapes
	}
	switch line := fmt.Sprintf("%s%s: [%s]\n", indent, key, strings.Join(entries, ", ")); {
	case len(entries) == 0:
	case len(line) <= width && key != "allow":
		text.WriteString(line)
	default:
		fmt.Fprintf(text, "%s%s:\n%[1]s  - %[3]s\n", indent, key, strings.Join(entries, "\n"+indent+"  - "))
	}
}
