package framing

import (
	"bytes"
	"errors"
	"io"
	"strings"
	"testing"
	"testing/iotest"
)

func rewriteEvents(t *testing.T, input io.Reader, limit int) (rewritten string, events []Event) {
	reader := NewEventReader(input, func() int { return limit })
	for {
		event, err := reader.Next()
		if err != nil {
			if !errors.Is(err, io.EOF) && !errors.Is(err, errLongField) {
				t.Fatal(err)
			}
			return rewritten, events
		}
		rewritten, events = rewritten+string(bytes.Join(event.Parts(), nil)), append(events, event)
	}
}

func TestEventsKeepTheirMeaning(t *testing.T) {
	long := strings.Repeat("x", 3*bufferSize)
	for stream, want := range map[string]string{
		"event: message\nid: 7\nretry: 10\ndata: {\ndata:}\n\n": "event: message\nid: 7\nretry: 10\ndata: { }\n\n",
		"\ufeffdata:a\r\n\r\ndata: b\r\rdata:  c\n\n":           "data: a\n\ndata: b\n\ndata:  c\n\n",
		"id: 1\ndata:\n\nid\n\n":                                "id: 1\ndata: \n\nid: \n\n",
		":ping\ndata: a\n: inside\nother: x\nData: y\n\n":       ": ping\n\ndata: a\n\n",
		"data: " + long + "\n\ndata: b\n\ndata: cut short\n":    "data: " + long + "\n\ndata: b\n\n",
		"id: " + long + "\ndata: a\n\n":                         "",
	} {
		for _, input := range []io.Reader{strings.NewReader(stream), iotest.OneByteReader(strings.NewReader(stream))} {
			if got, _ := rewriteEvents(t, input, 1<<20); got != want {
				t.Errorf("%.80q became %.80q", stream, got)
			}
		}
	}
}

func TestAnEventOverTheLimitLeavesItsOutline(t *testing.T) {
	stream := `data: {"result":"` + strings.Repeat("x", 2*bufferSize) + "\",\ndata: \"id\":7}\n\ndata: next\n\n"
	_, events := rewriteEvents(t, strings.NewReader(stream), bufferSize+1)
	if len(events) != 2 || events[0].Data != nil || string(events[0].Outlines[0].ID) != "7" || string(events[1].Data) != "next" {
		t.Errorf("got %.200v", events)
	}
}

func FuzzEvents(f *testing.F) {
	f.Add("event: a\r\nid: 1\ndata: x\rdata\n\n: c\n")
	f.Fuzz(func(t *testing.T, stream string) {
		whole, _ := rewriteEvents(t, strings.NewReader(stream), 1<<20)
		bytewise, _ := rewriteEvents(t, iotest.OneByteReader(strings.NewReader(stream)), 1<<20)
		if whole != bytewise || strings.Contains(whole, "\r") {
			t.Errorf("read at once it is %q, and byte by byte %q", whole, bytewise)
		}
	})
}
