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
	"github.com/agentgate-mcp/agentgate/internal/home"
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
	// Mask hides secrets in text that is recorded or shown.
	Mask func(string) string
	// Changed is called when a file's version or error changes. It must not block.
	Changed func()
}

// Store holds every policy that has been used since the daemon started.
type Store struct {
	options Options

	mu    sync.Mutex
	files map[string]*File
}

// New returns an empty store.
func New(options Options) *Store {
	return &Store{options: options, files: map[string]*File{}}
}

// Open returns the policy at an absolute path, freshly read. An empty path means
// the home's, which is created on first use.
func (s *Store) Open(path string) *File {
	path = cmp.Or(path, s.options.Home.Policy())
	s.mu.Lock()
	file := s.files[path]
	if file == nil {
		file = newFile(path, &s.options)
		s.files[path] = file
	}
	s.mu.Unlock()
	file.reload(audit.Actor{})
	return file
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
				file.reload(audit.Actor{})
			}
		}
	}
}
