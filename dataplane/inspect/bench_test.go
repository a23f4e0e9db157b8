package inspect

import (
	"bytes"
	"encoding/base64"
	"go/build"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/agentgate-mcp/agentgate/internal/jsontree"
)

// goTree joins the files of the Go distribution that match the patterns.
func goTree(b *testing.B, patterns ...string) string {
	b.Helper()
	var joined []byte
	for _, pattern := range patterns {
		files, _ := filepath.Glob(filepath.Join(build.Default.GOROOT, pattern))
		for _, file := range files {
			if content, err := os.ReadFile(file); err == nil && !strings.HasSuffix(file, "_test.go") {
				joined = append(joined, content...)
			}
		}
	}
	if len(joined) == 0 {
		b.Skip("the Go distribution's source is not here")
	}
	return string(joined)
}

// BenchmarkScan measures both detectors together, with the decoding of JSON strings.
func BenchmarkScan(b *testing.B) {
	noise := make([]byte, 1<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	encoded := base64.StdEncoding.EncodeToString(noise)
	for name, message := range map[string]string{
		"small":        textResult(strings.Repeat("The build ended well. ", 6)),
		"no hit":       textResult(strings.Repeat("Seven quick foxes jump over a lazy dog, twice daily. ", 20000)),
		"source":       textResult(goTree(b, "src/net/http/*.go", "src/runtime/*.go", "src/os/*.go")),
		"parser":       textResult(goTree(b, "src/go/parser/*.go", "src/go/scanner/*.go", "src/go/types/*.go")),
		"cryptography": textResult(goTree(b, "src/crypto/tls/*.go", "src/crypto/x509/*.go")),
		"prose":        textResult(goTree(b, "doc/*.html", "doc/*.md", "src/cmd/go/alldocs.go")),
		"base64":       textResult(encoded),
		"image":        result(`{"content":[{"type":"image","mimeType":"image/png","data":"` + encoded + `"}]}`),
		"rows":         result(`{"structuredContent":[` + string(bytes.Repeat([]byte(`{"id":17,"name":"Ada Lovelace","city":"London"},`), 20000)) + `0]}`),
		"a secret":     textResult("AWS_ACCESS_KEY_ID=" + awsID + "\n" + goTree(b, "src/os/*.go")),
	} {
		b.Run(name, func(b *testing.B) {
			in, root := newInspector(b, nil), parse(b, message)
			b.SetBytes(int64(len(message)))
			b.ReportAllocs()
			for b.Loop() {
				in.Scan(root, Subject{Method: "tools/call"})
			}
		})
	}
}

func result(json string) string { return `{"jsonrpc":"2.0","id":1,"result":` + json + `}` }

func textResult(text string) string {
	return result(`{"content":[{"type":"text","text":` + string(jsontree.Quote(text)) + `}]}`)
}
