package injection

import (
	"bytes"
	"encoding/base64"
	"encoding/hex"
	"slices"
	"unicode/utf8"
)

const (
	// MaxEncodingDepth is how many layers of base64 or hexadecimal are undone.
	MaxEncodingDepth = 2
	// MinEncodedBytes is the length of the shortest run that is decoded.
	MinEncodedBytes = 32

	// Any such run holds a whole probe, so the bytes between probes need no look.
	probeBytes  = 12
	probeStride = MinEncodedBytes - probeBytes

	// encodedPoints are added when what was encoded scores at least as much by itself.
	encodedPoints = 3
)

// base64Byte is 1 for the digits of both base64 alphabets.
var base64Byte = func() (table [256]uint8) {
	for _, c := range []byte("ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/-_") {
		table[c] = 1
	}
	return table
}()

// scoreEncoded scores the runs of base64 and hexadecimal that hold text.
func scoreEncoded(text []byte, source Source, exempt []string, decodings int) (best Result) {
	for run := nextRun(text, 0); run.start < run.end; run = nextRun(text, run.end) {
		var sample [MinEncodedBytes]byte
		decode := decoderFor(text[run.start : run.start+MinEncodedBytes])
		if !looksLikeText(decode.into(sample[:0], text[run.start:run.start+MinEncodedBytes])) {
			continue
		}
		run.end = wrappedEnd(text, run)
		inner := score(decode.into(nil, text[run.start:run.end]), source, exempt, decodings)
		if inner.Score >= encodedPoints && !slices.Contains(exempt, encodedSignal) && !slices.Contains(inner.Flags, encodedSignal) {
			inner.Score, inner.Flags = inner.Score+encodedPoints, append(inner.Flags, encodedSignal)
		}
		if inner.Score > best.Score {
			best = Result{inner.Score, inner.Flags, run.start, run.end}
		}
	}
	return best
}

// nextRun finds the next long run of base64 digits, or an empty span.
func nextRun(text []byte, from int) span {
	t := &base64Byte
	for at := from; at+probeBytes <= len(text); at += probeStride {
		p := (*[probeBytes]byte)(text[at:])
		if t[p[0]]&t[p[1]]&t[p[2]]&t[p[3]]&t[p[4]]&t[p[5]]&t[p[6]]&t[p[7]]&t[p[8]]&t[p[9]]&t[p[10]]&t[p[11]] == 0 {
			continue
		}
		run := span{at, runEnd(text, at+probeBytes)}
		for run.start > from && t[text[run.start-1]] != 0 {
			run.start--
		}
		if run.start > 0 && text[run.start-1] == '\\' { // the n of an escaped line break
			run.start++
		}
		if run.end-run.start >= MinEncodedBytes {
			return run
		}
	}
	return span{}
}

func runEnd(text []byte, at int) int {
	t := &base64Byte
	for ; at+8 <= len(text); at += 8 {
		if p := (*[8]byte)(text[at:]); t[p[0]]&t[p[1]]&t[p[2]]&t[p[3]]&t[p[4]]&t[p[5]]&t[p[6]]&t[p[7]] == 0 {
			break
		}
	}
	for at < len(text) && t[text[at]] != 0 {
		at++
	}
	return at
}

// wrappedEnd extends a run over the lines that continue it, as in mail.
func wrappedEnd(text []byte, line span) int {
	for (line.end-line.start)%4 == 0 && line.end-line.start >= MinEncodedBytes {
		rest := bytes.TrimPrefix(text[line.end:], []byte("\r"))
		if !bytes.HasPrefix(rest, []byte("\n")) {
			break
		}
		line.start = len(text) - len(rest) + 1
		line.end = runEnd(text, line.start)
	}
	return line.end
}

type decoder uint8

const (
	fromBase64 decoder = iota
	fromHex
)

func decoderFor(sample []byte) decoder {
	if slices.ContainsFunc(sample, func(c byte) bool { return !isHex(c) }) {
		return fromBase64
	}
	return fromHex
}

// into appends as much of run as decodes; what comes before a fault is still read.
func (d decoder) into(buffer, run []byte) []byte {
	switch {
	case d == fromHex:
		buffer, _ = hex.AppendDecode(buffer, run)
	case bytes.IndexByte(run, '-') >= 0 || bytes.IndexByte(run, '_') >= 0:
		buffer, _ = base64.RawURLEncoding.AppendDecode(buffer, run)
	default:
		buffer, _ = base64.RawStdEncoding.AppendDecode(buffer, run)
	}
	return buffer
}

func looksLikeText(sample []byte) bool {
	for len(sample) >= utf8.UTFMax { // the last character may be cut short
		r, size := utf8.DecodeRune(sample)
		if r == utf8.RuneError || r < ' ' && r != '\n' && r != '\r' && r != '\t' {
			return false
		}
		sample = sample[size:]
	}
	return len(sample) > 0
}
