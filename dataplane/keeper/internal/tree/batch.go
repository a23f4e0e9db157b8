package tree

import (
	"errors"
	"strings"
)

// batchCommandLine is the command line on which cmd.exe runs a .cmd or .bat file
// with exactly these arguments. cmd.exe does not follow the quoting rules of
// other Windows programs, and acts on &, | and % wherever they are unguarded.
func batchCommandLine(script string, args []string) (string, error) {
	words := []string{batchQuote(script)}
	for _, arg := range args {
		if strings.ContainsAny(arg, "\r\n") {
			return "", errors.New("an argument holds a line break, which cmd.exe cannot pass to a batch file")
		}
		if arg == "" || strings.ContainsFunc(arg, needsBatchQuotes) {
			arg = batchQuote(arg)
		}
		words = append(words, arg)
	}
	// No AutoRun commands, no !variable! expansion, and only the outer quotes are stripped.
	return `cmd.exe /d /e:on /v:off /s /c "` + strings.Join(words, " ") + `"`, nil
}

func needsBatchQuotes(r rune) bool {
	isAlphanumeric := 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9'
	return !isAlphanumeric && !strings.ContainsRune(`-_./:@\`, r)
}

func batchQuote(word string) string {
	quoted, backslashes := []byte{'"'}, 0
	for _, c := range []byte(word) {
		switch c {
		case '"':
			// The program behind the batch file halves the backslashes before a quote.
			quoted = append(quoted, strings.Repeat(`\`, backslashes)+`""`...)
		case '%':
			// An empty slice of %cd% follows, so that this sign can open no variable.
			quoted = append(quoted, "%%cd:~,%"...)
		default:
			quoted = append(quoted, c)
		}
		if backslashes++; c != '\\' {
			backslashes = 0
		}
	}
	return string(quoted) + strings.Repeat(`\`, backslashes) + `"`
}
