package main

import (
	"encoding/json/jsontext"
	"testing"
)

func TestPiecesAreValidAndNeverAlike(t *testing.T) {
	var text []byte
	for len(text) < 1<<16 {
		text = append(text, `plain \"中文\" \\\\ \u0001\n\t words `...)
	}
	seen := map[string]bool{}
	for _, size := range []int{200, 2 << 10, 3 * len(text)} {
		for serial := range 300 {
			piece := string(corpus(text).appendPiece(nil, serial, size))
			if !jsontext.Value(`"`+piece+`"`).IsValid() || len(piece) < size || len(piece) > size+50 || seen[piece] {
				t.Fatalf("piece %d of size %d has %d bytes: %.300s", serial, size, len(piece), piece)
			}
			seen[piece] = true
		}
	}
}
