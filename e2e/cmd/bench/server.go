package main

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strconv"
)

// serveCommand is the first argument when this program runs itself as the server:
// serve-payloads CORPUS SIZE [ADDRESS]. With an address, it serves HTTP there.
const serveCommand = "serve-payloads"

const (
	greeting = `{"protocolVersion":"2025-06-18","capabilities":{"tools":{}},"serverInfo":{"name":"files","version":"1"}}`
	toolList = `{"tools":[{"name":"read_file","description":"Reads a file as text.","annotations":{"readOnlyHint":true},` +
		`"inputSchema":{"type":"object","properties":{"path":{"type":"string"}},"required":["path"]}},` +
		`{"name":"write_file","description":"Creates or replaces a file.","inputSchema":{"type":"object",` +
		`"properties":{"path":{"type":"string"},"content":{"type":"string"}},"required":["path","content"]}}]}`
	written = `{"content":[{"type":"text","text":"Written."}]}`
)

// serve answers like a file server that touches no file. It finds what it needs
// by searching, in whatever order a wrapper has put the members.
func serve(args []string) error {
	if len(args) < 2 {
		return errors.New("the server takes a corpus and a size")
	}
	size, err := strconv.Atoi(args[1])
	if err != nil {
		return err
	}
	text, err := mapCorpus(args[0])
	if err != nil {
		return err
	}
	block := `{"content":[{"type":"text","text":"`
	if filepath.Base(args[0]) == "image" {
		block = `{"content":[{"type":"image","mimeType":"image/png","data":"`
	}
	answer := func(reply, request []byte) []byte {
		_, rest, hasID := bytes.Cut(request, []byte(`"id":`))
		if !hasID {
			return reply
		}
		id := rest[:bytes.IndexAny(rest, ",}")]
		reply = append(append(append(reply, `{"jsonrpc":"2.0","id":`...), id...), `,"result":`...)
		switch {
		case bytes.Contains(request, []byte(`"name":"write_file"`)):
			reply = append(reply, written...)
		case bytes.Contains(request, []byte(`"name":"read_file"`)):
			serial, _ := strconv.Atoi(string(id))
			reply = append(text.appendPiece(append(reply, block...), serial, size), `"}]}`...)
		case bytes.Contains(request, []byte(`"tools/list"`)):
			reply = append(reply, toolList...)
		default:
			reply = append(reply, greeting...)
		}
		return append(reply, "}\n"...)
	}
	if len(args) > 2 {
		return serveHTTP(args[2], answer)
	}
	requests := bufio.NewReaderSize(os.Stdin, lineCapacity(size))
	for reply := []byte(nil); ; {
		request, err := requests.ReadSlice('\n')
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		reply = answer(reply[:0], request)
		if _, err := os.Stdout.Write(reply); err != nil {
			return err
		}
	}
}
