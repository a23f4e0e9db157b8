// Package policystore keeps the last good version of each policy file in force,
// follows edits to it, and remembers every version.
package policystore

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/agentgate-mcp/agentgate/controlplane/audit"
	"github.com/agentgate-mcp/agentgate/controlplane/policy"
	"github.com/agentgate-mcp/agentgate/internal/home"
	"github.com/agentgate-mcp/agentgate/internal/secrets"
)

// Files in use are read again at this interval. That follows renames, symlinks
// and replaced folders with no special case, and a watch on the home would wake
// the daemon at every commit to the audit log.
const pollInterval = 300 * time.Millisecond

// Options configure a Store.
type Options struct {
	Home home.Dir
	Log  *audit.Log
	// Keep is how many versions of each file are kept; zero is all.
	Keep int
	// Detector finds the secrets to hide in whatever is recorded, kept or shown.
	Detector *secrets.Detector
	// Changed is called when a file's version or error changes. It must not block.
	Changed func()
}

// Store holds every policy that has been used since the daemon started.
type Store struct {
	*Sealer
	options Options

	mu    sync.Mutex
	files map[string]*File
}

// New returns an empty store.
func New(options Options) (*Store, error) {
	sealer, err := newSealer(options.Home.Join("policy.key"), options.Detector)
	if err != nil {
		return nil, err
	}
	return &Store{Sealer: sealer, options: options, files: map[string]*File{}}, nil
}

func (s *Store) newFile(path string) *File {
	folder := historyFolder(s.options.Home, path)
	return &File{Path: path, options: &s.options, history: history{folder, s.options.Keep, s.Sealer}}
}

// Open returns the policy at an absolute path, freshly read. An empty path means
// the home's, which is created on first use.
func (s *Store) Open(path string) *File {
	path = cmp.Or(path, s.options.Home.Policy())
	s.mu.Lock()
	file := s.files[path]
	if file == nil {
		file = s.newFile(path)
		s.files[path] = file
	}
	s.mu.Unlock()
	file.reload()
	return file
}

// InUse is Open for the home's policy and for those that a relay has named, and
// returns nil for any other. The path may be masked, as it is shown.
func (s *Store) InUse(path string) *File {
	if path == "" || path == s.options.Home.Policy() {
		return s.Open("")
	}
	for _, file := range s.Files() {
		if file.Path == path || s.options.Detector.Mask(file.Path) == path {
			return s.Open(file.Path)
		}
	}
	return nil
}

// Recall is Open for a policy that an earlier daemon had in use, and returns nil for any other.
func (s *Store) Recall(path string) *File {
	if len(s.newFile(path).history.ids()) == 0 {
		return nil
	}
	return s.Open(path)
}

// Kept returns the kept version of a policy that has a digest, or with no digest
// the latest. It returns nil if there is none.
func (s *Store) Kept(path, digest string) *policy.Policy {
	h := s.newFile(path).history
	for _, id := range slices.Backward(h.ids()) {
		if source, err := h.source(id); err == nil && (digest == "" || digest == Digest(source)) {
			parsed, _ := policy.Parse(source)
			return parsed
		}
	}
	return nil
}

// Files lists the policies, by path.
func (s *Store) Files() []*File {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.SortedFunc(maps.Values(s.files), func(a, b *File) int { return cmp.Compare(a.Path, b.Path) })
}

// Active lists the home's policy and those that a connection follows.
func (s *Store) Active() []*File {
	return slices.DeleteFunc(s.Files(), func(f *File) bool { return !f.isDefault() && f.followers.Load() == 0 })
}

// Watch applies edits until ctx ends.
func (s *Store) Watch(ctx context.Context) {
	ticker := time.NewTicker(pollInterval)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
			for _, file := range s.Active() {
				file.reload()
			}
		}
	}
}
