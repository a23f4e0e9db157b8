package main

import (
	"bytes"
	"encoding/json/jsontext"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"unicode/utf8"
)

// corpusBytes is about how much text there is of each kind.
const corpusBytes = 16 << 20

// corpus is text that is already escaped for a JSON string.
type corpus []byte

func (b *bench) corpusPath(kind string) string { return filepath.Join(b.root, kind) }

func (b *bench) loadCorpus(kind string) error {
	if b.corpora[kind] != nil {
		return nil
	}
	text, err := corpora[kind]()
	if err != nil {
		return err
	}
	quoted, err := jsontext.AppendQuote(nil, bytes.ToValidUTF8(text, nil))
	if err != nil {
		return err
	}
	if err := os.WriteFile(b.corpusPath(kind), quoted[1:len(quoted)-1], 0o600); err != nil {
		return err
	}
	b.corpora[kind], err = mapCorpus(b.corpusPath(kind))
	return err
}

// mapCorpus costs a starting server nothing, and many servers share the pages.
func mapCorpus(path string) (corpus, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	return syscall.Mmap(int(file.Fd()), 0, int(info.Size()), syscall.PROT_READ, syscall.MAP_SHARED)
}

// appendPiece appends about size bytes. Each serial number gives a piece from
// another place, which starts with that number, so that no two are alike.
func (c corpus) appendPiece(out []byte, serial, size int) []byte {
	const (
		stride = 1_000_003 * 4 // keeps base64 aligned
		margin = 4096          // for cutAfter
	)
	end := len(out) + size
	out = fmt.Appendf(out, "%012d", serial)
	for len(out) < end {
		length := min(end-len(out), len(c)/2)
		start := c.cutAfter(serial * stride % (len(c) - length - margin) &^ 3)
		out = append(out, c[start:c.cutAfter(start+length)]...)
		serial++
	}
	return out
}

// cutAfter finds the first place from i on that splits no escape and no character.
func (c corpus) cutAfter(i int) int {
	const longestEscape = len(`\u0000`)
	for i < len(c) && (!utf8.RuneStart(c[i]) || bytes.IndexByte(c[max(0, i-longestEscape+1):i], '\\') >= 0) {
		i++
	}
	return min(i, len(c))
}
