package policy

import (
	"fmt"
	"os"

	"github.com/agentgate-mcp/agentgate/controlplane/policy/document"
	pb "github.com/agentgate-mcp/agentgate/proto/agentgate/v1"
)

// ReadFile returns the text of a policy file, unchecked.
func ReadFile(path string) ([]byte, error) {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular():
		return nil, fmt.Errorf("%s is not a regular file", path)
	case info.Size() > document.MaxBytes:
		return nil, fmt.Errorf("%s is over the limit of %d MiB", path, document.MaxBytes>>20)
	}
	return os.ReadFile(path)
}

// InvalidError is the first error in a policy.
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

// Load is Parse for those who need only the first error. The path names the source in it.
func Load(path string, source []byte) (*Policy, error) {
	parsed, problems := Parse(source)
	for _, problem := range problems {
		if !problem.GetWarning() {
			return nil, &InvalidError{path, problem}
		}
	}
	return parsed, nil
}
