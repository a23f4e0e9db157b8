package jsontree

import (
	"bytes"
	"slices"
	"strconv"
	"unicode/utf16"
	"unicode/utf8"
)

// Decoding is done here, rather than by jsontext, because an edit has to map an
// offset in decoded text back to the source, and the two must agree exactly.

// appendUnescaped decodes the inside of a string that the parser has accepted.
func appendUnescaped(text, raw []byte) []byte {
	text = slices.Grow(text, len(raw))
	for {
		plain := bytes.IndexByte(raw, '\\')
		if plain < 0 {
			return append(text, raw...)
		}
		text, raw = append(text, raw[:plain]...), raw[plain:]
		for len(raw) > 0 && raw[0] == '\\' {
			r, width := unescape(raw)
			text, raw = utf8.AppendRune(text, r), raw[width:]
		}
	}
}

var shortEscapes = [256]byte{'"': '"', '\\': '\\', '/': '/', 'b': '\b', 'f': '\f', 'n': '\n', 'r': '\r', 't': '\t'}

// unescape reads the escape at the start of raw.
func unescape(raw []byte) (r rune, width int) {
	if raw[1] != 'u' {
		return rune(shortEscapes[raw[1]]), 2
	}
	r = codeUnit(raw)
	if !utf16.IsSurrogate(r) {
		return r, 6
	}
	if bytes.HasPrefix(raw[6:], []byte(`\u`)) {
		if pair := utf16.DecodeRune(r, codeUnit(raw[6:])); pair != utf8.RuneError {
			return pair, 12
		}
	}
	return utf8.RuneError, 6
}

func codeUnit(escape []byte) rune {
	unit, _ := strconv.ParseUint(string(escape[2:6]), 16, 16) // the parser checked the digits
	return rune(unit)
}

// rawLength returns how much of raw decodes to the next n bytes of text, and by
// how many bytes the last escape overshoots them.
func rawLength(raw []byte, n int) (length, overshoot int) {
	for n > 0 {
		plain := bytes.IndexByte(raw[length:length+n], '\\')
		if plain < 0 {
			return length + n, 0
		}
		r, width := unescape(raw[length+plain:])
		length += plain + width
		n -= plain + utf8.RuneLen(r)
	}
	return length, -n
}
