package sandbox

import (
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
)

// furnish makes the server's temporary folder and its home.
func (s *Server) furnish(p *plan) error {
	if err := os.Mkdir(p.temp, 0o700); err != nil {
		return fmt.Errorf("cannot make the server's temporary folder: %w", err)
	}
	s.temp = p.temp
	if err := os.MkdirAll(p.home, 0o700); err != nil {
		return fmt.Errorf("cannot make the server's home: %w", err)
	}
	// The server has had the run of this folder, so no link in it is followed out.
	root, err := os.OpenRoot(p.home)
	if err != nil {
		return fmt.Errorf("cannot open the server's home: %w", err)
	}
	defer root.Close()
	for _, name := range slices.Sorted(maps.Keys(p.links)) {
		if !link(root, name, p.links[name]) {
			s.Notes = append(s.Notes, fmt.Sprintf("to the server, ~/%s is not %s: %s is in the way", name, p.links[name], filepath.Join(p.home, name)))
		}
	}
	return nil
}

// link reports whether name now leads to target.
func link(root *os.Root, name, target string) bool {
	leads := func() bool { return resolve(filepath.Join(root.Name(), name)) == resolve(target) }
	if leads() {
		return true
	}
	if _, err := root.Readlink(name); err == nil {
		_ = root.Remove(name)
	}
	_ = root.MkdirAll(filepath.Dir(name), 0o700)
	// Another copy of the server may be starting too.
	return root.Symlink(target, name) == nil || leads()
}

// removeTemp also removes folders that the server left read-only, as Go's and uv's caches are.
func removeTemp(dir string) {
	if os.RemoveAll(dir) == nil {
		return
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return
	}
	defer root.Close()
	_ = fs.WalkDir(root.FS(), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			_ = root.Chmod(name, 0o700)
		}
		return nil
	})
	_ = os.RemoveAll(dir)
}
