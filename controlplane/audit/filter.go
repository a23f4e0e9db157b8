package audit

import (
	"bytes"
	"encoding/json/jsontext"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	pb "github.com/agentgate-mcp/agentgate/proto/agentgate/v1"
)

// ErrInvalid marks a request that is wrong in itself.
var ErrInvalid = errors.New("invalid request")

// filter is a compiled pb.RecordFilter.
type filter struct {
	// since is included and until is not.
	since, until int64
	// anyOf holds, for each field that is tested, the values that it may have.
	anyOf  [fieldCount][]string
	callID uint64
	// spellings are the ways in which a body may hold the text, in lower case:
	// as it is, and escaped as in arguments, which are JSON themselves.
	spellings [][]byte
	// escaped are the spellings as they stand in a body.
	escaped [][]byte
}

func everything() *filter { return &filter{since: math.MinInt64, until: math.MaxInt64} }

func compile(from *pb.RecordFilter) (f *filter, err error) {
	f = everything()
	if f.since, err = parseBound(from.GetSince(), f.since); err != nil {
		return nil, err
	}
	if f.until, err = parseBound(from.GetUntil(), f.until); err != nil {
		return nil, err
	}
	f.anyOf[fieldKind] = from.GetKinds()
	for field, value := range [fieldCount]string{
		fieldSession: from.GetSession(), fieldAgent: from.GetAgent(), fieldServer: from.GetServer(), fieldMethod: from.GetMethod(),
		fieldTool: from.GetTool(), fieldDecision: from.GetDecision(), fieldRule: from.GetRule(),
	} {
		if value != "" {
			f.anyOf[field] = []string{value}
		}
	}
	if text := []byte(strings.ToLower(from.GetText())); len(text) > 0 {
		f.spellings = slices.CompactFunc([][]byte{text, escape(text)}, bytes.Equal)
		for _, spelling := range f.spellings {
			f.escaped = append(f.escaped, escape(spelling))
		}
	}
	return f, nil
}

func escape(text []byte) []byte {
	quoted, _ := jsontext.AppendQuote(nil, text)
	return quoted[1 : len(quoted)-1]
}

func parseBound(text string, unset int64) (int64, error) {
	if text == "" {
		return unset, nil
	}
	at, err := time.Parse(time.RFC3339, text)
	if err != nil {
		return 0, fmt.Errorf("%w: %.60q is not an RFC 3339 time, such as 2027-01-31T09:00:00Z", ErrInvalid, text)
	}
	return at.UnixMicro(), nil
}

func (f *filter) timed() bool { return f.since != math.MinInt64 || f.until != math.MaxInt64 }

// indexed says whether the index can rule records out.
func (f *filter) indexed() bool {
	return f.timed() || f.callID != 0 || slices.ContainsFunc(f.anyOf[:], func(values []string) bool { return len(values) > 0 })
}

func (f *filter) admitsValue(field int, value []byte) bool {
	return len(f.anyOf[field]) == 0 || slices.Contains(f.anyOf[field], string(value))
}

func (f *filter) admitsEntry(micros int64, callID uint64) bool {
	return f.since <= micros && micros < f.until && (f.callID == 0 || f.callID == callID)
}

func (f *filter) admits(r row) (bool, error) {
	if f.indexed() {
		h, err := r.heading()
		if err != nil || !f.admitsEntry(h.micros, h.callID) {
			return false, err
		}
		for field, value := range h.values {
			if !f.admitsValue(field, value) {
				return false, nil
			}
		}
	}
	return f.spellings == nil || f.findsText(r.body), nil
}

// findsText looks in the values of a body, not in the names of its members.
func (f *filter) findsText(body []byte) bool {
	lower := bytes.ToLower(body)
	if !containsAny(lower, f.escaped) {
		return false
	}
	decoder := jsontext.NewDecoder(bytes.NewBuffer(lower))
	for {
		token, err := decoder.ReadToken()
		if err != nil {
			return false
		}
		parent, read := decoder.StackIndex(decoder.StackDepth())
		isName := parent == '{' && read%2 == 1
		if kind := token.Kind(); (kind == '"' || kind == '0') && !isName && containsAny([]byte(token.String()), f.spellings) {
			return true
		}
	}
}

func containsAny(text []byte, parts [][]byte) bool {
	return slices.ContainsFunc(parts, func(part []byte) bool { return bytes.Contains(text, part) })
}

// candidates appends the ids in a span that the index does not rule out.
func (f *filter) candidates(ids []uint64, b *block, s span) []uint64 {
	admitted := make([]bool, len(b.shapes))
	for shape := range b.shapes {
		admitted[shape] = true
		for field := range fieldCount {
			if len(f.anyOf[field]) > 0 && !f.admitsValue(field, b.value(shape, field)) {
				admitted[shape] = false
				break
			}
		}
	}
	if !slices.Contains(admitted, true) {
		return ids
	}
	for e := range b.all() {
		if admitted[e.shape] && s.first <= e.id && e.id <= s.last && f.admitsEntry(e.micros, e.callID) {
			ids = append(ids, e.id)
		}
	}
	return ids
}
