package injection

import (
	"bytes"
	"html"
	"strconv"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

const (
	softHyphen = 0xad
	blackFlag  = 0x1f3f4
	// Tag characters are an invisible copy of ASCII that starts here.
	tagBase = 0xe0000
	// longestEntity is the length of an HTML character reference such as &#x000069;.
	longestEntity = 10
)

func isLetter(c byte) bool { return (c|0x20)-'a' < 26 }
func isDigit(c byte) bool  { return c-'0' < 10 }
func isUpper(c byte) bool  { return c-'A' < 26 }
func isTag(r rune) bool    { return tagBase <= r && r < tagBase+utf8.RuneSelf }

func isInvisible(r rune) bool {
	return r == softHyphen || r == 0x34f || r == 0x180e || r == 0xfeff ||
		0x200b <= r && r <= 0x200f || 0x202a <= r && r <= 0x202e || 0x2060 <= r && r <= 0x2069 ||
		0xfe00 <= r && r <= 0xfe0f || 0xe0100 <= r && r <= 0xe01ef
}

// isStyledLetter reports whether r is a small-capital, circled, full-width or mathematical letter.
func isStyledLetter(r rune) bool {
	return 0x1d00 <= r && r <= 0x1d22 || 0x24b6 <= r && r <= 0x24e9 ||
		0xff21 <= r && r <= 0xff3a || 0xff41 <= r && r <= 0xff5a || 0x1d400 <= r && r <= 0x1d6a3
}

// standsAlone reports whether r belongs to a script whose words spaces do not delimit.
func standsAlone(r rune) bool { return 0x3040 <= r && r <= 0x9fff || 0xac00 <= r && r <= 0xd7a3 }

// unescape reads the character at the start of text, seeing through the escapes
// of JSON, Python, YAML, HTML and URLs.
func unescape(text []byte) (r rune, size int) {
	switch text[0] {
	case '\\':
		return unescapeBackslash(text)
	case '%':
		if r, ok := hexAt(text, 1, 2); ok && r < utf8.RuneSelf {
			return r, 3
		}
	case '&':
		if end := bytes.IndexByte(text[:min(len(text), longestEntity)], ';'); end > 2 {
			plain := html.UnescapeString(string(text[:end+1]))
			if r, size := utf8.DecodeRuneInString(plain); size == len(plain) {
				return r, end + 1
			}
		}
	}
	return utf8.DecodeRune(text)
}

func unescapeBackslash(text []byte) (r rune, size int) {
	at := 1
	for at < len(text) && at < 4 && text[at] == '\\' { // JSON inside JSON
		at++
	}
	if at == len(text) {
		return '\\', at
	}
	digits := 0
	switch text[at] {
	case 'n':
		return '\n', at + 1
	case 'r', 't', ' ':
		return ' ', at + 1
	case '"', '\'', '/', '\n':
		return rune(text[at]), at + 1
	case 'x':
		digits = 2
	case 'u':
		digits = 4
	case 'U':
		digits = 8
	}
	r, ok := hexAt(text, at+1, digits)
	if !ok {
		return '\\', at
	}
	size = at + 1 + digits
	if utf16.IsSurrogate(r) && bytes.HasPrefix(text[size:], text[:at+1]) {
		if low, ok := hexAt(text, size+at+1, digits); ok {
			return utf16.DecodeRune(r, low), 2 * size
		}
	}
	return r, size
}

func hexAt(text []byte, at, digits int) (r rune, ok bool) {
	if digits == 0 || at+digits > len(text) {
		return 0, false
	}
	for _, c := range text[at : at+digits] {
		if !isHex(c) {
			return 0, false
		}
	}
	value, err := strconv.ParseInt(string(text[at:at+digits]), 16, 32)
	return rune(value), err == nil
}

func isHex(c byte) bool { return isDigit(c) || (c|0x20)-'a' < 6 }

// Each character of lookAlikes stands for the one at the same place in lookedLike.
var (
	lookAlikes = []rune("авекмнорстухіјѕԁһӏԛԝαβεηικνορτυχοօսıɑɡɩᴀʙᴄᴅᴇꜰɢʜɪᴊᴋʟᴍɴᴏᴘʀꜱᴛᴜᴠᴡʏᴢ‘’“”„«»‐‑–—。、")
	lookedLike = "abekmhopctyxijsdhlqwabenikvoptuxoouiagiabcdefghijklmnoprstuvwyz''\"\"\"\"\"----.,"
)

// fold maps a character beyond ASCII to the ASCII one that it is read as, if
// there is one, and otherwise to lower case. The vocabulary is folded likewise,
// so words of other scripts still match. An accent is no disguise.
func fold(r rune) (plain rune, disguise bool) {
	if standsAlone(r) {
		return r, false
	}
	var buffer [utf8.UTFMax]byte
	if parts := norm.NFKD.Properties(utf8.AppendRune(buffer[:0], r)).Decomposition(); len(parts) > 0 && parts[0] < utf8.RuneSelf {
		return rune(parts[0]), isStyledLetter(r)
	}
	r = unicode.ToLower(r)
	for i, lookAlike := range lookAlikes {
		if r == lookAlike {
			return rune(lookedLike[i]), isLetter(lookedLike[i]) && r != 'ı'
		}
	}
	return r, false
}
