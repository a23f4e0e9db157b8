package configtext

import (
	"errors"
	"fmt"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"
)

// tomlReader gathers the tables that TOML lets a file spread over many places.
type tomlReader struct {
	*Document
	tables map[memberOf]*Value
}

type memberOf struct {
	table *Value
	name  string
}

func (d *Document) parseTOML() error {
	if strings.HasSuffix(d.source, "\r") {
		return d.errorAt(len(d.source)-1, "a carriage return has no line feed")
	}
	text := []byte(d.plain)
	// The parser below knows the grammar, but not that a key may be set only once.
	if err := toml.Unmarshal(text, new(map[string]any)); err != nil {
		message := strings.TrimPrefix(err.Error(), "toml: ")
		if located, ok := errors.AsType[*toml.DecodeError](err); ok {
			line, column := located.Position()
			return fmt.Errorf("line %d, column %d: %s", line, column, message)
		}
		return errors.New(message)
	}
	d.Root = &Value{kind: Object}
	r, section := tomlReader{d, map[memberOf]*Value{}}, d.Root
	var parser unstable.Parser
	for parser.Reset(text); parser.NextExpression(); {
		switch expression := parser.Expression(); expression.Kind {
		case unstable.KeyValue:
			r.member(section, expression)
		case unstable.Table, unstable.ArrayTable:
			section = d.Root
			for key := expression.Key(); key.Next(); {
				if section = r.table(section, string(key.Node().Data)); key.IsLast() && expression.Kind == unstable.ArrayTable {
					section.kind, section.items = Array, append(section.items, &Value{kind: Object})
				}
				if section.kind == Array {
					section = section.items[len(section.items)-1]
				}
			}
		}
	}
	return parser.Error()
}

func (r tomlReader) table(parent *Value, name string) *Value {
	table := r.tables[memberOf{parent, name}]
	if table == nil {
		table = &Value{Name: name, kind: Object}
		r.tables[memberOf{parent, name}], parent.items = table, append(parent.items, table)
	}
	return table
}

func (r tomlReader) member(table *Value, pair *unstable.Node) *Value {
	key := pair.Key()
	for key.Next() && !key.IsLast() {
		table = r.table(table, string(key.Node().Data))
	}
	name := key.Node()
	nameEnd := int(name.Raw.Offset + name.Raw.Length)
	v := r.value(pair.Value(), r.skip(r.skip(nameEnd)+len("=")))
	v.Name, v.lead, v.nameStart, v.nameEnd = string(name.Data), int(pair.Raw.Offset), int(name.Raw.Offset), nameEnd
	table.items = append(table.items, v)
	return v
}

// value is told where the node starts, and finds its end: the parser records neither for an array.
func (r tomlReader) value(node *unstable.Node, start int) *Value {
	v := &Value{lead: start, start: start}
	switch node.Kind {
	case unstable.Array:
		v.kind = Array
	case unstable.InlineTable:
		v.kind = Object
	default:
		if node.Kind == unstable.String {
			v.kind = String
		}
		v.text, v.end = string(node.Data), start+int(node.Raw.Length)
		return v
	}
	at := r.skip(start + 1)
	for children := node.Children(); children.Next(); {
		var item *Value
		if v.kind == Object {
			item = r.member(v, children.Node())
		} else {
			item = r.value(children.Node(), at)
			v.items = append(v.items, item)
		}
		v.hold(item)
		if at = r.skip(item.end); r.plain[at] == ',' {
			at = r.skip(at + 1)
		}
	}
	v.end = at + 1
	return v
}
