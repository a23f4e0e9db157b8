// Package lockfile takes exclusive locks that the kernel drops when their holder dies.
package lockfile

import (
	"errors"
	"os"
)

// ErrHeld means that another process has the lock.
var ErrHeld = errors.New("the lock is held by another process")

// Try takes the lock at path or fails with ErrHeld. Closing the file releases it.
func Try(path string) (*os.File, error) { return open(path, false) }

// Wait takes the lock at path, however long that takes. Closing the file releases it.
func Wait(path string) (*os.File, error) { return open(path, true) }

func open(path string, wait bool) (*os.File, error) {
	file, err := os.OpenFile(path, os.O_CREATE|os.O_RDWR, 0o600)
	if err != nil {
		return nil, err
	}
	if err := lock(file, wait); err != nil {
		_ = file.Close()
		return nil, err
	}
	return file, nil
}
