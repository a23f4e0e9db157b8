package secrets

import "bytes"

// wideText finds the secrets of a UTF-16 file, as PowerShell saves them, that a
// server has read as UTF-8. A NUL then follows each letter, and a model reads past it.
func (s *search) wideText() {
	if !isWide(s.text) {
		return
	}
	at, narrowAt := 0, 0
	// widen turns ascending positions in the text without NULs into positions in the text.
	widen := func(position int) int {
		for ; narrowAt < position || s.text[at] == 0; at++ {
			if s.text[at] != 0 {
				narrowAt++
			}
		}
		return at
	}
	for _, m := range s.Find(bytes.ReplaceAll(s.text, []byte{0}, nil)) {
		m.Start = widen(m.Start)
		m.End = widen(m.End-1) + 1
		s.matches = append(s.matches, m)
	}
}

// isWide tells such text from a list with a NUL after each item, whose items must stay apart.
func isWide(text []byte) bool {
	const leastInARow = 8
	for inARow, at := 0, 2; at < len(text); at++ {
		skipped := bytes.IndexByte(text[at:], 0)
		if at += skipped; skipped < 0 {
			break
		}
		if inARow++; text[at-1] == 0 || text[at-2] != 0 {
			inARow = 0
		}
		if inARow == leastInARow {
			return true
		}
	}
	return false
}
