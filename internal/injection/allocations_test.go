// Under the race detector a pool drops some of what it is given.
//go:build !race

package injection

import (
	"strings"
	"testing"
)

func TestCleanTextAllocatesNothing(t *testing.T) {
	text := []byte(strings.Repeat(filler, 4) + "会议 встреча 0123456789abcdef0123456789abcdef")
	if count := testing.AllocsPerRun(100, func() { Score(text, ToolResult, nil) }); count != 0 {
		t.Errorf("%v allocations", count)
	}
}
