// Package framing cuts a byte stream into messages, and joins messages into one.
package framing

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"strconv"
	"sync"
	"sync/atomic"
)

// Format is a way to mark where a message ends.
type Format string

// Formats. Auto is whichever of the other two the first message uses.
const (
	Auto Format = "auto"
	Line Format = "line"
	LSP  Format = "lsp"
)

// The size of a pipe, so that one read or write can move all that it holds.
const bufferSize = 64 << 10

var byteOrderMark = []byte("\xef\xbb\xbf")

// Frame is one message, which the receiver may keep.
type Frame struct {
	Data []byte
	// Exceeded is the size limit, if the message was over it. Only its Outlines are kept then.
	Exceeded int
	Outlines []Outline
}

// Reader reads frames. It skips blank lines and byte-order marks.
type Reader struct {
	input  *bufio.Reader
	limit  func() int
	format atomic.Value
}

// NewReader reads frames of at most limit() bytes.
func NewReader(input io.Reader, format Format, limit func() int) *Reader {
	r := &Reader{input: bufio.NewReaderSize(input, bufferSize), limit: limit}
	r.format.Store(format)
	return r
}

// Format is Auto until the first message shows otherwise. Any goroutine may ask.
func (r *Reader) Format() Format { return r.format.Load().(Format) }

// Next returns the next frame, or io.EOF. Between LSP messages, a line that is
// no header is a frame of its own, so stray output never ends the stream.
func (r *Reader) Next() (Frame, error) {
	length := -1
	for {
		line, err := r.readLine()
		if err != nil {
			return Frame{}, err
		}
		if line.Exceeded == 0 && len(bytes.TrimSpace(line.Data)) == 0 {
			if length >= 0 {
				r.format.Store(LSP)
				return r.readBody(length)
			}
			continue
		}
		if r.Format() == Line || !readHeader(line.Data, &length) {
			r.format.CompareAndSwap(Auto, Line)
			return line, nil
		}
	}
}

// readHeader reports whether line is an LSP header, and notes the length that it gives.
func readHeader(line []byte, length *int) bool {
	name, value, found := bytes.Cut(line, []byte(":"))
	if !found || bytes.ContainsAny(name, `{[" `) {
		return false
	}
	if !bytes.EqualFold(name, []byte("Content-Length")) {
		return *length >= 0 || bytes.EqualFold(name, []byte("Content-Type"))
	}
	n, err := strconv.Atoi(string(bytes.TrimSpace(value)))
	*length = n
	return err == nil && n >= 0
}

// A long line is gathered in pooled pieces, so that it is allocated once, at its exact size.
var pieces = sync.Pool{New: func() any { return new([bufferSize]byte) }}

func (r *Reader) readLine() (Frame, error) {
	var parts [][]byte
	defer func() {
		for _, part := range parts {
			pieces.Put((*[bufferSize]byte)(part))
		}
	}()
	for size := 0; ; {
		part, err := r.input.ReadSlice('\n')
		size += len(part)
		more, limit := errors.Is(err, bufio.ErrBufferFull), r.limit()
		switch {
		case size == 0:
			return Frame{}, err
		case size > limit+len("\r\n")+len(byteOrderMark):
			return r.skipLine(append(parts, part), more, limit), nil
		case more:
			piece := pieces.Get().(*[bufferSize]byte)
			parts = append(parts, piece[:copy(piece[:], part)])
		default:
			line := bytes.Join(append(parts, part), nil)
			return bound(bytes.TrimSuffix(bytes.TrimSuffix(line, []byte("\n")), []byte("\r")), limit), nil
		}
	}
}

func (r *Reader) skipLine(parts [][]byte, more bool, limit int) Frame {
	var s skimmer
	for _, part := range parts {
		s.skim(part)
	}
	for more {
		part, err := r.input.ReadSlice('\n')
		s.skim(part)
		more = errors.Is(err, bufio.ErrBufferFull)
	}
	return Frame{Exceeded: limit, Outlines: s.finish()}
}

func (r *Reader) readBody(length int) (Frame, error) {
	limit := r.limit()
	if length > limit {
		return skip(io.LimitReader(r.input, int64(length)), limit)
	}
	body := make([]byte, length)
	if _, err := io.ReadFull(r.input, body); err != nil {
		return Frame{}, fmt.Errorf("a message of %d bytes was cut short: %w", length, err)
	}
	return bound(body, limit), nil
}

// ReadAll reads a whole stream, such as an HTTP body, as one frame.
func ReadAll(input io.Reader, limit int) (Frame, error) {
	data, err := io.ReadAll(io.LimitReader(input, int64(limit)+1))
	if err != nil {
		return Frame{}, err
	}
	if len(data) > limit {
		return skip(io.MultiReader(bytes.NewReader(data), input), limit)
	}
	return bound(data, limit), nil
}

func skip(message io.Reader, limit int) (Frame, error) {
	var s skimmer
	_, err := io.Copy(&s, message)
	return Frame{Exceeded: limit, Outlines: s.finish()}, err
}

func bound(data []byte, limit int) Frame {
	data = bytes.TrimPrefix(data, byteOrderMark)
	if len(data) > limit {
		return Frame{Exceeded: limit, Outlines: Skim(data)}
	}
	return Frame{Data: data}
}
