package document

import (
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Value is a scalar and its position.
type Value[T string | bool | int | float64 | time.Duration] struct {
	At
	Is T
}

// The scalars that a field may have. A []Text also takes a single string.
type (
	// Text is a string.
	Text = Value[string]
	// Flag is true or false.
	Flag = Value[bool]
	// Count is a whole number.
	Count = Value[int]
	// Number is any number.
	Number = Value[float64]
	// Duration is a length of time, such as 90s.
	Duration = Value[time.Duration]
)

// Entry is one key of a map whose keys the user chooses. A field for such a map is a []Entry.
type Entry struct {
	Key    Text
	Values []Text
}

// Strings returns the values of a list.
func Strings(list []Text) []string {
	var values []string
	for _, text := range list {
		values = append(values, text.Is)
	}
	return values
}

// extensionPrefix starts the top-level keys that only hold anchors.
const extensionPrefix = "x-"

// Decode fills the struct that into points to. A struct's embedded At gets its
// position, and a *Node field takes any value.
func Decode(root *Node, into any, problems *Problems) {
	d := decoder{problems, root, map[reflect.Type][]reflect.StructField{}}
	d.decode(root, reflect.ValueOf(into).Elem(), "the file", "")
}

type decoder struct {
	*Problems
	root   *Node
	fields map[reflect.Type][]reflect.StructField
}

func keyedFields(t reflect.Type) []reflect.StructField {
	return slices.DeleteFunc(reflect.VisibleFields(t), func(f reflect.StructField) bool { return f.Tag.Get("key") == "" })
}

func isScalar(t reflect.Type) bool {
	return t.Kind() == reflect.Struct && t.NumField() == 2 && t.Field(1).Name == "Is"
}

func (d decoder) decode(n *Node, into reflect.Value, name string, tag reflect.StructTag) {
	switch t := into.Type(); {
	case t == reflect.TypeFor[*Node]():
		into.Set(reflect.ValueOf(n))
	case isScalar(t):
		d.scalar(n, into, name, tag)
	case n.Kind == Null && t.Kind() == reflect.Struct:
		d.object(&Node{At: n.At, Kind: Map}, into, name)
	case n.Kind == Null:
		into.Set(reflect.MakeSlice(t, 0, 0))
	case t == reflect.TypeFor[[]Entry]():
		d.entries(n, into.Addr().Interface().(*[]Entry), name, tag)
	case t.Kind() == reflect.Slice:
		values := n.Values
		if n.Kind == Scalar && isScalar(t.Elem()) {
			values = []*Node{n}
		} else if n.Kind != List {
			d.Error(n.At, name+" must be a list", `Start each entry on its own line with "- ".`)
			return
		}
		into.Set(reflect.MakeSlice(t, len(values), len(values)))
		for i, value := range values {
			d.decode(value, into.Index(i), "an entry of "+name, tag)
		}
	default:
		d.object(n, into, name)
	}
}

func (d decoder) entries(n *Node, into *[]Entry, name string, tag reflect.StructTag) {
	if n.Kind != Map {
		d.Error(n.At, name+" must be a map", "Write each entry as name: value.")
		return
	}
	*into = make([]Entry, len(n.Keys))
	for i, key := range n.Keys {
		entry := &(*into)[i]
		entry.Key = Text{key.At, key.Text}
		d.decode(n.Values[i], reflect.ValueOf(&entry.Values).Elem(), strconv.Quote(key.Text), tag)
		if len(entry.Values) == 0 && !d.Failed {
			d.Error(key.At, fmt.Sprintf("%q has no value", key.Text), "Give it one, or remove it.")
		}
	}
}

func (d decoder) object(n *Node, into reflect.Value, name string) {
	if d.fields[into.Type()] == nil {
		d.fields[into.Type()] = keyedFields(into.Type())
	}
	fields := d.fields[into.Type()]
	keys := make([]string, len(fields))
	for i, field := range fields {
		keys[i], _, _ = strings.Cut(string(field.Tag[len(`key:"`):]), `"`)
	}
	if n.Kind != Map {
		d.Error(n.At, name+" must be a map", "Its keys are "+strings.Join(keys, ", ")+".")
		return
	}
	into.FieldByName("At").Set(reflect.ValueOf(n.At))
	misspelt := false
	for i, key := range n.Keys {
		if at := slices.Index(keys, key.Text); at >= 0 {
			d.decode(n.Values[i], into.FieldByIndex(fields[at].Index), key.Text, fields[at].Tag)
		} else if n != d.root || !strings.HasPrefix(key.Text, extensionPrefix) {
			d.Error(key.At, fmt.Sprintf("unknown key %.80q in %s", key.Text, name), Suggest(key.Text, keys))
			misspelt = true
		}
	}
	for i, field := range fields {
		if key, _ := n.Get(keys[i]); key == nil && !misspelt && strings.Contains(string(field.Tag), ` required:"`) {
			d.Error(n.At, fmt.Sprintf("%s has no %s", name, keys[i]), fmt.Sprintf("Add %s. %s", keys[i], field.Tag.Get("doc")))
		}
	}
}

func (d decoder) scalar(n *Node, into reflect.Value, name string, tag reflect.StructTag) {
	choices := strings.Fields(tag.Get("enum"))
	if n.Kind != Scalar {
		problem, hint := " must be a single value", "Give it one value. "+quoteHint
		if n.Kind == Null {
			problem, hint = " has no value", "Give it one, or remove it."
		}
		if len(choices) > 0 {
			hint = Suggest("", choices)
		}
		d.Error(n.At, name+problem, hint)
		return
	}
	into.Field(0).Set(reflect.ValueOf(n.At))
	var err error
	var number float64
	wanted := ""
	switch value := into.Field(1).Addr().Interface().(type) {
	case *string:
		if *value = n.Text; len(choices) > 0 && !slices.Contains(choices, n.Text) {
			d.Error(n.At, fmt.Sprintf("%s cannot be %.80q", name, n.Text), Suggest(n.Text, choices))
		}
	case *bool:
		*value, err = strconv.ParseBool(n.Text)
		wanted = "true or false"
	case *int:
		*value, err = strconv.Atoi(n.Text)
		number, wanted = float64(*value), "a whole number"
	case *float64:
		*value, err = strconv.ParseFloat(n.Text, 64)
		number, wanted = *value, "a number"
	case *time.Duration:
		if *value, err = time.ParseDuration(n.Text); *value <= 0 {
			err = strconv.ErrRange
		}
		wanted = "a length of time, such as 30s, 5m or 24h"
	}
	if low, high, bounded := bounds(tag); bounded {
		if wanted += fmt.Sprintf(" from %.0f to %.0f", low, high); low == high {
			wanted = fmt.Sprint(low)
		}
		if inRange := low <= number && number <= high; !inRange {
			err = strconv.ErrRange
		}
	}
	if err != nil {
		d.Error(n.At, fmt.Sprintf("%s cannot be %.80q", name, n.Text), "Use "+wanted+".")
	}
}

func bounds(tag reflect.StructTag) (low, high float64, bounded bool) {
	if tag.Get("range") == "" {
		return 0, 0, false
	}
	_, err := fmt.Sscan(tag.Get("range"), &low, &high)
	return low, high, err == nil
}

// Suggest names the choice that was probably meant, or else all of them.
func Suggest(written string, choices []string) string {
	best, least := "", 3
	for _, choice := range choices {
		if len(written) < 3 || len(written) > 80 {
			break
		}
		distance := editDistance(strings.ToLower(written), strings.ToLower(choice))
		if len(written) > 3 && strings.Contains(choice, written) {
			distance = min(distance, 2)
		}
		if distance < least {
			best, least = choice, distance
		}
	}
	if best != "" {
		return fmt.Sprintf("Did you mean %q?", best)
	}
	return "Use one of: " + strings.Join(choices, ", ") + "."
}

func editDistance(a, b string) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		diagonal := row[0]
		row[0] = i + 1
		for j := range len(b) {
			if a[i] != b[j] {
				diagonal++
			}
			diagonal, row[j+1] = row[j+1], min(diagonal, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}
