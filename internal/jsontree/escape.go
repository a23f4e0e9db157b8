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
//
// Source code has an escape every dozen bytes, and a search for each would be
// mispredicted. So it finds those of a block at once, and copies more than it needs.
func appendUnescaped(text, raw []byte) []byte {
	// Text never grows by decoding, so out has as much room left as raw has bytes.
	out, n := slices.Grow(text, len(raw))[:len(text)+len(raw)], len(text)
	for len(raw) >= 3*blockBytes {
		window, at := (*[3 * blockBytes]byte)(raw), uint(0)
		for marks := backslashes((*block)(raw)); marks != 0; marks &= ^uint64(0) << at {
			escape := uint(bits.TrailingZeros64(marks)) % blockBytes
			copyBlock((*block)(out[n:n+blockBytes:n+blockBytes]), (*block)(window[at%blockBytes:]))
			n += int(escape - at)
			if kind := window[escape+1]; kind != 'u' {
				out[n], n, at = shortEscapes[kind], n+1, escape+2
			} else {
				r, width := unescape(window[escape:])
				n, at = n+utf8.EncodeRune(out[n:], r), escape+uint(width)
			}
		}
		copyBlock((*block)(out[n:n+blockBytes:n+blockBytes]), (*block)(window[at%(2*blockBytes):]))
		end := max(at, blockBytes)
		n, raw = n+int(end-at), raw[end:]
	}
	for out = out[:n]; ; {
		plain := bytes.IndexByte(raw, '\\')
		if plain < 0 {
			return append(out, raw...)
		}
		r, width := unescape(raw[plain:])
		out, raw = utf8.AppendRune(append(out, raw[:plain]...), r), raw[plain+width:]
	}
}

const blockBytes = 64

type block [blockBytes]byte

// copyBlock moves quarters, which need no call to memmove.
func copyBlock(to, from *block) {
	type quarter = [blockBytes / 4]byte
	*(*quarter)(to[0:]) = *(*quarter)(from[0:])
	*(*quarter)(to[16:]) = *(*quarter)(from[16:])
	*(*quarter)(to[32:]) = *(*quarter)(from[32:])
	*(*quarter)(to[48:]) = *(*quarter)(from[48:])
}

// backslashes returns their positions as bits.
func backslashes(b *block) uint64 {
	return backslashesOf(b[0:]) | backslashesOf(b[8:])<<8 | backslashesOf(b[16:])<<16 | backslashesOf(b[24:])<<24 |
		backslashesOf(b[32:])<<32 | backslashesOf(b[40:])<<40 | backslashesOf(b[48:])<<48 | backslashesOf(b[56:])<<56
}

// backslashesOf does so for the first eight bytes.
func backslashesOf(raw []byte) uint64 {
	const ones, low, gather = 0x0101010101010101, 0x7f7f7f7f7f7f7f7f, 0x0002040810204081
	word := binary.LittleEndian.Uint64(raw) ^ ones*'\\'
	return ^(word&low + low | word | low) * gather >> 56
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
