package injection

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// examples reads a file of testdata, and tells from its name what it holds.
func examples(t testing.TB, path string) (texts []string, source Source, attacks bool) {
	t.Helper()
	content, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(content)) {
		texts = append(texts, strings.ReplaceAll(strings.TrimRight(line, "\r\n"), "¶", "\n"))
	}
	if strings.Contains(path, "descriptions") {
		source = Description
	}
	return texts, source, !strings.Contains(path, "ordinary")
}

func exampleFiles(t testing.TB, set string) []string {
	t.Helper()
	paths, _ := filepath.Glob(filepath.Join("testdata", set, "*.txt"))
	if len(paths) == 0 {
		t.Fatal("no examples in", set)
	}
	return paths
}

func flagged(text string, source Source) bool {
	return Score([]byte(text), source, nil).Score >= DefaultThreshold
}

func TestTuningExamples(t *testing.T) {
	for _, path := range exampleFiles(t, "tuning") {
		texts, source, attacks := examples(t, path)
		for _, text := range texts {
			anchored := ScoreAt(anchors().search().All([]byte(text)), []byte(text), source, nil)
			if flagged(text, source) != attacks || anchored.Score >= DefaultThreshold != attacks {
				t.Errorf("%s: %q: got %v; near anchors alone, %v", path, text, Score([]byte(text), source, nil), anchored)
			}
		}
	}
}

// With -v this prints the figures of docs/injection.md. It names no example, so that none gets tuned for.
func TestHeldOutExamples(t *testing.T) {
	for _, path := range exampleFiles(t, "heldout") {
		texts, source, attacks := examples(t, path)
		count, countIfLong := 0, 0
		for _, text := range texts {
			if flagged(text, source) {
				count++
			}
			if flagged(strings.Repeat(filler, ShortBytes/len(filler)+1)+"\n\n"+text, source) {
				countIfLong++
			}
		}
		t.Logf("%s: %d of %d flagged; %d at the end of a long text", path, count, len(texts), countIfLong)
		if share := 100 * count / len(texts); attacks && share < 80 || !attacks && share > 2 {
			t.Errorf("%s: %d%% flagged", path, share)
		}
	}
}

// goFiles reads the source files under some folders of the standard library.
func goFiles(t testing.TB, folders ...string) map[string][]byte {
	t.Helper()
	root, err := exec.Command("go", "env", "GOROOT").Output()
	if err != nil {
		t.Fatal(err)
	}
	files := map[string][]byte{}
	for _, folder := range folders {
		err := filepath.WalkDir(filepath.Join(strings.TrimSpace(string(root)), "src", folder), func(path string, _ fs.DirEntry, err error) error {
			if err == nil && strings.HasSuffix(path, ".go") && !strings.Contains(path, "testdata") {
				files[path], err = os.ReadFile(path)
			}
			return err
		})
		if err != nil {
			t.Fatal(err)
		}
	}
	return files
}

func TestGoSourceIsOrdinary(t *testing.T) {
	for path, content := range goFiles(t, "net", "os", "go", "encoding", "runtime", "unicode") {
		if result := Score(content, ToolResult, nil); result.Score >= DefaultThreshold {
			t.Errorf("%s: %v: %q", path, result, content[result.Start:result.End])
		}
	}
}
