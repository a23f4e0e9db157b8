package framing

import (
	"bufio"
	"bytes"
	"io"
	"strconv"
)

// Writer frames messages, and buffers them until Flush.
type Writer struct {
	output *bufio.Writer
	format func() Format
}

// NewWriter writes in format(), which is Line unless it is LSP.
func NewWriter(output io.Writer, format func() Format) *Writer {
	return &Writer{bufio.NewWriterSize(output, bufferSize), format}
}

// Write adds one message, which must be valid JSON. Flush reports any error.
func (w *Writer) Write(message []byte) {
	if w.format() == LSP {
		_, _ = w.output.WriteString("Content-Length: " + strconv.Itoa(len(message)) + "\r\n\r\n")
		_, _ = w.output.Write(message)
		return
	}
	_, _ = w.output.Write(OneLine(message))
	_ = w.output.WriteByte('\n')
}

// Flush writes out what is buffered.
func (w *Writer) Flush() error { return w.output.Flush() }

// OneLine turns the line breaks of valid JSON, which can only be white space,
// into spaces. Left in, they would let one message that was judged arrive as
// several that were not. Some readers, such as Python's, end a line at a lone CR.
func OneLine(message []byte) []byte {
	for _, lineBreak := range []byte("\n\r") {
		if bytes.IndexByte(message, lineBreak) >= 0 {
			message = bytes.ReplaceAll(message, []byte{lineBreak}, []byte(" "))
		}
	}
	return message
}
