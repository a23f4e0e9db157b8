package secrets_test

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"strings"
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
		"data:image/png;base64,", "PASSWORD=hunter2\n", awsID + " ", "aaaaaaaaaaaaaaaaaaaaa ", "cookie=a;", "cookie=" + random40 + ";",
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

func BenchmarkScanArguments(b *testing.B) {
	var distinct []byte
	for i := range 50000 {
		distinct = fmt.Appendf(distinct, "PASSWORD=hunter2hunter%d ", i)
	}
	detector := newDetector(b, nil)
	for name, arguments := range map[string]string{
		"small":    `{"path":"/home/ada/projects/engine/notes/today.md","head":20}`,
		"distinct": `{"content":"` + string(distinct) + `"}`,
		"periodic": `{"password":"` + strings.Repeat("a1", 8000) + `","content":"` + strings.Repeat("a1", 1<<19) + `"}`,
	} {
		b.Run(name, func(b *testing.B) {
			parsed := parse(b, arguments)
			b.SetBytes(int64(len(arguments)))
			b.ReportAllocs()
			for b.Loop() {
				detector.ScanArguments(parsed)
			}
		})
	}
}
