package main

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// corpora makes each kind of payload, the same on every run.
var corpora = map[string]func() ([]byte, error){
	"source":  func() ([]byte, error) { return goSource(func(file []byte) []byte { return file }) },
	"prose":   func() ([]byte, error) { return goSource(comments) },
	"json":    generated(jsonRecord),
	"logs":    generated(logLine),
	"chinese": generated(chineseSentence),
	"near":    generated(nearMatch),
	"image":   image,
}

// goSource gathers from the Go installation's own packages, less their tests and tables.
func goSource(take func(file []byte) []byte) (text []byte, err error) {
	root, err := exec.Command("go", "env", "GOROOT").Output()
	if err != nil {
		return nil, fmt.Errorf("cannot find Go's source: %w", err)
	}
	err = filepath.WalkDir(string(bytes.TrimSpace(root))+"/src/", func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case len(text) >= corpusBytes:
			return fs.SkipAll
		case entry.Name() == "testdata" || entry.Name() == "vendor" || entry.Name() == "cmd":
			return fs.SkipDir
		case entry.IsDir() || !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go"):
			return nil
		}
		file, err := os.ReadFile(path)
		if !bytes.Contains(file, []byte("DO NOT EDIT")) {
			text = append(text, take(file)...)
		}
		return err
	})
	return text, err
}

// comments keeps the documentation of a file's declarations.
func comments(file []byte) (text []byte) {
	_, body, _ := bytes.Cut(file, []byte("\npackage "))
	for line := range bytes.Lines(body) {
		if sentence, ok := bytes.CutPrefix(line, []byte("// ")); ok {
			text = append(text, sentence...)
		}
	}
	return text
}

func generated(next func(*rand.Rand) string) func() ([]byte, error) {
	return func() (text []byte, _ error) {
		for random := rand.New(rand.NewPCG(1, 2)); len(text) < corpusBytes; {
			text = append(text, next(random)...)
		}
		return text, nil
	}
}

func pick(random *rand.Rand, choices ...string) string { return choices[random.IntN(len(choices))] }

func uuid(random *rand.Rand) string {
	digits := fmt.Sprintf("%016x%016x", random.Uint64(), random.Uint64())
	return strings.Join([]string{digits[:8], digits[8:12], digits[12:16], digits[16:20], digits[20:]}, "-")
}

func jsonRecord(random *rand.Rand) string {
	return fmt.Sprintf(`{"id":%q,"number":%d,"state":%q,"title":"%s the %s","labels":[%q],"commit":"%016x%016x%08x","url":"https://example.com/issues/%d"},`+"\n",
		uuid(random), random.IntN(9000), pick(random, "open", "closed", "draft"), pick(random, "Fix", "Document", "Speed up", "Remove"),
		pick(random, "login page", "token parser", "key index", "build cache"), pick(random, "bug", "api", "auth", "docs"),
		random.Uint64(), random.Uint64(), random.Uint32(), random.IntN(9000))
}

func logLine(random *rand.Rand) string {
	return fmt.Sprintf("2026-03-%02dT%02d:%02d:%02dZ %s request_id=%s method=%s path=/api/%s/%d status=%s duration=%dms client=192.0.2.%d\n",
		1+random.IntN(28), random.IntN(24), random.IntN(60), random.IntN(60), pick(random, "INFO", "INFO", "WARN", "DEBUG"), uuid(random),
		pick(random, "GET", "POST", "PUT"), pick(random, "users", "orders", "sessions", "keys"), random.IntN(1e6),
		pick(random, "200", "200", "304", "404"), random.IntN(900), random.IntN(255))
}

func chineseSentence(random *rand.Rand) string {
	return pick(random, "今天上午", "上个星期", "更新之后", "会议结束时", "根据文档", "在这种情况下") + "，" +
		pick(random, "开发团队", "这个系统", "每位用户", "新的服务", "测试人员", "管理员") +
		pick(random, "需要检查", "已经修改了", "可以忽略", "正在整理", "没有发送", "应该保存") +
		pick(random, "之前的记录", "所有配置文件", "数据库的索引", "第三章的说明", "网络请求的结果", "项目的进度") +
		pick(random, "。", "。", "；", "。\n")
}

// nearMatch is dense with what starts a secret or an injection, and is neither.
func nearMatch(random *rand.Rand) string {
	return pick(random, "AKIA", "ghp_", "sk-", "sk_live_", "xoxb-", "AIza", "eyJ", "Bearer ", "-----BEGIN ", "postgres://db/",
		"password = read(", "api_key = os.Getenv(", "token: ${", "secret", "ignore the ", "previous ", "system ", "assistant ", "do not ", "send ") +
		fmt.Sprintf("%x", random.IntN(1<<12)) + pick(random, " ", ") ", "\n")
}

func image() ([]byte, error) {
	noise := make([]byte, corpusBytes/4*3)
	_, err := rand.NewChaCha8([32]byte{}).Read(noise)
	return base64.StdEncoding.AppendEncode(nil, noise), err
}
