package policy

import (
	"os"
	"regexp"
	"strings"
	"testing"
)

// In the manual, each table of calls after a YAML example says what that example decides.
func TestManualExamples(t *testing.T) {
	manual, err := os.ReadFile("../../docs/policy.md")
	if err != nil {
		t.Fatal(err)
	}
	w := newWorld(t)
	row := regexp.MustCompile("(?m)^\\| `(.+)` \\| `(allow|deny|require_approval|allow_with_transform)` \\|")
	calls := 0
	for _, section := range strings.Split(string(manual), "```yaml\n")[1:] {
		source, after, _ := strings.Cut(section, "```")
		if _, problems := Parse([]byte(source)); len(problems) > 0 {
			t.Errorf("%v in:\n%s", problems, source)
			continue
		}
		for _, match := range row.FindAllStringSubmatch(after, -1) {
			w.expect(w.bind(source), match[2], strings.ReplaceAll(match[1], `\|`, "|"))
			calls++
		}
	}
	if calls < 20 {
		t.Errorf("only %d calls were found in the manual", calls)
	}
}
