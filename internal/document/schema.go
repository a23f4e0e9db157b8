package document

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"reflect"
	"strings"
)

type object = map[string]any

// Schema returns the JSON Schema of the documents that Decode takes into a T.
func Schema[T any](title string) []byte {
	root := describe(reflect.TypeFor[T](), "")
	root["$schema"], root["title"] = "http://json-schema.org/draft-07/schema#", title
	root["patternProperties"] = object{"^" + extensionPrefix: object{"description": "Ignored. A place for YAML anchors."}}
	// Maps of strings, numbers and lists always marshal.
	text, _ := json.Marshal(root, json.Deterministic(true), jsontext.WithIndent("  "))
	return append(text, '\n')
}

func describe(t reflect.Type, tag reflect.StructTag) object {
	switch {
	case t == reflect.TypeFor[*Node]():
		return object{}
	case isScalar(t):
		return describeScalar(t, tag)
	case t == reflect.TypeFor[[]Entry]():
		return object{"type": "object", "additionalProperties": describe(reflect.TypeFor[[]Text](), tag)}
	case t.Kind() == reflect.Slice && isScalar(t.Elem()):
		return object{"anyOf": []object{describe(t.Elem(), tag), {"type": "array", "items": describe(t.Elem(), tag)}}}
	case t.Kind() == reflect.Slice:
		return object{"type": "array", "items": describe(t.Elem(), tag)}
	}
	properties, required := object{}, []string{}
	for _, field := range keyedFields(t) {
		property := describe(field.Type, field.Tag)
		property["description"] = field.Tag.Get("doc")
		properties[field.Tag.Get("key")] = property
		if field.Tag.Get("required") != "" {
			required = append(required, field.Tag.Get("key"))
		}
	}
	described := object{"type": "object", "properties": properties, "additionalProperties": false}
	if len(required) > 0 {
		described["required"] = required
	}
	return described
}

func describeScalar(t reflect.Type, tag reflect.StructTag) object {
	described := object{"type": "string"}
	switch t {
	case reflect.TypeFor[Flag]():
		described["type"] = "boolean"
	case reflect.TypeFor[Count]():
		described["type"] = "integer"
	case reflect.TypeFor[Number]():
		described["type"] = "number"
	case reflect.TypeFor[Duration]():
		described["pattern"] = `^([0-9.]+(ms|s|m|h))+$`
	}
	if choices := strings.Fields(tag.Get("enum")); len(choices) > 0 {
		described["enum"] = choices
	}
	if low, high, bounded := bounds(tag); bounded {
		described["minimum"], described["maximum"] = low, high
	}
	return described
}
