package harness

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"net/textproto"
	"slices"
	"strconv"
)

// Transport carries whole messages, unchanged. Receive is called from one
// goroutine, and its first error ends the connection.
type Transport interface {
	Send(message []byte) error
	Receive() ([]byte, error)
	// Close ends the sending side. Replies may still arrive.
	Close() error
}

// Lines frames messages as MCP's stdio transport does.
func Lines(r io.Reader, w io.WriteCloser) Transport { return lines{bufio.NewReader(r), w} }

type lines struct {
	r *bufio.Reader
	io.WriteCloser
}

func (l lines) Send(message []byte) error {
	_, err := l.Write(append(slices.Clip(message), '\n'))
	return err
}

func (l lines) Receive() ([]byte, error) {
	line, err := l.r.ReadBytes('\n')
	if len(line) == 0 {
		return nil, err
	}
	return bytes.TrimSuffix(line, []byte("\n")), nil
}

// LSP frames messages with a Content-Length header.
func LSP(r io.Reader, w io.WriteCloser) Transport { return lsp{bufio.NewReader(r), w} }

type lsp struct {
	r *bufio.Reader
	io.WriteCloser
}

func (l lsp) Send(message []byte) error {
	_, err := fmt.Fprintf(l, "Content-Length: %d\r\n\r\n%s", len(message), message)
	return err
}

func (l lsp) Receive() ([]byte, error) {
	header, err := textproto.NewReader(l.r).ReadMIMEHeader()
	if err != nil {
		return nil, err
	}
	length, err := strconv.ParseUint(header.Get("Content-Length"), 10, 31)
	if err != nil {
		return nil, err
	}
	message := make([]byte, length)
	_, err = io.ReadFull(l.r, message)
	return message, err
}
