// Package termtext makes text from agents and servers safe to print: control
// characters, escape sequences and direction overrides are shown, never obeyed.
package termtext

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"
)

// Line escapes text so that it stays on one line.
func Line(text string) string { return escape(text, "") }

// Block escapes text but keeps its line breaks and tabs.
func Block(text string) string { return escape(text, "\n\t") }

// JSON escapes the same characters in one line of JSON, which keeps its meaning.
func JSON(line string) string {
	if !strings.ContainsFunc(line, func(r rune) bool { return r > '~' && !unicode.IsGraphic(r) }) {
		return line
	}
	var out strings.Builder
	for _, r := range line {
		if unicode.IsGraphic(r) {
			out.WriteRune(r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			fmt.Fprintf(&out, `\u%04x`, unit)
		}
	}
	return out.String()
}

func escape(text, keep string) string {
	var out strings.Builder
	for _, r := range text {
		if unicode.IsGraphic(r) || strings.ContainsRune(keep, r) {
			out.WriteRune(r)
			continue
		}
		quoted := strconv.QuoteRuneToASCII(r)
		out.WriteString(quoted[1 : len(quoted)-1])
	}
	return out.String()
}
