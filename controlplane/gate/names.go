package gate

import (
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	pb "github.com/agentgate-mcp/agentgate/proto/agentgate/v1"
)

// MaxNameBytes is where a name, a URI or a reason is cut in records and refusals.
const MaxNameBytes = 2048

// label makes a name that a relay or a client gave fit to store.
func (g *Gate) label(name string) string { return shorten(g.Detector.Mask(name)) }

func shorten(text string) string {
	text = strings.ToValidUTF8(text, "\uFFFD")
	if len(text) > MaxNameBytes {
		return strings.ToValidUTF8(text[:MaxNameBytes], "") + "…"
	}
	return text
}

// launchers run a server without being it, and so do these words after them.
var launchers = []string{
	"npx", "bunx", "pnpx", "uvx", "pipx", "npm", "pnpm", "yarn", "bun", "uv", "deno", "node", "python", "python3",
	"go", "env", "cmd", "run", "exec", "dlx", "tool", "java", "docker", "podman",
}

// serverName names a server that was given no --name, by the host or the program in its identity.
func serverName(hello *pb.Hello, identity string) string {
	if address, err := url.Parse(hello.GetUrl()); err == nil && address.Host != "" {
		return address.Host
	}
	words := strings.Fields(identity)
	if command := hello.GetCommand(); len(command) > 0 && !isLauncher(command[0]) {
		return programName(command[0])
	}
	for i, word := range words {
		isValue := i > 0 && slices.Contains([]string{"-e", "-v", "--env", "--from", "--with", "--directory", "--name", "--mount"}, words[i-1])
		if !isValue && !strings.HasPrefix(word, "-") && !strings.Contains(word, "=") && !isLauncher(word) {
			return programName(word)
		}
	}
	return "server"
}

func isLauncher(word string) bool { return slices.Contains(launchers, programName(word)) }

func programName(path string) string {
	name := filepath.Base(path)
	if extension := filepath.Ext(name); slices.Contains([]string{".exe", ".cmd", ".js", ".mjs", ".ts", ".py", ".jar"}, extension) {
		return strings.TrimSuffix(name, extension)
	}
	return name
}
