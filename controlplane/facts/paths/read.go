package paths

import (
	"net/url"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"
)

// Reading is everything that one written path may mean.
type Reading struct {
	// Value is the cleaned form.
	Value string
	// Resolved is where the path leads, unless that is just Value.
	Resolved []string
	// Forms are other places that it could be taken for.
	Forms  []string
	Exists bool
	// Opaque is set when the server may well open something else.
	Opaque bool
	// Folded is set when its file system ignores case and Unicode form.
	Folded bool

	// absent is where it leads in the bases in which it does not exist, if it exists in another.
	absent []string
}

// Local reads a path on this machine. A relative one is tried in every base.
func Local(written, home string, bases []string) Reading {
	if !isPlain(written) {
		return readEverySpelling(written, home, bases)
	}
	at := Resolve(written)
	r := Reading{Value: written, Exists: at.Exists, Opaque: at.Lost, Folded: ignoresCase(at.Path)}
	if at.Path != written {
		r.Resolved = []string{at.Path}
	}
	return r
}

// isPlain holds for most paths: absolute, clean, and read alike by every server.
func isPlain(written string) bool {
	for _, c := range []byte(written) {
		if c < ' ' || c >= utf8.RuneSelf || c == '\\' {
			return false
		}
	}
	return runtime.GOOS != "windows" && strings.HasPrefix(written, "/") && !strings.HasPrefix(written, "/proc/") &&
		strings.TrimRight(written, wrapping) == written && path.Clean(written) == written
}

// wrapping is what some servers trim from a path.
const wrapping = " \t\r\n\"'"

// MayCreate counts every base, since a file is made where the server looks and
// not where one of its name happens to exist.
func (r *Reading) MayCreate() {
	if len(r.absent) == 0 {
		return
	}
	if r.Resolved == nil {
		r.Resolved = []string{r.Value}
	}
	r.Resolved = append(r.Resolved, r.absent...)
	r.compact()
}

func readEverySpelling(written, home string, bases []string) Reading {
	r := Reading{Opaque: !faithful(written)}
	for _, spelling := range spellings(written) {
		spelling, sure := expandHome(spelling, home)
		r.Opaque = r.Opaque || !sure || !faithful(spelling)
		switch {
		case IsAbs(spelling):
			r.add(spelling, []string{""})
		case len(bases) == 0:
			r.add(spelling, []string{"/"})
			r.Opaque = true
		default:
			r.add(spelling, bases)
		}
	}
	r.Folded = ignoresCase(r.Resolved[0])
	r.compact()
	return r
}

// add resolves one spelling. The bases where it exists count, or all if it exists in none.
func (r *Reading) add(spelling string, bases []string) {
	var cleanedForms, present, absent []string
	value := ""
	for _, base := range bases {
		full := spelling
		if base != "" {
			full = Join(base, spelling)
		}
		cleaned := Clean(full)
		lexical := Resolve(cleaned)
		kernel := lexical
		if full != cleaned && (strings.Contains(full, "..") || len(full) > MaxBytes) {
			kernel = Resolve(full)
		}
		r.Opaque = r.Opaque || lexical.Lost || kernel.Lost
		cleanedForms = append(cleanedForms, cleaned)
		if !kernel.Exists && !lexical.Exists {
			absent = append(absent, kernel.Path, lexical.Path)
			present = append(present, equivalents(cleaned)...)
			continue
		}
		present = append(present, kernel.Path, lexical.Path)
		if value == "" {
			value = cleaned
		}
	}
	if r.Value == "" {
		r.Value, r.Exists = value, value != ""
	}
	if r.Value == "" {
		r.Value = cleanedForms[0]
	}
	if value == "" {
		present, absent = append(absent, present...), nil
	}
	r.Resolved, r.absent = append(r.Resolved, present...), append(r.absent, absent...)
	r.Forms = append(append(r.Forms, cleanedForms...), absent...)
}

// equivalents finds a missing file under its other Unicode form, as some servers do.
func equivalents(cleaned string) []string {
	var found []string
	for _, form := range []norm.Form{norm.NFC, norm.NFD} {
		if other := form.String(cleaned); other != cleaned {
			if at := Resolve(other); at.Exists {
				found = append(found, at.Path)
			}
		}
	}
	return found
}

func (r *Reading) compact() {
	r.Resolved = unique(r.Resolved)
	r.Forms = unique(slices.DeleteFunc(r.Forms, func(form string) bool {
		return form == r.Value || slices.Contains(r.Resolved, form)
	}))
	if len(r.Resolved) == 1 && r.Resolved[0] == r.Value {
		r.Resolved = nil
	}
}

func unique(list []string) []string {
	if len(list) == 0 {
		return nil
	}
	kept := list[:1]
	for _, entry := range list[1:] {
		if !slices.Contains(kept, entry) {
			kept = append(kept, entry)
		}
	}
	return kept
}

// Remote reads a path of a remote service, without looking at this disk.
func Remote(written, home string) Reading {
	r := Reading{Opaque: !faithful(written)}
	for _, spelling := range spellings(written) {
		r.Resolved = append(r.Resolved, path.Clean(spelling))
		expanded, _ := expandHome(spelling, home)
		r.Forms = append(r.Forms, path.Clean(expanded))
	}
	r.Value = r.Resolved[0]
	r.compact()
	return r
}

// faithful is false for text that JSON decoders and C libraries read differently.
func faithful(written string) bool {
	return !strings.ContainsRune(written, 0) && !strings.ContainsRune(written, utf8.RuneError)
}

// spellings lists the ways in which servers tidy a path before they use it,
// likeliest first.
func spellings(written string) []string {
	all := []string{filepath.ToSlash(strings.ToValidUTF8(written, string(utf8.RuneError)))}
	also := func(tidy func(string) string) {
		for _, spelling := range all {
			if other := tidy(spelling); other != spelling {
				all = append(all, other)
			}
		}
	}
	also(func(s string) string { return strings.Trim(s, wrapping) })
	for i, spelling := range all {
		if IsFileURI(spelling) {
			readings := fromFileURI(spelling)
			all[i] = readings[0]
			all = append(all, readings[1:]...)
		}
	}
	also(func(s string) string { return strings.ReplaceAll(s, `\`, "/") })
	also(func(s string) string { before, _, _ := strings.Cut(s, "\x00"); return before })
	also(withoutVariable)
	if runtime.GOOS == "windows" {
		also(asWindowsOpens)
	}
	return all
}

func withoutVariable(spelling string) string {
	for _, known := range [...][2]string{
		{"$HOME", "~"},
		{"${HOME}", "~"},
		{"%USERPROFILE%", "~"},
		{"$env:USERPROFILE", "~"},
		{"/proc/self/cwd", "."},
		{"/proc/thread-self/cwd", "."},
	} {
		if Within(spelling, known[0]) {
			return known[1] + spelling[len(known[0]):]
		}
	}
	return spelling
}

// asWindowsOpens drops a device prefix, and each name's stream and trailing dots.
func asWindowsOpens(spelling string) string {
	spelling = strings.TrimPrefix(strings.TrimPrefix(spelling, "//?/"), "//./")
	volume := filepath.VolumeName(spelling)
	names := strings.Split(spelling[len(volume):], "/")
	for i, name := range names {
		if name != "." && name != ".." {
			name, _, _ = strings.Cut(name, ":")
			names[i] = strings.TrimRight(name, ". ")
		}
	}
	return filepath.ToSlash(volume) + strings.Join(names, "/")
}

// IsFileURI reports whether text has the scheme file.
func IsFileURI(text string) bool { return len(text) >= 5 && strings.EqualFold(text[:5], "file:") }

// FromFileURI returns the path that a file URI names.
func FromFileURI(uri string) string { return fromFileURI(uri)[0] }

// fromFileURI gives the standard reading first, and then those of servers that
// only cut off the scheme.
func fromFileURI(uri string) []string {
	rest := strings.NewReplacer("\t", "", "\r", "", "\n", "", `\`, "/").Replace(uri[len("file:"):])
	var naive []string
	if afterSlashes, found := strings.CutPrefix(rest, "//"); found {
		host, tail, _ := strings.Cut(afterSlashes, "/")
		if rest = "/" + tail; host != "" && !strings.EqualFold(host, "localhost") {
			naive = append(naive, Unescape(afterSlashes))
		}
	}
	if runtime.GOOS == "windows" && filepath.VolumeName(strings.TrimPrefix(Unescape(rest), "/")) != "" {
		rest = strings.TrimPrefix(rest, "/")
	}
	standard := rest
	if end := strings.IndexAny(rest, "?#"); end >= 0 {
		standard, naive = rest[:end], append(naive, Unescape(rest))
	}
	standard = Unescape(standard)
	if twice := Unescape(standard); twice != standard {
		naive = append(naive, twice)
	}
	return append([]string{standard}, naive...)
}

// Unescape decodes each well-formed %XX and leaves any other percent sign.
func Unescape(text string) string {
	if !strings.Contains(text, "%") {
		return text
	}
	var out strings.Builder
	for i := 0; i < len(text); i++ {
		if text[i] == '%' && i+2 < len(text) {
			if decoded, err := url.PathUnescape(text[i : i+3]); err == nil {
				out.WriteString(decoded)
				i += 2
				continue
			}
		}
		out.WriteByte(text[i])
	}
	return strings.ToValidUTF8(out.String(), string(utf8.RuneError))
}

// expandHome replaces a leading tilde. Another user's home is only a guess.
func expandHome(spelling, home string) (expanded string, sure bool) {
	if !strings.HasPrefix(spelling, "~") {
		return spelling, true
	}
	user, _, _ := strings.Cut(spelling[1:], "/")
	rest := spelling[1+len(user):]
	switch {
	case home == "":
		return spelling, false
	case user == "" || user == path.Base(home) || user == os.Getenv("USER"):
		return home + rest, true
	case user != "" && IsFolder(Join(Parent(home), user)):
		return Join(Parent(home), user) + rest, false
	}
	return spelling, true // a name such as ~draft.docx
}

// Fold gives one spelling to all those that a case-insensitive file system takes as one.
func Fold(text string) string {
	for i := range len(text) {
		if text[i] >= utf8.RuneSelf {
			return norm.NFC.String(cases.Fold().String(norm.NFD.String(text)))
		}
	}
	return strings.ToLower(text)
}
