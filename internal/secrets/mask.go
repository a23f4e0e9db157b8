package secrets

import (
	"bytes"
	"path/filepath"
	"strings"
)

// Masking is what stands in for a secret in anything that is stored or shown.
func Masking(rule string) string { return "[REDACTED:" + rule + "]" }

// Mask replaces each secret in text, plain or encoded, with its Masking.
func (d *Detector) Mask(text string) string {
	return MaskMatches(text, d.FindEncoded(nil, []byte(text)))
}

// MaskMatches replaces matches, which are in order and do not overlap, with their Masking.
func MaskMatches(text string, matches []Match) string {
	if len(matches) == 0 {
		return text
	}
	var masked strings.Builder
	at := 0
	for _, m := range matches {
		masked.WriteString(text[at:m.Start])
		masked.WriteString(Masking(m.Rule))
		at = m.End
	}
	masked.WriteString(text[at:])
	return masked.String()
}

// MaskCommand masks a command line, in which one word may say that the next is a secret.
func (d *Detector) MaskCommand(argv []string) []string {
	masked := make([]string, len(argv))
	for i, word := range argv {
		var name []byte
		if i > 0 && isFlagOf([]byte(argv[i-1]), []byte(word)) {
			name = []byte(argv[i-1])
		}
		text := []byte(word)
		matches := d.FindEncoded(name, text)
		if strings.HasPrefix(filepath.Base(argv[0]), "mysql") && strings.HasPrefix(word, "-p") && len(word) > len("-p") {
			matches = append(matches, Match{Start: len("-p"), End: len(word), Rule: RulePassword})
		}
		masked[i] = MaskMatches(word, Merge(append(matches, d.urlCredentials(text)...)))
	}
	return masked
}

func isFlagOf(flag, word []byte) bool {
	return len(flag) > 1 && flag[0] == '-' && nameChar.all(flag) && !bytes.HasPrefix(word, []byte("-"))
}

// MaskURL masks the address of a server. Hosted servers put keys of no known format
// in their addresses, so any part after the host that looks generated goes too.
func (d *Detector) MaskURL(address string) string {
	text := []byte(address)
	return MaskMatches(address, Merge(append(d.FindEncoded(nil, text), d.urlCredentials(text)...)))
}

func (d *Detector) urlCredentials(text []byte) (matches []Match) {
	scheme := bytes.Index(text, []byte("://"))
	if scheme < 0 {
		return nil
	}
	host := scheme + len("://")
	pathStart := host + len(text[host:])
	if length := bytes.IndexAny(text[host:], "/?#"); length >= 0 {
		pathStart = host + length
	}
	hostStart := host + bytes.LastIndexByte(text[host:pathStart], '@') + 1
	for i := host; i < len(text); i++ {
		if i == hostStart {
			i = pathStart
			continue
		}
		end := i + runLength(text[i:], nameChar)
		if isGenerated(text[i:end]) && !d.Exempts(ruleURLCredential, text[i:end]) {
			matches = append(matches, Match{Start: i, End: end, Rule: ruleURLCredential, byContext: true})
		}
		i = end
	}
	return matches
}
