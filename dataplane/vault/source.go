package vault

import (
	"bytes"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"unicode/utf8"

	"github.com/agentgate-mcp/agentgate/internal/jsontree"
)

// MaxFileBytes is the size of the largest file in which a value is put back by watching.
const MaxFileBytes = 16 << 20

// Source is the one local file of the call that a message answers. It serves one
// message, and one goroutine.
type Source struct {
	// Origin is the daemon's opaque name for the file.
	Origin, File string

	resolved, read, watched bool
	content                 []byte
}

// homeOf says where and how a value that was found in the message may be restored.
func (s *Source) homeOf(value string) (at home, restorable bool) {
	if s == nil || s.Origin == "" {
		return home{}, false
	}
	if !s.resolved {
		s.resolved = true
		s.File, _ = filepath.EvalSymlinks(s.File) // "" if there is no such file here
		if !filepath.IsAbs(s.File) {
			s.File = ""
		}
	}
	spelling, restorable := s.spellingOf(value)
	return home{s.Origin, s.File, spelling}, restorable
}

// spellingOf returns a value as the file has it. A server may have wrapped the
// file in JSON, changed its line ends or numbered its lines. A model undoes that
// for the text around a placeholder, but cannot for the value behind it.
func (s *Source) spellingOf(value string) (spelling string, found bool) {
	if !strings.ContainsAny(value, "\\\n\uFFFD") && utf8.ValidString(value) {
		return value, true
	}
	if !s.read {
		s.read = true
		s.content, _ = readRegular(s.File)
	}
	if s.content == nil {
		return value, true
	}
	unescaped, _ := jsontree.Parse([]byte(`"`+value+`"`), 1)
	for _, candidate := range []string{value, unescaped.Text()} {
		for _, spelling := range []string{candidate, strings.ReplaceAll(candidate, "\n", "\r\n"), strings.ReplaceAll(candidate, "\r\n", "\n")} {
			if spelling != "" && bytes.Contains(s.content, []byte(spelling)) {
				return spelling, true
			}
		}
	}
	return "", false
}

var errNotPlainFile = errors.New("it is not a regular file of at most 16 MiB")

// openRegular opens a file, but not through a link, and not a pipe, which would block.
func openRegular(path string, flag int) (*os.File, error) {
	named, err := os.Lstat(path)
	if err != nil {
		return nil, err
	}
	if resolved, _ := filepath.EvalSymlinks(path); resolved != path || !named.Mode().IsRegular() || named.Size() > MaxFileBytes {
		return nil, errNotPlainFile
	}
	file, err := os.OpenFile(path, flag, 0)
	if err != nil {
		return nil, err
	}
	if opened, err := file.Stat(); err != nil || !os.SameFile(named, opened) {
		return nil, errors.Join(errBusy, file.Close())
	}
	return file, nil
}

func readRegular(path string) ([]byte, error) {
	file, err := openRegular(path, os.O_RDONLY)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return readAll(file)
}

func readAll(file *os.File) ([]byte, error) {
	content, err := io.ReadAll(io.NewSectionReader(file, 0, MaxFileBytes+1))
	if len(content) > MaxFileBytes {
		return nil, errNotPlainFile
	}
	return content, err
}
