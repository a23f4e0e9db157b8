package gate

import (
	"strings"
	"testing"
)

func TestALongTextIsCutBetweenCharacters(t *testing.T) {
	if got, want := shorten(strings.Repeat("文", MaxNameBytes)), strings.Repeat("文", MaxNameBytes/3)+"…"; got != want {
		t.Errorf("got %q", got)
	}
}
