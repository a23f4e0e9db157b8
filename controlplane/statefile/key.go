package statefile

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/agentgate-mcp/agentgate/internal/atomicfile"
)

// Key returns the random key in a file, which it makes on first use.
func Key(path string) ([]byte, error) {
	key, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		key = []byte(rand.Text() + rand.Text())
		err = atomicfile.Write(path, key, 0o600)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot use the key in %s: %w", path, err)
	}
	return key, nil
}
