// Package statefile keeps a piece of the daemon's state in a versioned JSON file.
package statefile

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/agentgate-mcp/agentgate/internal/atomicfile"
)

const version = 1

type envelope[T any] struct {
	Version int `json:"version"`
	State   T   `json:"state"`
}

// Load reads the file at path. A file that does not exist gives T's zero value.
func Load[T any](path string) (T, error) {
	var stored envelope[T]
	content, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return stored.State, nil
	}
	if err != nil {
		return stored.State, err
	}
	err = json.Unmarshal(content, &stored)
	if stored.Version > version {
		return stored.State, fmt.Errorf("%s was written by a newer AgentGate; upgrade this one", path)
	}
	if err != nil {
		return stored.State, fmt.Errorf("%s is damaged (%w); move it away to start afresh", path, err)
	}
	return stored.State, nil
}

// Save replaces the file at path.
func Save[T any](path string, state T) error {
	content, err := json.Marshal(envelope[T]{version, state},
		json.Deterministic(true), json.OmitZeroStructFields(true), jsontext.AllowInvalidUTF8(true))
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return atomicfile.Write(path, content, 0o600)
}
