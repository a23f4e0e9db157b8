package approval

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/agentgate-mcp/agentgate/internal/jsontree"
)

// MaxShownBytes is where the arguments or the diff that a person sees are cut,
// visibly, and the largest file that is compared.
const MaxShownBytes = 1 << 20

// Indenting multiplies a text by its depth, so a long one is shown as it came.
const maxIndentedBytes = 64 << 10

// Arguments lays out a call's masked arguments for reading.
func Arguments(masked []byte) string {
	if len(masked) <= maxIndentedBytes {
		if indented, err := jsontext.AppendFormat(nil, masked, jsontext.WithIndent("  "), jsontext.AllowInvalidUTF8(true)); err == nil {
			masked = indented
		}
	}
	return cut(string(masked))
}

// Diff shows what a write or an edit would do to a local file. bodies are the
// dotted paths of the arguments that hold its contents.
func Diff(file string, arguments jsontree.Value, bodies []string, mask func(string) string) string {
	if file == "" || len(bodies) == 0 {
		return ""
	}
	before, err := readSmall(file)
	if err != nil {
		return ""
	}
	after := before
	if len(bodies) == 1 && arguments.Get(bodies[0]).Exists() {
		after = arguments.Get(bodies[0]).Text()
		if arguments.Get("mode").Is("append") {
			after = before + after
		}
	}
	edits := []jsontree.Value{arguments}
	for _, edit := range arguments.Get("edits").Elements() {
		edits = append(edits, edit)
	}
	var loose strings.Builder
	for _, edit := range edits {
		old, replacement := firstOf(edit, "oldText", "old_string", "old_str"), firstOf(edit, "newText", "new_string", "new_str")
		switch count := strings.Count(after, old.Text()); {
		case !old.Exists():
		case count == 1, count > 1 && old.Text() != "" && edit.Get("replace_all").IsTrue() && count*len(replacement.Raw()) < MaxShownBytes:
			after = strings.ReplaceAll(after, old.Text(), replacement.Text())
		default:
			// Only the server knows where this one lands, so it is shown on its own.
			loose.WriteString(udiff.Unified("text to find", "its replacement", mask(old.Text())+"\n", mask(replacement.Text())+"\n"))
		}
	}
	if len(after) > MaxShownBytes {
		return ""
	}
	return cut(udiff.Unified(mask(file), mask(file), mask(before), mask(after)) + loose.String())
}

func firstOf(object jsontree.Value, names ...string) jsontree.Value {
	if i := slices.IndexFunc(names, func(name string) bool { return object.Get(name).Exists() }); i >= 0 {
		return object.Get(names[i])
	}
	return jsontree.Value{}
}

// readSmall reads a regular file; one that does not exist yet is empty.
func readSmall(path string) (string, error) {
	info, err := os.Stat(path)
	if os.IsNotExist(err) {
		return "", nil
	}
	if err != nil || !info.Mode().IsRegular() || info.Size() > MaxShownBytes {
		return "", fmt.Errorf("%s cannot be compared", path)
	}
	content, err := os.ReadFile(path)
	return string(content), err
}

func cut(text string) string {
	if over := len(text) - MaxShownBytes; over > 0 {
		text = fmt.Sprintf("%s\n[%d more bytes are not shown]", text[:MaxShownBytes], over)
	}
	return strings.ToValidUTF8(text, "\uFFFD")
}
