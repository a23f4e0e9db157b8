package secrets

import (
	"bytes"
	"slices"
	"strings"
)

const (
	dashes = "-----"
	// A line of a key has at least this much base64, unless it is the last.
	minKeyLine = 20
	// Between two lines there may be quotes, escapes, indentation or a line number.
	maxLineGap = 32
	// Before the first there may be headers, such as Proc-Type and DEK-Info.
	maxHeaderGap = 160
)

// keyMarker returns the end of the marker whose first word is at i, if it is a private key's.
func (s *search) keyMarker(i int) (end int, ok bool) {
	end = s.skip(i, upper|digit|blank, maxNameBytes)
	return s.skip(end, hyphen, len(dashes)), s.at(end) == '-' && contains(s.text[i:end], "PRIVATE KEY")
}

// privateKey checks for a key block, whole or cut short, whose BEGIN is at this position.
func (s *search) privateKey(at int) {
	if s.at(at-1) != '-' && s.at(at-2) != '-' {
		return
	}
	body, ok := s.keyMarker(at)
	if !ok {
		return
	}
	end := s.wholeKeyEnd(body)
	if end == body {
		end = s.keyLinesEnd(body, maxHeaderGap)
	}
	if end > body {
		s.addKey(s.skipBack(s.skipBack(at, blank, 1), hyphen, len(dashes)), end)
	}
}

func (s *search) addKey(start, end int) {
	s.matches = append(s.matches, Match{Start: start, End: end, Rule: RulePrivateKey, Strong: true})
	s.skipTo = end
}

// wholeKeyEnd returns the end of the END marker if a key lies between, and otherwise body.
func (s *search) wholeKeyEnd(body int) int {
	length := bytes.Index(s.text[body:min(len(s.text), body+MaxValueBytes)], []byte(dashes[1:]))
	if length < 0 {
		return body
	}
	marker := s.skip(s.skip(body+length, hyphen, len(dashes)+1), blank, 1)
	end, ok := s.keyMarker(marker)
	if !ok || !s.hasPrefix(marker, "END ") || !isKeyBody(s.text[body:body+length]) {
		return body
	}
	return end
}

// isKeyBody tells a key from the code or the ellipsis that may lie between two markers.
func isKeyBody(body []byte) bool {
	encoded := 0
	for i := 0; i < len(body); i++ {
		length := runLength(body[i:], base64Char)
		if length >= minKeyLine && !isFilledIn(body[i:i+length]) {
			encoded += length
		}
		i += length
	}
	short := bytes.Trim(bytes.ReplaceAll(body, []byte(`\n`), nil), "=\r\n ")
	return encoded > 0 && 3*encoded >= len(body)-maxHeaderGap ||
		len(short) >= minHeaderTokenBytes && base64Char.all(short) && !isStandIn(short)
}

func isKeyLine(line []byte) bool {
	return len(line) >= minKeyLine && upper.any(line) && (looksRandom(line) || contains(line, "AAAA"))
}

// keyLinesEnd returns the end of the lines of base64 that follow i, or i if there are none.
func (s *search) keyLinesEnd(i, firstGap int) int {
	end, gap := i, firstGap
	for limit := min(len(s.text), i+MaxValueBytes); i < limit && i-end <= gap && !s.hasPrefix(i, dashes); i++ {
		if s.text[i] == '\\' {
			i++
			continue
		}
		next := s.skip(i, base64Char, limit-i)
		line := s.text[i:next]
		for s.at(next) == '=' && next < i+len(line)+2 {
			next++
		}
		// A shorter line counts if the text, or the key, visibly ends with it.
		isLast := gap == maxLineGap && len(line) > 0 && i-end <= len(`\r\n`) &&
			(next == len(s.text) || s.at(next-1) == '=' && s.endsLine(next) && (next-i)%4 == 0 && lower.any(line))
		if isKeyLine(line) || isLast {
			end, gap = next, maxLineGap
		}
		i = max(i, next-1)
	}
	return end
}

// privateKeyTail checks for the last lines of a key whose start was cut off. The
// dash before its END is at this position.
func (s *search) privateKeyTail(at int) {
	end, ok := s.keyMarker(at + 1)
	if !ok {
		return
	}
	marker := s.skipBack(at, hyphen, len(dashes))
	start := marker
	// The last line may be short, so the first gap is wider.
	for i, gap := marker, maxLineGap+minKeyLine; i > max(s.skipTo, marker-MaxValueBytes) && start-i <= gap && s.text[i-1] != '-'; i-- {
		first := s.skipBack(i, base64Char, MaxValueBytes)
		if isKeyLine(s.text[first:i]) {
			start, gap = first, maxLineGap
			if s.at(first-1) == '\\' {
				start++
			}
		}
		i = min(i, first+1)
	}
	if start < marker {
		s.addKey(start, end)
	}
}

// puttyKey checks for the lines that follow "Private-Lines: " and their count.
func (s *search) puttyKey(count int) {
	start := s.skip(count, digit, 3)
	for limit := start + len("\r\n"); start < min(limit, len(s.text)) && s.text[start] < ' '; {
		start++
	}
	if end := s.keyLinesEnd(start, 0); end > start {
		if mac := bytes.Index(s.text[start:end], []byte("Private-MAC")); mac > 0 {
			end = start + len(bytes.TrimSpace(s.text[start:start+mac]))
		}
		s.addKey(start, end)
	}
}

// minUnsignedMedia is the size from which a data: URI is taken at its word.
const minUnsignedMedia = 256

var (
	mediaTypes = []string{"image/", "audio/", "video/", "font/", "application/font", "application/pdf", "application/octet-stream", "application/wasm"}
	// How PNG, JPEG, GIF, RIFF, icon, WOFF and PDF files start in base64.
	mediaSignatures = []string{"iVBORw0KGg", "/9j/", "R0lGOD", "UklGR", "AAABAA", "d09G", "JVBERi"}
)

// dataURI passes over the payload of a data: URI that holds an image or other media.
func (s *search) dataURI(at, payload int) {
	mediaType := s.skipBack(at, nameChar|dot|plusSlash, maxNameBytes)
	if !s.hasPrefix(mediaType-len("data:"), "data:") ||
		!slices.ContainsFunc(mediaTypes, func(prefix string) bool { return s.hasPrefix(mediaType, prefix) }) {
		return
	}
	end := s.skip(payload, base64Char, len(s.text))
	head := string(s.text[payload:min(end, payload+16)])
	if end-payload >= minUnsignedMedia || slices.ContainsFunc(mediaSignatures, func(signature string) bool { return strings.HasPrefix(head, signature) }) {
		s.skipTo = end
	}
}
