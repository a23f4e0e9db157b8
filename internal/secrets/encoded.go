package secrets

import (
	"bytes"
	"encoding/base64"
	"encoding/hex"
	"slices"
)

// MaxEncodings is how many layers of URL, base64 and hex encoding are looked through.
const MaxEncodings = 3

const (
	// Shorter runs cannot hold a secret that is recognisable once decoded.
	minBase64Run = 20
	minHexRun    = 32
	// Every built-in rule needs this much ASCII in a row, as in pwd=1234.
	minLegibleRun = 8
	// Tools wrap encoded text at 60 columns or more.
	minWrappedLine = 60

	anyBase64 = base64Char | hyphen | underscore
)

// FindEncoded is FindNamed that also looks through encodings. A secret inside
// base64 or hex takes the whole encoded run with it.
func (d *Detector) FindEncoded(name, text []byte) []Match {
	return d.findEncoded(name, text, MaxEncodings)
}

func (d *Detector) findEncoded(name, text []byte, layers int) []Match {
	plain := d.FindNamed(name, text)
	if layers == 0 {
		return plain
	}
	matches := append(d.findPercentEncoded(text, layers-1), plain...)
	var scratch []byte
	for start := nextRun(text, 0, anyBase64, minBase64Run); start < len(text); {
		end := wrappedRunEnd(text, start)
		for len(plain) > 0 && plain[0].End <= start {
			plain = plain[1:]
		}
		if covered := len(plain) > 0 && plain[0].Start <= start && end <= plain[0].End; !covered {
			if rule := d.ruleInRun(text[start:end], layers-1, &scratch); rule != "" {
				padding := len(text[end:]) - len(bytes.TrimLeft(text[end:], "="))
				matches = append(matches, Match{Start: start, End: end + min(padding, 2), Rule: rule, Strong: true})
			}
		}
		start = nextRun(text, end, anyBase64, minBase64Run)
	}
	return Merge(matches)
}

// nextRun returns the start of the next run of this class and length, or the end of the text.
// It probes from the far end of each possible run, so it reads a fraction of ordinary text.
func nextRun(text []byte, start int, class charClass, length int) int {
	for start+length <= len(text) {
		i := start + length - 1
		for i >= start && class.has(text[i]) {
			i--
		}
		if i < start {
			return start
		}
		start = i + 1
	}
	return len(text)
}

// wrappedRunEnd follows a run across the line ends that tools put into it.
func wrappedRunEnd(text []byte, start int) int {
	for {
		end := start + runLength(text[start:], anyBase64)
		rest := bytes.TrimPrefix(text[end:], []byte("\r"))
		if end-start < minWrappedLine || len(rest) < 2 || rest[0] != '\n' || !anyBase64.has(rest[1]) {
			return end
		}
		start = len(text) - len(rest) + 1
	}
}

// ruleInRun returns the rule of a secret that is encoded in the run, or "". Other
// text may be joined to its start, so every alignment is tried.
func (d *Detector) ruleInRun(run []byte, layers int, scratch *[]byte) string {
	*scratch = appendStandardBase64((*scratch)[:0], run)
	*scratch = slices.Grow(*scratch, len(*scratch))
	run, decoded := *scratch, (*scratch)[len(*scratch):cap(*scratch)]
	for i := nextRun(run, 0, hexDigit, minHexRun); i < len(run); {
		length := runLength(run[i:], hexDigit)
		for offset := range 2 {
			n, _ := hex.Decode(decoded, run[i+offset:i+length]) // an odd last digit is left out
			if rule := d.ruleInDecoded(decoded[:n], layers); rule != "" {
				return rule
			}
		}
		i = nextRun(run, i+length, hexDigit, minHexRun)
	}
	for offset := range 4 {
		whole := run[offset:]
		if len(whole)%4 == 1 {
			whole = whole[:len(whole)-1]
		}
		n, _ := base64.RawStdEncoding.Decode(decoded, whole) // the run holds nothing else
		if rule := d.ruleInDecoded(decoded[:n], layers); rule != "" {
			return rule
		}
	}
	return ""
}

var standardBase64 = [256]byte{'-': '-' ^ '+', '_': '_' ^ '/'}

func appendStandardBase64(out, run []byte) []byte {
	for line := range bytes.Lines(run) {
		out = append(out, bytes.TrimRight(line, "\r\n")...)
	}
	for i, c := range out {
		out[i] = c ^ standardBase64[c]
	}
	return out
}

// ruleInDecoded ignores weak matches amid binary data, where short keywords occur by chance.
func (d *Detector) ruleInDecoded(decoded []byte, layers int) string {
	// Ids, hashes and paths decode to noise. Only a user's own pattern could match that.
	if len(d.custom) == 0 && nextRun(decoded, 0, legible, minLegibleRun) == len(decoded) {
		return ""
	}
	for _, m := range d.findEncoded(nil, decoded, layers) {
		if !m.byContext || isPrintable(decoded[max(0, m.Start-len("password=")):m.End]) {
			return m.Rule
		}
	}
	return ""
}

func isPrintable(text []byte) bool {
	return !bytes.ContainsFunc(text, func(r rune) bool { return r > '~' || r < '\t' || r > '\r' && r < ' ' })
}

// percentAt decodes the %XX at i.
func percentAt(text []byte, i int) (c byte, ok bool) {
	if text[i] != '%' || i+2 >= len(text) {
		return 0, false
	}
	var decoded [1]byte
	_, err := hex.Decode(decoded[:], text[i+1:i+3])
	return decoded[0], err == nil
}

// findPercentEncoded decodes each word that has a %XX. Unlike net/url it lets a
// stray % stand, and it maps what it finds back to the encoded text.
func (d *Detector) findPercentEncoded(text []byte, layers int) (matches []Match) {
	var decoded []byte
	for end := 0; end < len(text); {
		percent := bytes.IndexByte(text[end:], '%')
		if percent < 0 {
			break
		}
		start := end + percent
		if _, ok := percentAt(text, start); !ok {
			end = start + 1
			continue
		}
		for start > 0 && bareChar.has(text[start-1]) {
			start--
		}
		end = start + runLength(text[start:], bareChar)
		decoded = appendPercentDecoded(decoded[:0], text[start:end])
		at, decodedAt := start, 0
		seek := func(offset int) int {
			for ; decodedAt < offset; decodedAt++ {
				if _, ok := percentAt(text[:end], at); ok {
					at += 2
				}
				at++
			}
			return at
		}
		for _, m := range d.findInQuery(decoded, layers) {
			m.Start = seek(m.Start)
			m.End = seek(m.End)
			matches = append(matches, m)
		}
	}
	return matches
}

// findInQuery also reads + as a space, as forms write it.
func (d *Detector) findInQuery(decoded []byte, layers int) []Match {
	matches := d.findEncoded(nil, decoded, layers)
	if bytes.IndexByte(decoded, '+') < 0 {
		return matches
	}
	return Merge(append(matches, d.Find(bytes.ReplaceAll(decoded, []byte("+"), []byte(" ")))...))
}

func appendPercentDecoded(decoded, word []byte) []byte {
	for i := 0; i < len(word); i++ {
		c, ok := percentAt(word, i)
		if ok {
			i += 2
		} else {
			c = word[i]
		}
		decoded = append(decoded, c)
	}
	return decoded
}
