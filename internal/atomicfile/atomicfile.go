// Package atomicfile replaces a file so that a crash leaves the old or the new
// content, whole.
package atomicfile

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

// Write replaces the file at path, or the file that it links to. An existing
// file keeps its permissions and owner; a new one gets perm.
func Write(path string, content []byte, perm fs.FileMode) error {
	return WriteIf(path, content, perm, func() error { return nil })
}

// WriteIf is Write, unless check fails. It is called at the last moment, when only
// the rename is left to do.
func WriteIf(path string, content []byte, perm fs.FileMode, check func() error) error {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		path = resolved
	}
	temporary, err := os.CreateTemp(filepath.Dir(path), ".agentgate-*.tmp")
	if err != nil {
		return err
	}
	if existing, err := os.Stat(path); err == nil {
		perm = existing.Mode().Perm()
		copyOwner(temporary, existing)
	}
	_, err = temporary.Write(content)
	err = errors.Join(err, temporary.Chmod(perm), temporary.Sync(), temporary.Close())
	if err == nil {
		err = check()
	}
	if err == nil {
		err = os.Rename(temporary.Name(), path)
	}
	if err != nil {
		_ = os.Remove(temporary.Name())
		return err
	}
	return syncFolder(filepath.Dir(path))
}
