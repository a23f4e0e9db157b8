package policystore

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/agentgate-mcp/agentgate/internal/atomicfile"
	"github.com/agentgate-mcp/agentgate/internal/home"
)

// ErrNoVersion means that no version with an id is kept.
var ErrNoVersion = errors.New("no such version is kept")

// Version is a policy as it once was in force.
type Version struct {
	// ID counts up from 1.
	ID     uint64
	Time   time.Time
	Digest string
	// Sealed is its text, with placeholders for secrets.
	Sealed string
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
		sealed, err := os.ReadFile(f.history.path(id))
		if err != nil {
			return nil, err
		}
		version := Version{ID: id, Time: info.ModTime(), Sealed: string(sealed)}
		if source, err := f.history.sealer.Unseal(version.Sealed); err == nil {
			version.Digest = Digest(source)
		}
		versions = append(versions, version)
	}
	return versions, nil
}

// history is a folder of numbered copies of one policy, with their secrets sealed.
type history struct {
	folder string
	keep   int
	sealer *Sealer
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
	source, _ := h.source(ids[len(ids)-1])
	return source
}

func (h history) source(id uint64) ([]byte, error) {
	sealed, err := os.ReadFile(h.path(id))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%w: %d", ErrNoVersion, id)
	}
	if err != nil {
		return nil, err
	}
	return h.sealer.Unseal(string(sealed))
}

func (h history) write(path string, source []byte) error {
	if err := os.MkdirAll(h.folder, 0o700); err != nil {
		return err
	}
	return atomicfile.Write(path, []byte(h.sealer.Seal(source)), 0o600)
}

func historyFolder(dir home.Dir, path string) string {
	return dir.Join("policy-history", Digest([]byte(path))[:16])
}

// SetAside is where the last text of a policy is kept that was overwritten without having been in force.
func SetAside(dir home.Dir, path string) string {
	return filepath.Join(historyFolder(dir, path), "overwritten.yaml")
}

func (h history) add(source []byte) error {
	ids, id := h.ids(), uint64(1)
	if len(ids) > 0 {
		id = ids[len(ids)-1] + 1
	}
	if err := h.write(h.path(id), source); err != nil {
		return err
	}
	for ; h.keep > 0 && len(ids) >= h.keep; ids = ids[1:] {
		_ = os.Remove(h.path(ids[0])) // the next version tries again
	}
	return nil
}
