package vault

import (
	"encoding/base64"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"go.uber.org/goleak"

	"github.com/agentgate-mcp/agentgate/internal/jsontree"
	"github.com/agentgate-mcp/agentgate/internal/secrets"
	pb "github.com/agentgate-mcp/agentgate/proto/agentgate/v1"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func newVault(t *testing.T) (*Vault, chan *pb.Report) {
	t.Helper()
	reports := make(chan *pb.Report, 1024)
	v := New(func(report *pb.Report) { reports <- report })
	t.Cleanup(v.Close)
	return v, reports
}

func password(text string) secrets.Value { return secrets.Value{Text: text, Rule: "password"} }

func content(t *testing.T, text string) jsontree.Value {
	t.Helper()
	arguments, err := jsontree.Parse(fmt.Appendf(nil, `{"content":%s}`, jsontree.Quote(text)), jsontree.DefaultDepth)
	if err != nil {
		t.Fatal(err)
	}
	return arguments
}

func restored(t *testing.T, v *Vault, text, origin string) string {
	t.Helper()
	arguments := content(t, text)
	after, err := jsontree.Parse(arguments.Apply(v.Restore(arguments, origin)), jsontree.DefaultDepth)
	if err != nil {
		t.Fatal(err)
	}
	return after.Get("content").Text()
}

func writeFile(t *testing.T, path, text string) string {
	t.Helper()
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestPlaceholdersDifferByValueAndConnection(t *testing.T) {
	v, _ := newVault(t)
	other, _ := newVault(t)
	first := v.Hide(password("one"), nil)
	if first != v.Hide(password("one"), nil) || first == v.Hide(password("two"), nil) || first == other.Hide(password("one"), nil) {
		t.Error("a placeholder must be stable for a value, and for that value alone")
	}
	if uses := other.Uses(content(t, first)); len(uses) != 1 || uses[0].GetKnown() {
		t.Errorf("another connection's placeholder: %v", uses)
	}
}

func TestRestoresOnlyAtItsOrigin(t *testing.T) {
	v, _ := newVault(t)
	const value = "line \"one\"\r\n\tzwei\\n é"
	hidden := v.Hide(secrets.Value{Text: value, Rule: "a user's_rule"}, &Source{Origin: "a"})
	text := "x=" + hidden + "0 " + hidden
	if got := restored(t, v, text, "a"); got != "x="+value+"0 "+value {
		t.Errorf("got %q", got)
	}
	for _, origin := range []string{"b", ""} {
		if got := restored(t, v, text, origin); got != text {
			t.Errorf("at origin %q: %q", origin, got)
		}
	}
	uses := v.Uses(content(t, text))
	if len(uses) != 1 || uses[0].GetArgument() != "content" || !uses[0].GetKnown() || !slices.Equal(uses[0].GetOrigins(), []string{"a"}) {
		t.Errorf("uses: %v", uses)
	}
}

func TestDamagedPlaceholdersAreUnknown(t *testing.T) {
	v, _ := newVault(t)
	hidden := v.Hide(password("one"), &Source{Origin: "a"})
	damaged := []string{hidden[:len(hidden)-3]}
	for _, lead := range []string{"", "A", "A="} {
		damaged = append(damaged, base64.StdEncoding.EncodeToString([]byte(lead+hidden+"\n")))
	}
	for _, text := range damaged {
		if uses := v.Uses(content(t, text)); len(uses) != 1 || uses[0].GetKnown() {
			t.Errorf("%s: %v", text, uses)
		}
	}
}

func TestTheManualHoldsNoPlaceholder(t *testing.T) {
	manual, err := os.ReadFile("../../docs/inspection.md")
	if err != nil || !strings.Contains(string(manual), prefix) {
		t.Fatalf("the manual must describe placeholders: %v", err)
	}
	if uses := New(nil).Uses(content(t, string(manual))); uses != nil {
		t.Errorf("it could not be written: %v", uses)
	}
}

func TestRestoresTheFilesOwnSpelling(t *testing.T) {
	for _, c := range []struct{ inFile, inResult, want string }{
		{"one\ntwo", "one\ntwo", "one\ntwo"},
		{`one\ntwo`, `one\ntwo`, `one\ntwo`},
		{"one\ntwo", `one\ntwo`, "one\ntwo"},
		{"one\r\ntwo", "one\ntwo", "one\r\ntwo"},
		{"one\ntwo", "one\n2\ttwo", ""},
		{"caf\xe9", "caf\uFFFD", ""},
	} {
		v, _ := newVault(t)
		file := writeFile(t, filepath.Join(t.TempDir(), "key"), c.inFile)
		hidden := v.Hide(password(c.inResult), &Source{Origin: "a", File: file})
		if got := strings.TrimSuffix(restored(t, v, hidden, "a"), hidden); got != c.want {
			t.Errorf("%q read as %q came back as %q", c.inFile, c.inResult, got)
		}
	}
}

func TestLimits(t *testing.T) {
	v, _ := newVault(t)
	known := func(hidden string) bool { return v.Uses(content(t, hidden))[0].GetKnown() }
	v.Hide(password("filed"), nil)
	filed, loose := v.Hide(password("filed"), &Source{Origin: "a"}), v.Hide(secrets.Value{Text: "loose", Strong: true}, nil)
	var all strings.Builder
	for i := range MaxUses + 5 {
		all.WriteString(v.Hide(password(fmt.Sprint(i)), nil))
	}
	if len(v.entries) != MaxValues || !known(filed) || known(loose) || v.Strong() != nil {
		t.Errorf("%d values; filed %v, loose %v", len(v.entries), known(filed), known(loose))
	}
	if uses := v.Uses(content(t, all.String())); len(uses) != MaxUses+1 || uses[MaxUses].GetKnown() {
		t.Errorf("%d uses", len(uses))
	}
	for i := range MaxOrigins + 1 {
		v.Hide(password("filed"), &Source{Origin: fmt.Sprint(i)})
	}
	if origins := v.Uses(content(t, filed))[0].GetOrigins(); len(origins) != MaxOrigins || origins[0] != "1" {
		t.Errorf("origins %v", origins)
	}
	for i := range 10 {
		v.Hide(password(fmt.Sprint(i, strings.Repeat("x", MaxBytes/8))), &Source{Origin: "a"})
	}
	if v.bytes > MaxBytes || known(filed) {
		t.Errorf("%d bytes are held", v.bytes)
	}
}

func FuzzPlaceholders(f *testing.F) {
	f.Add(prefix + prefix + "a" + advice + "0123456789abcdef0" + prefix + advice)
	f.Fuzz(func(t *testing.T, text string) {
		at := 0
		for found := range Placeholders([]byte(text)) {
			if found.Start < at || !strings.HasSuffix(text[found.Start:found.End], advice+found.id) {
				t.Fatalf("%+v in %q", found, text)
			}
			at = found.End
		}
	})
}
