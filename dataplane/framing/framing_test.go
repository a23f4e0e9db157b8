package framing

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"runtime"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/agentgate-mcp/agentgate/internal/jsontree"
)

func lsp(body string) string { return fmt.Sprintf("Content-Length: %d\r\n\r\n%s", len(body), body) }

// readAll shows an oversize frame as its ids.
func readAll(input io.Reader, format Format, limit int) (frames []string, end Format, err error) {
	r := NewReader(input, format, func() int { return limit })
	for {
		frame, err := r.Next()
		if errors.Is(err, io.EOF) {
			return frames, r.Format(), nil
		}
		if err != nil {
			return frames, r.Format(), err
		}
		shown := string(frame.Data)
		if frame.Exceeded > 0 {
			shown = "over"
			for _, outline := range frame.Outlines {
				shown += " " + string(outline.ID)
			}
		}
		frames = append(frames, shown)
	}
}

func TestReader(t *testing.T) {
	const limit = 3 * bufferSize
	filler := func(total int, around string) string {
		return fmt.Sprintf(around, strings.Repeat("x", total-len(around)+len("%s")))
	}
	largest, idLast := filler(limit, `{"a":"%s"}`), filler(limit+1, `{"result":"%s","id":7}`)
	for name, c := range map[string]struct {
		format, end Format
		input       string
		want        []string
	}{
		"lines":                  {Auto, Line, "{}\n[]\n", []string{"{}", "[]"}},
		"as an editor saves it":  {Auto, Line, "\ufeff{}\r\n\r\n \t\n[]", []string{"{}", "[]"}},
		"spaces are kept":        {Line, Line, " { } \n", []string{" { } "}},
		"lsp":                    {Auto, LSP, lsp("{\n}") + lsp("[]"), []string{"{\n}", "[]"}},
		"lsp, loosely":           {Auto, LSP, "\ufeffContent-Type: a/b\ncontent-length:2\nX-Other: 1\n\n{}\r\n", []string{"{}"}},
		"noise amid lsp":         {LSP, LSP, "note: ready\n" + lsp("{}"), []string{"note: ready", "{}"}},
		"a bad length":           {LSP, LSP, "Content-Length: -1\r\n\r\n" + lsp("{}"), []string{"Content-Length: -1", "{}"}},
		"no headers in lines":    {Auto, Line, "{}\nContent-Length: 2\n\n[]\n", []string{"{}", "Content-Length: 2", "[]"}},
		"at the limit":           {Line, Line, largest + "\r\n{}\n", []string{largest, "{}"}},
		"just over":              {Line, Line, idLast + "\n{}\n", []string{"over 7", "{}"}},
		"far over, in a batch":   {Line, Line, "[" + idLast + "," + largest + `,{"id":"b"}]` + "\n{}\n", []string{`over 7 "b"`, "{}"}},
		"over, in lsp":           {LSP, LSP, lsp(idLast) + lsp("{}"), []string{"over 7", "{}"}},
		"over, and never ending": {Line, Line, `{"id":1,"a":"` + largest, []string{"over 1"}},
	} {
		t.Run(name, func(t *testing.T) {
			for _, input := range []io.Reader{strings.NewReader(c.input), iotest.HalfReader(strings.NewReader(c.input))} {
				got, end, err := readAll(input, c.format, limit)
				if err != nil || end != c.end || !slices.Equal(got, c.want) {
					t.Errorf("got %.60q in %s, %v; want %.60q in %s", got, end, err, c.want, c.end)
				}
			}
		})
	}
}

func TestABodyCutShortIsAnError(t *testing.T) {
	if frames, _, err := readAll(strings.NewReader("Content-Length: 9\r\n\r\n{}"), LSP, 99); err == nil {
		t.Errorf("got %q", frames)
	}
}

type letters struct{}

func (letters) Read(p []byte) (int, error) {
	for i := range p {
		p[i] = 'x'
	}
	return len(p), nil
}

func TestSkippingTakesBoundedMemory(t *testing.T) {
	const limit, size = 1 << 10, 16 << 20
	message := func() io.Reader {
		return io.MultiReader(strings.NewReader(`{"result":"`), io.LimitReader(letters{}, size), strings.NewReader(`","id":5}`))
	}
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	frames, _, _ := readAll(message(), Line, limit)
	body, _ := ReadAll(message(), limit)
	runtime.ReadMemStats(&after)
	if !slices.Equal(frames, []string{"over 5"}) || string(body.Outlines[0].ID) != "5" {
		t.Errorf("got %q and %v", frames, body)
	}
	if used := after.TotalAlloc - before.TotalAlloc; used > size/16 {
		t.Errorf("allocated %d bytes", used)
	}
}

func TestSkim(t *testing.T) {
	for text, want := range map[string]string{
		`{"params":{"id":1,"method":"x"},"method":"a","id":2}`:  `2 a false;`,
		`{"result":"\\\",\"id\":1,\\","\u0069d" : "a,\"}" }`:    `"a,\"}"  true;`,
		`{"ID":1,"id":2,"id":3,"Error":{}}`:                     `2  true;`,
		`{"id":9007199254740993,"method":"a","params":{"b":[[[`: `9007199254740993 a false;`,
		`{"id":{"id":1},"method":"a"}`:                          ` a false;`,
		`[1,{"id":1},{"id":-2e3}] {"id":3}`:                     `1  false;-2e3  false;`,
		`{"id":"` + strings.Repeat("x", MaxIDBytes) + `"}`:      ``,
		`[INFO] sent {"id":1,"result":{}}`:                      ``,
		`sent {"id":1,"result":{}}`:                             ``,
	} {
		var got strings.Builder
		for _, o := range Skim([]byte(text)) {
			fmt.Fprintf(&got, "%s %s %t;", o.ID, o.Method, o.HasAnswer)
		}
		if got.String() != want {
			t.Errorf("%.60s: got %s, want %s", text, got.String(), want)
		}
	}
	if n := len(Skim([]byte("[" + strings.Repeat(`{"id":1},`, 2*MaxOutlines)))); n != MaxOutlines {
		t.Errorf("kept %d outlines", n)
	}
}

func TestOneMessageStaysOneLine(t *testing.T) {
	var out bytes.Buffer
	w := NewWriter(&out, func() Format { return Line })
	w.Write([]byte("{\"a\":\r{\"method\":\"hidden\"}\n}"))
	if err := w.Flush(); err != nil || out.String() != "{\"a\": {\"method\":\"hidden\"} }\n" {
		t.Errorf("wrote %q, %v", out.String(), err)
	}
}

// However a stream is cut into reads, it gives the same frames, within the limit.
func FuzzReader(f *testing.F) {
	f.Add("{}\r\n\n[1]", 8)
	f.Add(lsp(`{"id":1,"result":"long enough"}`)+lsp("{}"), 20)
	f.Fuzz(func(t *testing.T, input string, limit int) {
		limit = limit&0xff + len("over")
		whole, _, _ := readAll(strings.NewReader(input), Auto, limit)
		pieces, _, _ := readAll(iotest.OneByteReader(strings.NewReader(input)), Auto, limit)
		if !slices.Equal(whole, pieces) {
			t.Errorf("%q in one read, but %q in many", whole, pieces)
		}
		for _, frame := range whole {
			if len(frame) > limit && !strings.HasPrefix(frame, "over") {
				t.Errorf("%q is over %d", frame, limit)
			}
		}
	})
}

// Where the parser finds an id, the skimmer finds the same one.
func FuzzSkim(f *testing.F) {
	f.Add(`{"result":{"id":"\""},"id":"a\\"}`)
	f.Add(` { "Id" : 1 , "id" : 2.50 } `)
	f.Fuzz(func(t *testing.T, text string) {
		outlines := Skim([]byte(text))
		root, _ := jsontree.Parse([]byte(text), jsontree.DefaultDepth)
		id := root.Get("id")
		if id.Kind() != jsontree.String && id.Kind() != jsontree.Number || len(id.Raw()) > MaxIDBytes {
			return
		}
		if len(outlines) != 1 || !bytes.Equal(outlines[0].ID, id.Raw()) {
			t.Errorf("got %v, want the id %s", outlines, id.Raw())
		}
	})
}

func BenchmarkReadLine(b *testing.B) {
	for _, size := range []int{200, 64 << 10, 1 << 20} {
		b.Run(fmt.Sprint(size), func(b *testing.B) {
			line := strings.Repeat("x", size) + "\n"
			var input strings.Reader
			r := NewReader(&input, Line, func() int { return size })
			b.SetBytes(int64(size))
			for b.Loop() {
				input.Reset(line)
				if _, err := r.Next(); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
