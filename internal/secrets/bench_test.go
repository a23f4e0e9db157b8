package secrets_test

import (
	"bytes"
	"encoding/base64"
	"testing"

	"github.com/agentgate-mcp/agentgate/controlplane/secretrules"
)

func BenchmarkNew(b *testing.B) {
	secretrules.BuiltIn()
	for b.Loop() {
		newDetector(b, nil)
	}
}

// BenchmarkHostile repeats what comes closest to a match, so any check that is
// not linear shows as a collapse in speed.
func BenchmarkHostile(b *testing.B) {
	const size = 1 << 20
	texts := map[string][]byte{"base64": base64.StdEncoding.AppendEncode(nil, randomBytes(size))}
	for _, unit := range []string{
		"ghp_", "glpat-", "sk-", "eyJhbGciOiJIUzI1-", "AKIA", "xoxb-1", "password=", `password="`, `password=\"a`, "token:x", "key ", "key", "a_key=ab1 ",
		"authorization:", "bearer ", "://a:", "@tcp(", "curl -u ", "%41", "%25", keyBegin, keyEnd, keyLine + "-END PRIVATE KEY-", "Private-Lines: 1\n",
		"data:image/png;base64,", "PASSWORD=hunter2\n", awsID + " ", "aaaaaaaaaaaaaaaaaaaaa ",
	} {
		texts[unit[:min(len(unit), 16)]] = bytes.Repeat([]byte(unit), size/len(unit))
	}
	detector := newDetector(b, nil)
	for name, text := range texts {
		b.Run("result/"+name, func(b *testing.B) {
			b.SetBytes(int64(len(text)))
			for b.Loop() {
				detector.Find(text)
			}
		})
		b.Run("argument/"+name, func(b *testing.B) {
			b.SetBytes(int64(len(text)))
			for b.Loop() {
				detector.FindEncoded(nil, text)
			}
		})
	}
}
