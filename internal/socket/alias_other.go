//go:build !linux

package socket

import (
	"os"
	"path/filepath"
)

func aliasFolder(path string) (alias string, release func(), err error) {
	private, err := os.MkdirTemp("", "ag")
	if err != nil {
		return "", nil, err
	}
	release = func() { _ = os.RemoveAll(private) }
	alias = filepath.Join(private, "h")
	if err := os.Symlink(path, alias); err != nil {
		release()
		return "", nil, err
	}
	return alias, release, nil
}
