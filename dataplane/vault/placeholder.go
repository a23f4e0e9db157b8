package vault

import (
	"bytes"
	"encoding/base64"
	"iter"
	"strings"

	"github.com/agentgate-mcp/agentgate/internal/secrets"
)

// A placeholder is prefix, the kind of secret, advice and an id. It has only
// letters, digits, _ and -, so it needs no quoting in any file format or URL.
const (
	prefix       = secrets.PlaceholderPrefix
	advice       = "_KEEP_AS_IS_"
	idDigits     = 16
	maxKindBytes = 48
	// An id that a model has cut short still marks a placeholder, one that is unknown.
	// Text that describes placeholders, with <id> for the id, holds none.
	minIDDigits = 4
)

func placeholderOf(rule, id string) string {
	kind := strings.Map(func(r rune) rune {
		if 'a' <= r|0x20 && r|0x20 <= 'z' || '0' <= r && r <= '9' {
			return r
		}
		return '-'
	}, rule)
	return prefix + kind[:min(len(kind), maxKindBytes)] + advice + id
}

// A Placeholder is a stand-in for a secret, as found in a text.
type Placeholder struct {
	Start, End int
	id         string
}

// Placeholders yields those in text, whether or not any vault knows them.
func Placeholders(text []byte) iter.Seq[Placeholder] {
	return func(yield func(Placeholder) bool) {
		for at := 0; ; {
			skipped := bytes.Index(text[at:], []byte(prefix))
			if skipped < 0 {
				return
			}
			start := at + skipped
			at = start + len(prefix)
			kind := bytes.IndexByte(text[at:min(len(text), at+maxKindBytes+1)], '_')
			if kind < 0 || !bytes.HasPrefix(text[at+kind:], []byte(advice)) {
				continue
			}
			at += kind + len(advice)
			id := text[at:min(len(text), at+idDigits)]
			id = id[:len(id)-len(bytes.TrimLeft(id, "0123456789abcdef"))]
			if at += len(id); len(id) >= minIDDigits && !yield(Placeholder{start, at, string(id)}) {
				return
			}
		}
	}
}

// The middle of the prefix in base64, at each of the three alignments.
var encodedPrefixes = [...]string{encodeGroups(prefix), encodeGroups(prefix[1:]), encodeGroups(prefix[2:])}

func encodeGroups(text string) string {
	return base64.StdEncoding.EncodeToString([]byte(text[:len(text)/3*3]))
}

// hasEncodedPlaceholder reports whether text is base64 that holds a placeholder.
func hasEncodedPlaceholder(text []byte) bool {
	for _, encoded := range encodedPrefixes {
		if bytes.Contains(text, []byte(encoded)) {
			decoded, _ := base64.StdEncoding.AppendDecode(nil, text) // what precedes an error is enough
			for range Placeholders(decoded) {
				return true
			}
			return false
		}
	}
	return false
}
