package policy

import "github.com/agentgate-mcp/agentgate/internal/document"

// Load is Parse for those who need only the first error. The path names the source in it.
func Load(path string, source []byte) (*Policy, error) {
	parsed, problems := Parse(source)
	return parsed, document.FirstError(path, problems)
}
