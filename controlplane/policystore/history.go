package policystore

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/agentgate-mcp/agentgate/internal/atomicfile"
)

// Version is a policy as it once was in force.
type Version struct {
	// ID counts up from 1.
	ID     uint64
	Time   time.Time
	Source []byte
}

// Versions returns the versions that are kept, oldest first.
func (f *File) Versions() ([]Version, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	var versions []Version
	for _, id := range f.history.ids() {
		info, err := os.Stat(f.history.path(id))
		if err != nil {
			return nil, err
		}
		source, err := os.ReadFile(f.history.path(id))
		if err != nil {
			return nil, err
		}
		versions = append(versions, Version{id, info.ModTime(), source})
	}
	return versions, nil
}

// history is a folder of numbered copies of one policy.
type history struct {
	folder string
	keep   int
}

func (h history) path(id uint64) string { return filepath.Join(h.folder, fmt.Sprintf("%d.yaml", id)) }

func (h history) ids() []uint64 {
	entries, _ := os.ReadDir(h.folder) // there is no folder before the first version
	var ids []uint64
	for _, entry := range entries {
		if id, err := strconv.ParseUint(strings.TrimSuffix(entry.Name(), ".yaml"), 10, 64); err == nil {
			ids = append(ids, id)
		}
	}
	slices.Sort(ids)
	return ids
}

// latest returns nil if there is no readable latest version.
func (h history) latest() []byte {
	ids := h.ids()
	if len(ids) == 0 {
		return nil
	}
	source, _ := os.ReadFile(h.path(ids[len(ids)-1]))
	return source
}

func (h history) add(source []byte) error {
	if err := os.MkdirAll(h.folder, 0o700); err != nil {
		return err
	}
	ids, id := h.ids(), uint64(1)
	if len(ids) > 0 {
		id = ids[len(ids)-1] + 1
	}
	if err := atomicfile.Write(h.path(id), source, 0o600); err != nil {
		return err
	}
	for ; h.keep > 0 && len(ids) >= h.keep; ids = ids[1:] {
		_ = os.Remove(h.path(ids[0])) // the next version tries again
	}
	return nil
}
