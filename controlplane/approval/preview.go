package approval

import (
	"encoding/json/jsontext"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"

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
		return note("The file that is there is not compared: %s.", mask(err.Error()))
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
		return note("The file would go from %d to %d bytes, which is too large to compare.", len(before), len(after))
	}
	diff := udiff.Unified(mask(file), mask(file), mask(before), mask(after))
	if diff == "" && before != after {
		diff = note("A secret in the file would change, and nothing else.")
	}
	return cut(diff + loose.String())
}

// note stands in for a diff, whose absence would suggest that nothing is overwritten.
func note(format string, args ...any) string { return cut("[" + fmt.Sprintf(format, args...) + "]\n") }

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
	switch {
	case err != nil:
		return "", err
	case !info.Mode().IsRegular():
		return "", errors.New("it is not a regular file")
	case info.Size() > MaxShownBytes:
		return "", fmt.Errorf("it holds %d bytes", info.Size())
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
