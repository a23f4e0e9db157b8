package atomicfile

import (
	"io/fs"
	"os"
)

// A new file inherits its folder's access list.
func copyOwner(*os.File, fs.FileInfo) {}

// Windows cannot sync a folder; NTFS journals the rename.
func syncFolder(string) error { return nil }
