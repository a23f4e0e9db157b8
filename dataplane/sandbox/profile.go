package sandbox

import (
	"fmt"
	"strings"
)

// machServices answer questions about users, time and certificates. Others
// would open URLs, start programs or fetch for the server, outside its sandbox.
var machServices = []string{
	"com.apple.bsd.dirhelper",
	"com.apple.logd",
	"com.apple.system.logger",
	"com.apple.system.notification_center",
	"com.apple.system.opendirectoryd.libinfo",
	"com.apple.system.opendirectoryd.membership",
}

// profile writes a plan as a macOS sandbox profile, in which a later rule overrides an earlier.
func profile(p *plan, proxyPort int) string {
	var text strings.Builder
	rule := func(format string, args ...any) { fmt.Fprintf(&text, "("+format+")\n", args...) }
	rule("version 1")
	rule("allow default")
	rule("deny appleevent-send lsopen job-creation")
	if p.network != networkOpen {
		rule("deny network*")
		rule("deny mach-lookup")
		for _, service := range machServices {
			rule("allow mach-lookup (global-name %s)", quote(service))
		}
		if p.limitsFiles {
			rule("allow network* (subpath %s)", quote(p.temp))
		}
	}
	if p.network == networkProxied {
		rule(`allow network-outbound (remote tcp "localhost:%d")`, proxyPort)
		rule(`allow mach-lookup (global-name "com.apple.trustd.agent")`)
	}
	if p.limitsFiles {
		rule("deny file-read-data file-read-xattr file-write*")
		// The loader lists the root folder.
		rule(`allow file-read-data (literal "/")`)
		rule(`allow file-read-data file-write-data (subpath "/dev/fd")`)
		for _, g := range p.grants {
			rule([...]string{
				accessList:  "allow file-read-data (literal %s)",
				accessRead:  "allow file-read-data file-read-xattr (subpath %s)",
				accessWrite: "allow file-read-data file-read-xattr file-write* (subpath %s)",
			}[g.access], quote(g.path))
		}
	}
	if len(p.programs) > 0 {
		rule("deny process-exec*")
		for _, program := range p.programs {
			rule("allow process-exec* (subpath %s)", quote(program))
		}
	}
	if p.contain {
		rule("deny signal process-info* mach-priv-task-port")
		rule("allow signal process-info* mach-priv-task-port (target same-sandbox)")
	}
	return text.String()
}

// quote writes a Scheme string, in which only these two characters are special.
func quote(text string) string {
	return `"` + strings.ReplaceAll(strings.ReplaceAll(text, `\`, `\\`), `"`, `\"`) + `"`
}
