package paths

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

// tree makes a/f, b/c/, b/é, and the links a/up -> ../b/c, a/gone -> /b/new and a/loop.
func tree(t testing.TB) string {
	top, err := filepath.EvalSymlinks(t.TempDir())
	for _, step := range []error{
		err, os.MkdirAll(top+"/a", 0o700), os.MkdirAll(top+"/b/c", 0o700), os.WriteFile(top+"/a/f", nil, 0o600), os.WriteFile(top+"/b/é", nil, 0o600),
		os.Symlink("../b/c", top+"/a/up"), os.Symlink(top+"/b/new", top+"/a/gone"), os.Symlink("loop", top+"/a/loop"),
	} {
		if step != nil {
			t.Fatal(step)
		}
	}
	return top
}

func TestLocal(t *testing.T) {
	top := tree(t)
	for written, want := range map[string]string{
		"T/a/f":                 "T/a/f [] []",
		"T//a/./f/":             "T/a/f [] []",
		"f":                     "T/a/f [] [T/b/f]",
		"new":                   "T/a/new [T/a/new T/b/new] []",
		"~/a/up/x/y":            "T/a/up/x/y [T/b/c/x/y] []",
		"T/a/up/../f":           "T/a/f [T/b/f T/a/f] []",
		"T/a/none/../up":        "T/a/up [T/b/c] []",
		"T/a/gone":              "T/a/gone [T/b/new] []",
		"file://localhostT/%61": "T/a [] []",
		` "T/b" `:               `T/a/ "T/b"  [T/a/ "T/b"  T/b/ "T/b"  T/b] []`, //nolint:gocritic // the spaces are the point
		`T/a/..\b`:              `T/a/..\b [T/a/..\b T/b] []`,
	} {
		r := Local(strings.ReplaceAll(written, "T", top), top, []string{top + "/a", top + "/b"})
		if got := strings.ReplaceAll(fmt.Sprintf("%s %v %v", r.Value, r.Resolved, r.Forms), top, "T"); got != want || r.Opaque {
			t.Errorf("%s: got %s (opaque %v), want %s", written, got, r.Opaque, want)
		}
	}
	if r := Local(top+"/b/e\u0301", "", nil); !r.Exists && !slices.Contains(r.Resolved, top+"/b/é") {
		t.Errorf("the other Unicode form is missed: %+v", r)
	}
	for _, written := range []string{top + "/a/loop", "/a\x00b", "/a\uFFFD", "/a\xff", "file:///a%00", "file:///%ff", "relative", "/" + strings.Repeat("a", MaxBytes)} {
		if !Local(written, top, nil).Opaque {
			t.Errorf("%.40q is not opaque", written)
		}
	}
}

func TestPlainPathsReadAsAnyOtherWould(t *testing.T) {
	top := tree(t)
	rapid.Check(t, func(t *rapid.T) {
		names := rapid.SampledFrom([]string{"a", "b", "f", "up", "gone", "loop", "..", "", "x ", "x'", "é", `\`, "~", "%61", "$HOME"})
		written := top + "/" + strings.Join(rapid.SliceOfN(names, 0, 4).Draw(t, "names"), "/")
		if got, want := fmt.Sprintf("%+v", Local(written, top, nil)), fmt.Sprintf("%+v", readEverySpelling(written, top, nil)); got != want {
			t.Fatalf("%q: got %s, want %s", written, got, want)
		}
	})
}

func TestResolveAgreesWithTheKernel(t *testing.T) {
	top := tree(t)
	rapid.Check(t, func(t *rapid.T) {
		names := rapid.SliceOfN(rapid.SampledFrom([]string{"a", "b", "c", "f", "up", "..", ".", ""}), 0, 6).Draw(t, "names")
		path := top + "/a/" + strings.Join(names, "/")
		want, err := os.Stat(path)
		if err != nil {
			return
		}
		resolved := Resolve(path)
		if got, err := os.Lstat(resolved.Path); err != nil || !os.SameFile(got, want) || !resolved.Exists {
			t.Fatalf("%s resolves to %+v", path, resolved)
		}
	})
}

func TestExpand(t *testing.T) {
	top := tree(t)
	var e Expander
	if got, complete := e.Expand("~/[!b]/f*", top, nil); !complete || !slices.Equal(got, []string{top + "/a/f"}) {
		t.Errorf("got %v", got)
	}
	for i := range MaxMatches + 1 {
		if err := os.WriteFile(fmt.Sprintf("%s/b/c/%d", top, i), nil, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	if got, complete := e.Expand("c/*", top, []string{top + "/b"}); complete || !slices.Equal(got, []string{top + "/b/c/"}) {
		t.Errorf("past the limit of matches: got %v", got)
	}
	for range MaxScanned / MaxMatches {
		e.Expand("~/b/c/x*", top, nil)
	}
	if _, complete := e.Expand("~/a/f*", top, nil); complete {
		t.Error("still reading folders past the limit")
	}
}

func FuzzLocal(f *testing.F) {
	f.Add(`file://h/%2e%252e\~/ "a"?x`)
	f.Fuzz(func(t *testing.T, written string) {
		r := Local(written, "/no/home", []string{"/no/work"})
		for _, form := range slices.Concat([]string{r.Value}, r.Resolved, r.Forms) {
			if !IsAbs(form) || Clean(form) != form {
				t.Errorf("%q gives %q", written, form)
			}
		}
	})
}
