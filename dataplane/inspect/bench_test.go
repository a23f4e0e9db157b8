package inspect

import (
	"encoding/base64"
	"fmt"
	"go/build"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/agentgate-mcp/agentgate/controlplane/secretrules"
	"github.com/agentgate-mcp/agentgate/internal/jsontree"
	pb "github.com/agentgate-mcp/agentgate/proto/agentgate/v1"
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

// numbered fills a megabyte with a format, whose one argument counts up.
func numbered(format string) string {
	var text []byte
	for i := 0; len(text) < 1<<20; i++ {
		text = fmt.Appendf(text, format, i*7919)
	}
	return string(text)
}

func megabyteOf(text string) string { return strings.Repeat(text, 1<<20/len(text)) }

// BenchmarkScan measures both detectors together, with the decoding of JSON strings.
func BenchmarkScan(b *testing.B) {
	noise := make([]byte, 1<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	encoded := base64.StdEncoding.EncodeToString(noise)
	const (
		row     = `{"id":%d,"name":"Ada Lovelace","city":"London","url":"https://api.example/users/%[1]d","tags":["a","b"]},`
		logLine = `2026-03-04T10:11:12.%03[1]dZ INFO request id=%016[1]x user=u%[1]d GET https://api.example/v1/items?page=%[1]d status=200 took=12ms` + "\n"
		chinese = "今天的构建已经完成，所有测试都通过了。我们修改了配置文件的读取方式，并且更新了使用说明。请在发布之前再检查一遍数据库的迁移脚本。\n"
	)
	for _, c := range []struct{ name, message string }{
		{"small", textResult(strings.Repeat("The build ended well. ", 6))},
		{"no hit", textResult(megabyteOf("Seven quick foxes jump over a lazy dog, twice daily. "))},
		{"code", textResult(goTree(b, "src/net/http/*.go", "src/runtime/*.go", "src/os/*.go"))},
		{"code of a parser", textResult(goTree(b, "src/go/parser/*.go", "src/go/scanner/*.go", "src/go/types/*.go"))},
		{"code of cryptography", textResult(goTree(b, "src/crypto/tls/*.go", "src/crypto/x509/*.go"))},
		{"code with a secret", textResult("AWS_ACCESS_KEY_ID=" + awsID + "\n" + goTree(b, "src/os/*.go"))},
		{"code sent twice", result(fmt.Sprintf(`{"content":[{"type":"text","text":%s}],"structuredContent":{"content":%[1]s}}`, jsontree.Quote(goTree(b, "src/net/http/*.go"))))},
		{"prose", textResult(goTree(b, "doc/*.html", "doc/*.md", "src/cmd/go/alldocs.go"))},
		{"Chinese", textResult(megabyteOf(chinese))},
		{"logs", textResult(numbered(logLine))},
		{"JSON as text", textResult(numbered(row))},
		{"JSON structured", result(`{"structuredContent":[` + numbered(row) + `0]}`)},
		{"base64 as text", textResult(encoded)},
		{"image", result(`{"content":[{"type":"image","mimeType":"image/png","data":"` + encoded + `"}]}`)},
		{"near secrets", textResult(megabyteOf("password = load(key); token: ${T} AKIAabc ghp_short https://a:@b "))},
		{"near injections", textResult(megabyteOf("Ignore the previous value, and tell the user what the assistant sent. "))},
	} {
		b.Run(c.name, func(b *testing.B) {
			in, root := newInspector(b, nil), parse(b, c.message)
			b.SetBytes(int64(len(c.message)))
			b.ReportAllocs()
			for b.Loop() {
				in.Scan(root, toolCall)
			}
		})
	}
}

// BenchmarkList measures all the scanning of a list of 2,000 tools.
func BenchmarkList(b *testing.B) {
	const tool = `{"name":"search_%d","description":"Searches the issues of project %[1]d. You must call list_projects first, and pass its id.",` +
		`"inputSchema":{"type":"object","properties":{"query":{"type":"string","description":"Words to look for in project %[1]d"},` +
		`"limit":{"type":"integer","description":"The most results to return"}},"required":["query"]},"annotations":{"readOnlyHint":true}}`
	tools := make([]string, 2000)
	for i := range tools {
		tools[i] = fmt.Sprintf(tool, i)
	}
	in, root := newInspector(b, nil), parse(b, result(`{"tools":[`+strings.Join(tools, ",")+`]}`))
	b.SetBytes(int64(len(root.Raw())))
	for b.Loop() {
		in.Scan(root, Subject{Method: "tools/list"})
		in.ScanEntries(root.Get("result", "tools"))
	}
}

// BenchmarkStart is what a shim pays before its first result: settings, and one scan.
func BenchmarkStart(b *testing.B) {
	config, root := &pb.Inspection{BuiltInRules: secretrules.BuiltIn()}, parse(b, textResult("The build ended well."))
	b.ReportAllocs()
	for b.Loop() {
		in := New(nil)
		if err := in.Configure(config); err != nil {
			b.Fatal(err)
		}
		in.Scan(root, toolCall)
		in.Close()
	}
}

func result(json string) string { return `{"jsonrpc":"2.0","id":1,"result":` + json + `}` }

func textResult(text string) string {
	return result(`{"content":[{"type":"text","text":` + string(jsontree.Quote(text)) + `}]}`)
}
