package termtext

import "testing"

func TestEscapes(t *testing.T) {
	const text = "a\x1b[2J\u202eé中\r\n\U000e0041\x9b"
	if got, want := Line(text), `a\x1b[2J\u202eé中\r\n\U000e0041`+"\ufffd"; got != want {
		t.Errorf("Line = %s, want %s", got, want)
	}
	if got, want := Block("a\n\tb\r"), "a\n\tb\\r"; got != want {
		t.Errorf("Block = %q, want %q", got, want)
	}
	if got, want := JSON("\"é\u009b\U000e0041\""), `"é\u009b\udb40\udc41"`; got != want {
		t.Errorf("JSON = %s, want %s", got, want)
	}
}
