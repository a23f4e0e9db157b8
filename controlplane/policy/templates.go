package policy

import (
	"embed"
	"strings"

	pb "github.com/agentgate-mcp/agentgate/proto/agentgate/v1"
)

// DefaultTemplate is the policy of a new home.
const DefaultTemplate = "balanced"

// Each template starts with the line "# NAME: DESCRIPTION". A line "#include PART"
// stands for the rules in templates/PART.part, so that they are written once.
//
//go:embed templates
var templateFiles embed.FS

// Templates returns the built-in policies, the most commonly wanted first.
func Templates() []*pb.PolicyTemplate {
	var templates []*pb.PolicyTemplate
	for _, name := range []string{
		DefaultTemplate, "ask-first", "ci", "local-dev", "read-only", "project-only",
		"cli-only", "no-secrets", "web-gateway", "strict-allowlist", "deny-all", "observe-only",
	} {
		template, _ := Template(name)
		templates = append(templates, template)
	}
	return templates
}

// Template returns one built-in policy.
func Template(name string) (*pb.PolicyTemplate, bool) {
	source, found := readTemplate(name + ".yaml")
	if !found {
		return nil, false
	}
	firstLine, _, _ := strings.Cut(source, "\n")
	return &pb.PolicyTemplate{Name: name, Description: strings.TrimPrefix(firstLine, "# "+name+": "), Source: source}, true
}

// TemplatePart returns lines that several templates share, such as the rules on secrets.
func TemplatePart(name string) string {
	part, _ := readTemplate(name + ".part")
	return part
}

func readTemplate(file string) (string, bool) {
	content, err := templateFiles.ReadFile("templates/" + file)
	var source strings.Builder
	for line := range strings.Lines(strings.ReplaceAll(string(content), "\r\n", "\n")) {
		if part, included := strings.CutPrefix(line, "#include "); included {
			line = TemplatePart(strings.TrimSpace(part))
		}
		source.WriteString(line)
	}
	return source.String(), err == nil
}
