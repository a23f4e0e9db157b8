package vault

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/agentgate-mcp/agentgate/internal/jsontree"
)

// MaxFileBytes is the size of the largest file in which a value is put back by watching.
const MaxFileBytes = 16 << 20

// Source is a local file of the call that a message answers. It serves one
// message, and one goroutine.
type Source struct {
	// Origin is the daemon's opaque name for the file. With none, the file is
	// watched, and no call can restore a value to it.
	Origin, File string

	opened, watched bool
	// elsewhere says that the file cannot be looked at here, as when its server runs in a container.
	elsewhere bool
	content   []byte
	// next is where the last value was found. Values tend to come in the file's order.
	next, searched int
}

// maxSearchedBytes bounds the search of one file for the values of one message.
const maxSearchedBytes = 16 * MaxFileBytes

// homeOf says where and how a value that was found in the message may be restored.
// That is only where the file holds it: a message about a file can also quote a
// secret of the server's own, which must not be written there.
func (s *Source) homeOf(value string) (at home, restorable bool) {
	if s == nil || s.Origin+s.File == "" {
		return home{}, false
	}
	s.open()
	if s.elsewhere {
		return home{s.Origin, s.File, value}, s.Origin != ""
	}
	spelling, restorable := s.spellingOf(value)
	return home{s.Origin, s.File, spelling}, restorable
}

func (s *Source) open() {
	if s.opened {
		return
	}
	s.opened = true
	resolved, err := filepath.EvalSymlinks(s.File)
	if err != nil || !filepath.IsAbs(resolved) {
		_, err = os.Stat(filepath.Dir(s.File))
		s.File, s.elsewhere = "", err != nil || !filepath.IsAbs(s.File)
		return
	}
	s.File = resolved
	s.content, err = readRegular(resolved)
	s.elsewhere = errors.Is(err, errTooLarge) || errors.Is(err, fs.ErrPermission)
}

// spellingOf returns a value as the file has it. A server may have wrapped the
// file in JSON, changed its line ends or numbered its lines. A model undoes that
// for the text around a placeholder, but cannot for the value behind it.
func (s *Source) spellingOf(value string) (spelling string, found bool) {
	if s.holds(value) {
		return value, true
	}
	unescaped, _ := jsontree.Parse([]byte(`"`+value+`"`), 1)
	for _, candidate := range []string{value, unescaped.Text()} {
		for _, spelling := range []string{candidate, strings.ReplaceAll(candidate, "\n", "\r\n"), strings.ReplaceAll(candidate, "\r\n", "\n")} {
			if spelling != "" && spelling != value && s.holds(spelling) {
				return spelling, true
			}
		}
	}
	return "", false
}

func (s *Source) holds(value string) bool {
	for _, from := range [...]int{s.next, 0} {
		if s.searched > maxSearchedBytes {
			break
		}
		if skipped := bytes.Index(s.content[from:], []byte(value)); skipped >= 0 {
			s.next, s.searched = from+skipped, s.searched+skipped
			return true
		}
		s.searched += len(s.content) - from
	}
	return false
}

var (
	errNotPlainFile = errors.New("it is not a regular file")
	errTooLarge     = errors.New("it is larger than 16 MiB")
)

// openRegular opens a file, but not through a link, and not a pipe, which would block.
func openRegular(path string, flag int) (*os.File, error) {
	named, err := os.Lstat(path)
	if err != nil {
		return nil, err
	}
	if resolved, _ := filepath.EvalSymlinks(path); resolved != path || !named.Mode().IsRegular() {
		return nil, errNotPlainFile
	}
	if named.Size() > MaxFileBytes {
		return nil, errTooLarge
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
		return nil, errTooLarge
	}
	return content, err
}
