package approval

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/agentgate-mcp/agentgate/internal/jsontree"
)

func TestAChangeThatNoDiffCanShowIsPutInWords(t *testing.T) {
	large := strings.Repeat("x", MaxShownBytes+1)
	mask := func(text string) string { return regexp.MustCompile(`secret-\d`).ReplaceAllString(text, "hidden") }
	for _, c := range []struct{ before, after, want string }{
		{large, "short", "it holds 1048577 bytes"},
		{"short", large, "from 5 to 1048577 bytes"},
		{"key = secret-1", "key = secret-2", "A secret in the file would change"},
	} {
		file := filepath.Join(t.TempDir(), "file")
		if err := os.WriteFile(file, []byte(c.before), 0o600); err != nil {
			t.Fatal(err)
		}
		arguments, err := jsontree.Parse([]byte(`{"content":"`+c.after+`"}`), jsontree.DefaultDepth)
		if got := Diff(file, arguments, []string{"content"}, mask); err != nil || !strings.Contains(got, c.want) {
			t.Errorf("got %.200q (%v), want %q in it", got, err, c.want)
		}
	}
}
