package audit

import (
	"bytes"
	"encoding/json/jsontext"
	"strconv"
	"time"
)

// The fields that filters and summaries test.
const (
	fieldKind = iota
	fieldConnection
	fieldSession
	fieldAgent
	fieldServer
	fieldMethod
	fieldTool
	fieldDecision
	fieldRule
	fieldCount
)

// heading is the start of a body: all that filters test. Reading it costs a
// tenth of decoding the record. Its values point into the body.
type heading struct {
	micros int64
	callID uint64
	values [fieldCount][]byte
}

// heading reads members up to the first one that record.proto puts after the heading.
func (r row) heading() (h heading, err error) {
	var id uint64
	rest := r.body
	for len(rest) > 2 && rest[0] != '}' {
		length := bytes.IndexByte(rest[2:], '"')
		if length < 0 || len(rest) < length+5 {
			return h, r.unreadable()
		}
		name, value := rest[2:2+length], []byte(nil)
		field := headingField(name)
		if field == afterHeading {
			break
		}
		if value, rest, err = cutValue(rest[length+4:]); err != nil {
			return h, r.unreadable()
		}
		switch field {
		case memberID:
			id, err = strconv.ParseUint(string(value), 10, 64)
		case memberCallID:
			h.callID, err = strconv.ParseUint(string(value), 10, 64)
		case memberTime:
			var at time.Time
			err = at.UnmarshalText(value)
			h.micros = at.UnixMicro()
		case memberUntested:
		default:
			h.values[field] = value
		}
		if err != nil {
			return h, r.unreadable()
		}
	}
	if id != r.id {
		return h, r.unreadable()
	}
	return h, nil
}

// The other members of a body.
const (
	memberID = fieldCount + iota
	memberTime
	memberCallID
	memberUntested
	afterHeading
)

func headingField(name []byte) int {
	switch string(name) {
	case "id":
		return memberID
	case "time":
		return memberTime
	case "call_id":
		return memberCallID
	case "key", "client", "from_server", "observed":
		return memberUntested
	case "kind":
		return fieldKind
	case "connection":
		return fieldConnection
	case "session":
		return fieldSession
	case "agent":
		return fieldAgent
	case "server":
		return fieldServer
	case "method":
		return fieldMethod
	case "tool":
		return fieldTool
	case "decision":
		return fieldDecision
	case "rule":
		return fieldRule
	}
	return afterHeading
}

// cutValue splits a string, number or boolean from the front of text.
func cutValue(text []byte) (value, rest []byte, err error) {
	if text[0] != '"' {
		end := 0
		for end < len(text) && text[end] != ',' && text[end] != '}' {
			end++
		}
		return text[:end], text[end:], nil
	}
	if end := 1 + bytes.IndexByte(text[1:], '"'); end > 0 && bytes.IndexByte(text[:end], '\\') < 0 {
		return text[1:end], text[end+1:], nil
	}
	quoted, err := jsontext.NewDecoder(bytes.NewBuffer(text)).ReadValue()
	if err != nil {
		return nil, nil, err
	}
	value, err = jsontext.AppendUnquote(nil, quoted)
	return value, text[len(quoted):], err
}
