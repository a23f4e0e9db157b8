package policy

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// manual returns each page of the documentation by its file's name.
func manual(t *testing.T) map[string]string {
	t.Helper()
	files, _ := filepath.Glob("../../docs/*.md")
	readmes, _ := filepath.Glob("../../README.md")
	pages := map[string]string{}
	for _, file := range slices.Concat(files, readmes) {
		text, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		pages[filepath.Base(file)] = strings.ReplaceAll(string(text), "\r\n", "\n")
	}
	return pages
}

// In the reference and the guide to migrating, each table of calls after a YAML example says what that example decides.
func TestManualExamples(t *testing.T) {
	w := newWorld(t)
	row := regexp.MustCompile("(?m)^\\| `([^`]+)` \\| `(allow|deny|require_approval|allow_with_transform)` \\|")
	pages, calls := manual(t), 0
	for _, section := range slices.Concat(strings.Split(pages["policy.md"], "```yaml\n")[1:], strings.Split(pages["migrating.md"], "```yaml\n")[1:]) {
		source, after, _ := strings.Cut(section, "```")
		for _, match := range row.FindAllStringSubmatch(after, -1) {
			w.expect(w.bind(source), match[2], strings.ReplaceAll(match[1], `\|`, "|"))
			calls++
		}
	}
	if calls < 30 {
		t.Errorf("only %d calls were found in the manual", calls)
	}
}

func TestEveryPolicyInTheDocsLoads(t *testing.T) {
	policyKey := regexp.MustCompile(`(?m)^(defaults|methods|tools|resources|prompts|rules|guards|hints|secrets|injection|pins|sandbox):`)
	for name, page := range manual(t) {
		for _, section := range strings.Split(page, "```yaml\n")[1:] {
			source, _, _ := strings.Cut(section, "```")
			if !policyKey.MatchString(source) {
				continue // settings, test cases or a gateway config
			}
			// A page may show one section alone, which a warning would call incomplete.
			if p, problems := Parse([]byte(source)); p == nil || len(problems) > 0 && name == "policy.md" {
				t.Errorf("%s: %v in:\n%s", name, problems, source)
			}
		}
	}
}
