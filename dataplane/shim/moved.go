package shim

import "strings"

// replacement says what has taken the place of one of mcp-firewall's flags.
func replacement(flag string) string {
	const inConfig = " in config.yaml, in AgentGate's home"
	switch flag {
	case "discover", "discover-out":
		return "use 'agentctl discover -- COMMAND > FILE'"
	case "discover-timeout", "protocol-version":
		return "use 'agentctl discover --" + strings.TrimPrefix(flag, "discover-") + " VALUE -- COMMAND'"
	case "enable":
		return "use 'agentctl enable'; a server with --enabled-file is enforced only once you create that file"
	case "disable", "status":
		return "use 'agentctl " + flag + "'"
	case "host-scan", "host-output":
		return "use 'agentctl scan'"
	case "host-root", "host-depth":
		return "use --root DIR with 'agentctl scan' or 'agentctl install'"
	case "host-install", "host-backup", "host-routes":
		return "use 'agentctl install'"
	case "host-dry-run":
		return "use 'agentctl install --dry-run'"
	case "host-uninstall":
		return "use 'agentctl uninstall'"
	case "host-restore":
		return "use 'agentctl uninstall --restore'"
	case "host-http-listen":
		return "set proxy.listen" + inConfig
	case "host-http-path":
		return "set proxy.path" + inConfig
	case "ui", "ui-path":
		return "the daemon serves the Control Center; use 'agentctl open', and set ui.listen" + inConfig
	case "api-token":
		return "use 'agentctl open', or set ui.token" + inConfig
	case "policy-write":
		return "the Control Center edits the policy unless you set ui.read_only_policy" + inConfig
	case "policy-history":
		return "use 'agentctl policy history', and set policy.history" + inConfig
	case "max-body":
		return "set limits.message_bytes" + inConfig
	case "log-buffer":
		return "every event is kept in the audit log; use 'agentctl log'"
	case "inspect-max-chars":
		return "the whole of every message is scanned, up to limits.message_bytes" + inConfig
	}
	return ""
}
