package configtext

import (
	"errors"
	"fmt"
	"strings"

	"github.com/tailscale/hujson"
)

func (d *Document) parseJSON() error {
	text, holdsNoValue := d.plain, d.skip(0) == len(d.plain)
	if holdsNoValue {
		text += "\nnull" // its comments must still be sound
	}
	if err := d.checkDepth(); err != nil {
		return err
	}
	parsed, err := hujson.Parse([]byte(text))
	if err != nil {
		// It quotes a bad literal, which may be a secret.
		message, _, quotes := strings.Cut(strings.TrimPrefix(err.Error(), "hujson: "), "invalid literal: ")
		if quotes {
			message += "not a valid string, number, true, false or null"
		}
		return errors.New(message)
	}
	if !holdsNoValue {
		d.Root = fromJSON(&parsed)
	}
	return nil
}

// checkDepth comes first, because the parser recurses without a limit.
func (d *Document) checkDepth() error {
	depth := 0
	for at := d.skip(0); at < len(d.plain); at = d.skip(at + 1) {
		switch d.plain[at] {
		case '[', '{':
			if depth++; depth > MaxDepth {
				return d.errorAt(at, fmt.Sprintf("values nest past the limit of %d levels", MaxDepth))
			}
		case ']', '}':
			depth--
		case '"':
			for at++; at < len(d.plain) && d.plain[at] != '"'; at++ {
				if d.plain[at] == '\\' {
					at++
				}
			}
		}
	}
	return nil
}

func fromJSON(parsed *hujson.Value) *Value {
	v := &Value{lead: parsed.StartOffset, start: parsed.StartOffset, end: parsed.EndOffset}
	switch content := parsed.Value.(type) {
	case hujson.Literal:
		if v.text = content.String(); content.Kind() == '"' {
			v.kind = String
		}
	case *hujson.Array:
		v.kind = Array
		for i := range content.Elements {
			v.hold(fromJSON(&content.Elements[i]))
		}
	case *hujson.Object:
		v.kind = Object
		for i := range content.Members {
			name, member := &content.Members[i].Name, fromJSON(&content.Members[i].Value)
			member.Name = name.Value.(hujson.Literal).String()
			member.lead, member.nameStart, member.nameEnd = name.StartOffset, name.StartOffset, name.EndOffset
			v.hold(member)
		}
	}
	v.items = v.written
	return v
}
