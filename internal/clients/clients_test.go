package clients

import (
	"slices"
	"testing"

	"github.com/bmatcuk/doublestar/v4"
)

func TestFilesAreFoundOnEverySystem(t *testing.T) {
	env := map[string]string{"APPDATA": `D:\Roaming`, "CODEX_HOME": "/opt/codex", "CLAUDE_CONFIG_DIR": "/opt/claude", "XDG_CONFIG_HOME": "/xdg"}
	for _, test := range []struct {
		os, home  string
		has, lack []string
	}{
		{"linux", "/home/u", []string{
			"/home/u/.config/Claude/claude_desktop_config.json", "/xdg/Code - Insiders/User/profiles/1a/mcp.json", "/home/u/.claude.json",
			"/opt/claude/.claude.json", "/opt/claude/settings.json", "/opt/codex/config.toml", "/home/u/.codex/config.toml", "/xdg/zed/settings.json",
			"/etc/claude-code/managed-settings.json", "/src/app/.mcp.json", "/src/app/.claude/settings.local.json", "/src/app/opencode.jsonc",
		}, []string{"/home/u/Library/Application Support/Claude/claude_desktop_config.json", "/src/app/settings.json", "/src/app/mcp.json"}},
		{"darwin", "/Users/u", []string{
			"/Users/u/Library/Application Support/Claude/claude_desktop_config.json", "/Users/u/Library/Application Support/VSCodium/User/mcp.json",
			"/Users/u/.config/zed/settings.json", "/Users/u/.config/opencode/opencode.json", "/Users/u/.cursor/hooks.json",
		}, []string{"/xdg/Code/User/mcp.json"}},
		{"windows", `C:\Users\u`, []string{
			"D:/Roaming/Claude/claude_desktop_config.json", "C:/Users/u/AppData/Roaming/Code/User/settings.json", "D:/Roaming/Zed/settings.json",
			"C:/Users/u/AppData/Local/Packages/Claude_pzs8/LocalCache/Roaming/Claude/claude_desktop_config.json",
			"C:/Users/u/.codeium/windsurf/mcp_config.json", "C:/Program Files/ClaudeCode/managed-mcp.json",
		}, []string{"/etc/claude-code/managed-settings.json"}},
	} {
		globs := Machine{test.os, test.home, func(name string) string { return env[name] }}.Guarded()
		for _, file := range slices.Concat(test.has, test.lack) {
			found := slices.ContainsFunc(globs, func(glob string) bool { return doublestar.MatchUnvalidated(glob, file) })
			if found != slices.Contains(test.has, file) {
				t.Errorf("on %s, %s: found is %v", test.os, file, found)
			}
		}
	}
}
