package secrets

import "github.com/agentgate-mcp/agentgate/internal/jsontree"

// Walk visits every string, number and member name in v, in document order, with
// the string that names it, if any. That is its member's name; in a list, the flag
// before it; in a pair such as {"name": "DB_PASSWORD", "value": "x"}, the other half.
func Walk(v jsontree.Value, visit func(value, name jsontree.Value)) {
	walk(v, jsontree.Value{}, visit)
}

func walk(v, name jsontree.Value, visit func(value, name jsontree.Value)) {
	switch v.Kind() {
	case jsontree.String, jsontree.Number:
		visit(v, name)
	case jsontree.Array:
		var previous jsontree.Value
		for _, element := range v.Elements() {
			if previous.Kind() == jsontree.String && element.Kind() == jsontree.String && isFlagOf(inside(previous), inside(element)) {
				walk(element, previous, visit)
			} else {
				walk(element, name, visit)
			}
			previous = element
		}
	case jsontree.Object:
		for memberName, member := range v.Members() {
			visit(memberName, jsontree.Value{})
			if raw := inside(memberName); string(raw) == "value" || string(raw) == "Value" {
				memberName = otherHalf(v, memberName)
			}
			walk(member, memberName, visit)
		}
	}
}

// inside returns a string as it is written, without its quotes.
func inside(v jsontree.Value) []byte { return v.Raw()[1 : len(v.Raw())-1] }

func otherHalf(pair, fallback jsontree.Value) jsontree.Value {
	for _, label := range [...]string{"name", "key", "Name", "Key"} {
		if half := pair.Get(label); half.Kind() == jsontree.String {
			return half
		}
	}
	return fallback
}
