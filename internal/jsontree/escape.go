package jsontree

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"math/bits"
	"slices"
	"unicode/utf16"
	"unicode/utf8"
)

// Decoding is done here, rather than by jsontext, because an edit has to map an
// offset in decoded text back to the source, and the two must agree exactly.

// appendUnescaped decodes the inside of a string that the parser has accepted.
func appendUnescaped(text, raw []byte) []byte {
	const wordBytes, ones = 8, 0x0101010101010101
	n, at := len(text), 0
	// Text never grows by decoding, so there is room to copy whole words.
	out := slices.Grow(text, len(raw))[:n+len(raw)]
	for at < len(raw) {
		if at+wordBytes <= len(raw) {
			word := binary.LittleEndian.Uint64(raw[at:])
			binary.LittleEndian.PutUint64(out[n:], word)
			word ^= ones * '\\'
			backslashes := (word - ones) &^ word & (ones << 7)
			if backslashes == 0 {
				n, at = n+wordBytes, at+wordBytes
				continue
			}
			plain := bits.TrailingZeros64(backslashes) / 8
			n, at = n+plain, at+plain
		}
		switch {
		case raw[at] != '\\':
			out[n], n, at = raw[at], n+1, at+1
		case raw[at+1] != 'u':
			out[n], n, at = shortEscapes[raw[at+1]], n+1, at+2
		default:
			r, width := unescape(raw[at:])
			n, at = n+utf8.EncodeRune(out[n:], r), at+width
		}
	}
	return out[:n]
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
	var unit [2]byte
	_, _ = hex.Decode(unit[:], escape[2:6]) // the parser checked the digits
	return rune(binary.BigEndian.Uint16(unit[:]))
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
