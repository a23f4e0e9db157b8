package document

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	pb "github.com/agentgate-mcp/agentgate/proto/agentgate/v1"
)

// ReadFile returns the text of a file that is small enough to be a document.
func ReadFile(path string) ([]byte, error) {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return nil, fmt.Errorf("cannot read %s: %w", path, errors.Unwrap(err))
	case !info.Mode().IsRegular():
		return nil, fmt.Errorf("%s is not a regular file", path)
	case info.Size() > MaxBytes:
		return nil, fmt.Errorf("%s is over the limit of %d MiB", path, MaxBytes>>20)
	}
	return os.ReadFile(path)
}

// InvalidError is the first error in a document.
type InvalidError struct {
	Path    string
	Problem *pb.Problem
}

func (e *InvalidError) Error() string {
	text := fmt.Sprintf("%s:%d:%d: %s", e.Path, e.Problem.GetLine(), e.Problem.GetColumn(), e.Problem.GetMessage())
	if suggestion := e.Problem.GetSuggestion(); suggestion != "" {
		text += " (" + suggestion + ")"
	}
	return text
}

// FirstError returns an *InvalidError, or nil if the problems are only warnings.
func FirstError(path string, problems []*pb.Problem) error {
	for _, problem := range problems {
		if !problem.GetWarning() {
			return &InvalidError{path, problem}
		}
	}
	return nil
}

// PathBeside resolves a path that is written in a file: from that file's folder,
// unless it is absolute or starts with ~. An empty one stays empty.
func PathBeside(file, written string) string {
	if userHome, err := os.UserHomeDir(); err == nil && strings.HasPrefix(filepath.ToSlash(written)+"/", "~/") {
		return filepath.Join(userHome, written[1:])
	}
	if written == "" || filepath.IsAbs(written) {
		return written
	}
	return filepath.Join(filepath.Dir(file), written)
}
