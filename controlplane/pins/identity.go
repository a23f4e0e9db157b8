package pins

import (
	"crypto/sha256"
	"encoding/hex"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/agentgate-mcp/agentgate/internal/secrets"
	pb "github.com/agentgate-mcp/agentgate/proto/agentgate/v1"
)

var (
	// name@1.2, name@latest, name==1.2, image:v1.2, image@sha256:…
	versionSuffix = regexp.MustCompile(`(.)(?:(?:@|[=~>]=)(?:[~^v]?\d+(?:\.[\w+*-]+){0,2}(?:-[\w.]+)?|latest|next|beta|canary|sha256:[0-9a-f]+)|:(?:latest|v\d[\w.-]*|\d+\.[\w.-]+))$`)
	// …/node/v22.1.0/bin/node, server-1.2.3.jar; four numbers are an address.
	versionInName = regexp.MustCompile(`(^|[^\d.])v?\d+\.\d+\.\d+($|[^\d.]|\.\D)`)
	scriptName    = regexp.MustCompile(`\.(?:[cm]?[jt]s|py|rb|php|sh|go|jar|dll|exs)$`)
)

// Identify says what a server is: its command or URL, less versions and secrets.
func Identify(hello *pb.Hello, detector *secrets.Detector) string {
	if hello.GetUrl() != "" {
		return versionInName.ReplaceAllString(detector.MaskURL(hello.GetUrl()), "$1$2")
	}
	words := make([]string, len(hello.GetCommand()))
	for i, word := range hello.GetCommand() {
		words[i] = word
		// In two projects, `node server.js` is two servers. No other word is looked up,
		// or a server could shed its pins by making a file with the name of an argument.
		if filepath.IsAbs(word) || !scriptName.MatchString(word) && (i > 0 || filepath.Base(word) == word) {
			continue
		}
		local := filepath.Join(hello.GetWorkingFolder(), word)
		if info, err := os.Stat(local); err == nil && info.Mode().IsRegular() {
			words[i] = local
		}
	}
	words = detector.MaskCommand(words)
	for i, word := range words {
		word = versionSuffix.ReplaceAllString(versionSuffix.ReplaceAllString(word, "$1"), "$1") // an image may have a tag and a digest
		words[i] = versionInName.ReplaceAllString(word, "$1$2")
	}
	return strings.ToValidUTF8(strings.Join(words, " "), "\uFFFD")
}

func digest(content []byte) string {
	sum := sha256.Sum256(content)
	return hex.EncodeToString(sum[:])
}
