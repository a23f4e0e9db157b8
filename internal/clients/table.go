package clients

// All is every client that AgentGate knows. Where two read one file, it belongs
// to the first.
var All = []Client{
	{
		ID: "claude-desktop", Name: "Claude Desktop",
		Configs: []Config{
			{Path: "APP/Claude/claude_desktop_config.json", Lists: mcpServers},
			{Path: "~/AppData/Local/Packages/Claude_*/LocalCache/Roaming/Claude/claude_desktop_config.json", Lists: mcpServers, OS: "windows"},
		},
	},
	{
		ID: "claude-code", Name: "Claude Code", Variables: []string{"${"},
		Configs: []Config{
			{Path: "~/.claude.json", Moved: "CLAUDE_CONFIG_DIR", Lists: []string{"mcpServers", "projects/*/mcpServers"}, Workspaces: "projects"},
			{Path: "./.mcp.json", Lists: mcpServers},
		},
		Settings: []Config{
			{Path: "~/.claude/settings.json", Moved: "CLAUDE_CONFIG_DIR", TakesHook: true},
			{Path: "~/.claude/settings.local.json"},
			{Path: "./.claude/settings.json"},
			{Path: "./.claude/settings.local.json"},
			{Path: "/etc/claude-code/managed-*.json", OS: "linux"},
			{Path: "/Library/Application Support/ClaudeCode/managed-*.json", OS: "darwin"},
			{Path: "C:/Program Files/ClaudeCode/managed-*.json", OS: "windows"},
		},
	},
	{
		ID: "cursor", Name: "Cursor", Variables: []string{"${"},
		Configs: []Config{
			{Path: "~/.cursor/mcp.json", Lists: mcpServers},
			{Path: "APP/Cursor/User/mcp.json", Lists: mcpServers},
			{Path: "./.cursor/mcp.json", Lists: mcpServers},
		},
		Settings: []Config{{Path: "~/.cursor/hooks.json"}, {Path: "./.cursor/hooks.json"}},
	},
	{
		ID: "vscode", Name: "VS Code", Variables: []string{"${"},
		Configs: []Config{
			{Path: "APP/{Code,Code - Insiders,VSCodium}/User/{,profiles/*/}mcp.json", Lists: []string{"servers", "mcpServers"}},
			{Path: "APP/{Code,Code - Insiders,VSCodium}/User/{,profiles/*/}settings.json", Lists: []string{"mcp/servers", "mcp.servers"}},
			{Path: "~/.copilot/mcp-config.json", Lists: mcpServers},
			{Path: "./.vscode/mcp.json", Lists: []string{"servers", "mcpServers"}, Runs: InDevContainerIfAny},
			{Path: "./.vscode/settings.json", Lists: []string{"mcp/servers", "mcp.servers"}, Runs: InDevContainerIfAny},
			{Path: "./*.code-workspace", Lists: []string{"mcp/servers", "settings/mcp/servers", "settings/mcp.servers"}, Runs: InDevContainerIfAny},
			{Path: "./" + DevContainers, Lists: []string{"customizations/vscode/mcp/servers"}, Runs: InDevContainer},
		},
	},
	{
		ID: "windsurf", Name: "Windsurf", Variables: []string{"${"},
		Configs: []Config{
			{Path: "~/.codeium/{windsurf,windsurf-next}/mcp_config.json", Lists: mcpServers},
			{Path: "XDG/devin/mcp_config.json", Lists: mcpServers},
			{Path: "APP/devin/mcp_config.json", Lists: mcpServers, OS: "windows"},
		},
	},
	{
		ID: "codex", Name: "Codex",
		Configs: []Config{
			{Path: "~/.codex/config.toml", Moved: "CODEX_HOME", Lists: []string{"mcp_servers"}},
			{Path: "./.codex/config.toml", Lists: []string{"mcp_servers"}},
		},
		Settings: []Config{{Path: "~/.codex/hooks.json", Moved: "CODEX_HOME"}, {Path: "./.codex/hooks.json"}},
	},
	{
		ID: "gemini-cli", Name: "Gemini CLI", Variables: []string{"$"},
		Configs: []Config{
			{Path: "~/.gemini/settings.json", Lists: mcpServers},
			{Path: "./.gemini/settings.json", Lists: mcpServers},
		},
	},
	{
		ID: "zed", Name: "Zed",
		Configs: []Config{
			{Path: "XDG/zed/settings.json", Lists: []string{"context_servers"}},
			{Path: "APP/Zed/settings.json", Lists: []string{"context_servers"}, OS: "windows"},
			{Path: "./.zed/settings.json", Lists: []string{"context_servers"}},
		},
	},
	{
		ID: "cline", Name: "Cline", Variables: []string{"${"},
		Configs: []Config{
			{Path: "~/.cline/data/settings/cline_mcp_settings.json", Lists: mcpServers},
			{Path: "APP/{Code,Code - Insiders,VSCodium,Cursor,Windsurf}/User/globalStorage/saoudrizwan.claude-dev/settings/cline_mcp_settings.json", Lists: mcpServers},
		},
	},
	{
		ID: "opencode", Name: "opencode", Variables: []string{"{env:", "{file:"},
		Configs: []Config{
			{Path: "XDG/opencode/opencode.{json,jsonc}", Lists: []string{"mcp", "mcp/servers"}},
			{Path: "./{,.opencode/}opencode.{json,jsonc}", Lists: []string{"mcp", "mcp/servers"}},
		},
	},
}

var mcpServers = []string{"mcpServers"}

// DevContainers matches the definitions of a workspace's dev containers.
const DevContainers = "{.devcontainer.json,.devcontainer/devcontainer.json,.devcontainer/*/devcontainer.json}"
