package sandbox

import (
	"bytes"
	"cmp"
	"crypto/sha512"
	"encoding/hex"
	"encoding/json/v2"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// planLauncher fits npx and uvx, which download what they run, to a limited network.
func (p *plan) planLauncher(at site) {
	if p.network == networkOpen {
		return
	}
	switch filepath.Base(p.path) {
	case "npx":
		if p.runFromNpxCache(at) {
			return
		}
		p.env.set("npm_config_update_notifier", "false")
		// npm's log would keep the command line, and any secret in it, in AgentGate's home.
		p.env.set("npm_config_logs_max", "0")
		p.goOffline("npm_config_offline")
		p.advice += ". If npx has yet to download the package, run the same npx command once by itself, or start once with --allow-host registry.npmjs.org"
	case "uvx", "uv":
		p.goOffline("UV_OFFLINE")
		p.advice += ". If uv has yet to download the package, start once with --allow-host pypi.org,files.pythonhosted.org; the server's own cache keeps it"
	}
}

// goOffline makes a launcher use its cache, or fail at once, where it would retry for a minute.
func (p *plan) goOffline(variable string) {
	if p.network == networkOff {
		p.env.set(variable, "true")
	}
}

// runFromNpxCache runs a package that the user's npx has already installed,
// without npx, which would ask the registry first and write to that cache.
func (p *plan) runFromNpxCache(at site) bool {
	args := p.args[1:]
	for len(args) > 0 && slices.Contains([]string{"-y", "--yes", "-q", "--quiet", "--silent", "--"}, args[0]) {
		args = args[1:]
	}
	if len(args) == 0 || args[0] == "" {
		return false
	}
	name := args[0]
	if version := strings.LastIndexByte(name, '@'); version > 0 {
		name = name[:version]
	}
	for dir := range upward(at.folder) {
		if exists(dir, "node_modules", name) {
			return false // npx prefers the project's own copy.
		}
	}
	cache := cmp.Or(at.env.get("npm_config_cache"), at.env.get("NPM_CONFIG_CACHE"), "~/.npm")
	digest := sha512.Sum512([]byte(args[0]))
	modules := filepath.Join(at.absolute(cache), "_npx", hex.EncodeToString(digest[:8]), "node_modules")
	program := filepath.Join(modules, ".bin", defaultBin(modules, name))
	if !isFile(program) {
		return false
	}
	p.path, p.args = program, append([]string{program}, args[1:]...)
	p.env.set("PATH", filepath.Dir(program)+string(filepath.ListSeparator)+cmp.Or(at.env.get("PATH"), defaultPath))
	return true
}

// defaultBin is the command that npx picks: the package's only one, or the one with its name.
func defaultBin(modules, name string) string {
	content, _ := os.ReadFile(filepath.Join(modules, name, "package.json"))
	var manifest struct {
		Bin map[string]string `json:"bin"`
	}
	// A bin that is a string fails to parse, and has the package's name.
	if json.Unmarshal(bytes.TrimPrefix(content, []byte("\ufeff")), &manifest) == nil {
		if files := slices.Sorted(maps.Values(manifest.Bin)); len(slices.Compact(files)) == 1 {
			name = slices.Sorted(maps.Keys(manifest.Bin))[0]
		}
	}
	return path.Base(name)
}
