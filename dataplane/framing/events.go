package framing

import (
	"bytes"
	"errors"
	"io"
)

// MaxFieldBytes is the longest id, name or comment of a server-sent event.
const MaxFieldBytes = 8 << 10

// An idle stream holds a buffer of this size, and a busy one a pooled piece.
const idleBufferSize = 512

var errLongField = errors.New("an event's id or name is too long")

// Event is one server-sent event, or one comment between events.
type Event struct {
	Frame
	// Name, ID, Retry and Comment are nil where the stream left them out.
	Name, ID, Retry, Comment []byte
	HasData                  bool
}

// EventReader reads a text/event-stream.
type EventReader struct {
	input io.Reader
	limit func() int

	idle    [idleBufferSize]byte
	piece   *[bufferSize]byte
	unread  []byte
	busy    bool // the last read filled the idle buffer
	afterCR bool
	err     error
}

// NewEventReader reads events whose data is at most limit() bytes.
func NewEventReader(input io.Reader, limit func() int) *EventReader {
	return &EventReader{input: input, limit: limit}
}

// Next returns the next event, or io.EOF. An event that the stream cuts short is lost,
// as it would be to any client.
func (r *EventReader) Next() (Event, error) {
	var event Event
	data := gatherer{limit: r.limit()}
	defer data.release()
	for started := false; ; started = true {
		line := fieldLine{data: &data, joins: event.HasData}
		if err := r.readLine(line.add, started); err != nil {
			return Event{}, err
		}
		name, value, _ := bytes.Cut(bytes.TrimPrefix(line.text, byteOrderMark), []byte(":"))
		field := append([]byte{}, bytes.TrimPrefix(value, []byte(" "))...)
		switch {
		case line.isData:
			event.HasData = true
		case len(line.text) == 0 && started:
			event.Frame = data.frame()
			return event, nil
		case len(line.text) == 0:
			return Event{}, nil
		case len(name) == 0 && !started:
			return Event{Comment: field}, nil
		case len(line.text) > MaxFieldBytes && (string(name) == "id" || string(name) == "event"):
			return Event{}, errLongField
		case string(name) == "id":
			event.ID = field
		case string(name) == "event":
			event.Name = field
		case string(name) == "retry":
			event.Retry = field
		}
	}
}

// readLine passes on a line, which ends with CR, LF or both, in parts.
func (r *EventReader) readLine(take func([]byte), inEvent bool) error {
	for ; ; inEvent = true {
		for len(r.unread) == 0 || r.afterCR {
			if len(r.unread) > 0 {
				r.unread, r.afterCR = bytes.TrimPrefix(r.unread, []byte("\n")), false
			} else if err := r.fill(inEvent); err != nil {
				return err
			}
		}
		part, _, ended := bytes.Cut(r.unread, []byte("\n"))
		part, _, r.afterCR = bytes.Cut(part, []byte("\r"))
		take(part)
		if ended || r.afterCR {
			r.unread = r.unread[len(part)+1:]
			return nil
		}
		r.unread = nil
	}
}

func (r *EventReader) fill(inEvent bool) error {
	if r.piece != nil && !inEvent {
		pieces.Put(r.piece)
		r.piece = nil
	} else if r.piece == nil && inEvent && r.busy {
		r.piece = pieces.Get().(*[bufferSize]byte)
	}
	if r.err != nil {
		return r.err
	}
	buffer := r.idle[:]
	if r.piece != nil {
		buffer = r.piece[:]
	}
	n, err := r.input.Read(buffer)
	r.unread, r.busy, r.err = buffer[:n], n >= idleBufferSize, err
	return nil
}

// A fieldLine sends the value of a data line to the gatherer, and keeps any other line.
type fieldLine struct {
	data          *gatherer
	joins, isData bool
	inValue       bool
	text          []byte
}

func (l *fieldLine) add(part []byte) {
	if !l.isData {
		name, value, found := bytes.Cut(part, []byte(":"))
		if found && len(l.text)+len(name) <= len("\ufeffdata") {
			l.isData = string(bytes.TrimPrefix(append(l.text, name...), byteOrderMark)) == "data"
		}
		if !l.isData {
			l.text = append(l.text, part[:min(len(part), MaxFieldBytes+1-len(l.text))]...)
			return
		}
		if part = value; l.joins {
			l.data.add([]byte("\n"))
		}
	}
	if !l.inValue && len(part) > 0 {
		part, l.inValue = bytes.TrimPrefix(part, []byte(" ")), true
	}
	l.data.add(part)
}

// A gatherer collects a message in pooled pieces, so that it is allocated once, at its
// exact size. Past the limit, it keeps only an outline.
type gatherer struct {
	limit, size int
	parts       [][]byte
	skimmer     skimmer
}

func (g *gatherer) add(text []byte) {
	if g.size += len(text); g.size > g.limit {
		for _, part := range g.parts {
			g.skimmer.skim(part)
		}
		g.release()
		g.skimmer.skim(text)
		return
	}
	for len(text) > 0 {
		if len(g.parts) == 0 || len(g.parts[len(g.parts)-1]) == bufferSize {
			g.parts = append(g.parts, pieces.Get().(*[bufferSize]byte)[:0])
		}
		last := &g.parts[len(g.parts)-1]
		n := min(len(text), bufferSize-len(*last))
		*last, text = append(*last, text[:n]...), text[n:]
	}
}

func (g *gatherer) frame() Frame {
	if g.size > g.limit {
		return Frame{Exceeded: g.limit, Outlines: g.skimmer.finish()}
	}
	return Frame{Data: bytes.TrimPrefix(bytes.Join(g.parts, nil), byteOrderMark)}
}

func (g *gatherer) release() {
	for _, part := range g.parts {
		pieces.Put((*[bufferSize]byte)(part[:bufferSize]))
	}
	g.parts = nil
}

// Parts returns the event as it is written, in parts, so that its data is not copied.
func (e Event) Parts() [][]byte {
	var head []byte
	for _, field := range []struct {
		prefix string
		value  []byte
	}{{": ", e.Comment}, {"event: ", e.Name}, {"id: ", e.ID}, {"retry: ", e.Retry}} {
		if field.value != nil {
			head = append(append(append(head, field.prefix...), field.value...), '\n')
		}
	}
	if !e.HasData {
		return [][]byte{append(head, '\n')}
	}
	return [][]byte{append(head, "data: "...), OneLine(e.Data), []byte("\n\n")}
}

// ReadBody is [ReadAll] for a body that may have declared its size; if not, that is -1.
func ReadBody(input io.Reader, size int64, limit int) (Frame, error) {
	if size < 0 || size > int64(limit) {
		return ReadAll(input, limit)
	}
	data := make([]byte, size)
	_, err := io.ReadFull(input, data)
	return bound(data, limit), err
}
