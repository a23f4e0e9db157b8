package policy

import (
	"slices"
	"strconv"
	"strings"

	"github.com/agentgate-mcp/agentgate/controlplane/facts"
	"github.com/agentgate-mcp/agentgate/internal/jsontree"
)

type argumentCondition struct {
	path   string
	values *names
}

// holds needs one value at the path to match for a rule that tightens, and all for one that allows.
func (c argumentCondition) holds(r *Request, tightens bool) (holds, masked bool) {
	if r.Recorded && (!r.Arguments.Exists() || slices.ContainsFunc(r.Redacted, c.overlaps)) {
		return false, true
	}
	some, all := false, true
	var test func(a argument)
	test = func(a argument) {
		text := string(a.value.Raw())
		switch a.value.Kind() {
		case jsontree.Array:
			for _, element := range a.value.Elements() {
				test(argument{value: element, holder: a.holder})
			}
			return
		case jsontree.String:
			if text = a.value.Text(); a.decoded().value.Kind() == jsontree.Array {
				test(a.decoded())
			}
		}
		found := c.values.admits(text)
		some, all, masked = some || found, all && found, masked || r.hides(text)
	}
	argument{value: r.Arguments}.each(c.path, func(a argument) {
		top, _, _ := strings.Cut(a.at, ".")
		// Under another case, unlisted or within a string, it may not be the argument that the server reads.
		decoy := slices.Contains(r.Facts.GetUnlisted(), top) || !strings.Contains(c.path, "*") && a.at != c.path || a.holder.Exists()
		all = all && !decoy
		test(a)
	})
	return some && (tightens || all), masked
}

// overlaps reports whether the value at a dotted path is, holds or lies in one that the condition tests.
func (c argumentCondition) overlaps(path string) bool {
	ours, theirs := strings.Split(c.path, "."), strings.Split(path, ".")
	shared := min(len(ours), len(theirs))
	return slices.EqualFunc(ours[:shared], theirs[:shared], func(a, b string) bool { return a == "*" || b == "*" || strings.EqualFold(a, b) })
}

// An argument is a value within a call's arguments.
type argument struct {
	value jsontree.Value
	at    string // its dotted path
	// holder is the string in which it was sent as JSON, if it was.
	holder jsontree.Value
}

// decoded returns what a string holds as JSON, or else the argument itself.
func (a argument) decoded() argument {
	if !a.holder.Exists() {
		if inner, err := facts.Encoded(a.value); err == nil && inner.Exists() {
			return argument{inner, a.at, a.value}
		}
	}
	return a
}

// each visits the values at a dotted path beneath an argument. Names match in any case, as they do for some servers.
func (a argument) each(path string, visit func(argument)) {
	a = a.decoded()
	step, rest, _ := strings.Cut(path, ".")
	descend := func(name string, value jsontree.Value) {
		remaining := rest
		switch {
		case step == "*" || strings.EqualFold(step, name):
		case len(name) <= len(path) && strings.EqualFold(path[:len(name)], name) && (len(name) == len(path) || path[len(name)] == '.'):
			remaining = path[min(len(name)+1, len(path)):] // a name with dots in it
		default:
			return
		}
		if a.at != "" {
			name = a.at + "." + name
		}
		if inner := (argument{value, name, a.holder}); remaining == "" {
			visit(inner)
		} else {
			inner.each(remaining, visit)
		}
	}
	for name, member := range a.value.Members() {
		descend(name.Text(), member)
	}
	for position, element := range a.value.Elements() {
		descend(strconv.Itoa(position), element)
	}
}
