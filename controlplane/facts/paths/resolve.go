// Package paths works out which files a path, as an agent wrote it, may name.
// Every path that it returns is absolute, cleaned and separated by slashes.
package paths

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

const (
	// MaxBytes is the longest path that is looked up on disk.
	MaxBytes = 4096
	// MaxLinks is how many symbolic links one path may pass through.
	MaxLinks = 40
)

// Resolution is where the kernel takes a path.
type Resolution struct {
	Path   string
	Exists bool
	// Lost is set when Path is a guess: the links loop, or depend on who asks.
	Lost bool
}

// Resolve follows symbolic links in an absolute path as the kernel does, so
// ".." steps out of a link's target. The tail need not exist.
func Resolve(path string) Resolution {
	cleaned := Clean(path)
	if len(path) > MaxBytes {
		return Resolution{Path: cleaned, Lost: true}
	}
	if cleaned == path {
		if plain, exists := hasNoLinks(path); plain {
			return Resolution{Path: path, Exists: exists}
		}
	}
	return walk(path)
}

func walk(path string) Resolution {
	root, rest := splitRoot(path)
	at, lost := root, false
	missing, links := 0, 0 // missing counts the trailing names of at that do not exist
	for rest != "" {
		var name string
		name, rest, _ = strings.Cut(rest, "/")
		switch {
		case name == "" || name == ".":
		case name == "..":
			at, missing = Parent(at), max(missing-1, 0)
		case missing > 0:
			at, missing = Join(at, name), missing+1
		default:
			next := Join(at, name)
			target, exists := readLink(next)
			if !exists {
				missing++
			}
			if target == "" {
				at = next
				continue
			}
			if links++; links > MaxLinks {
				return Resolution{Path: Clean(path), Lost: true}
			}
			// These lead somewhere else for the server than they do for us.
			lost = lost || next == "/proc/self" || next == "/proc/thread-self"
			if IsAbs(target) {
				at, target = splitRoot(target)
			}
			rest = target + "/" + rest
		}
	}
	return Resolution{Path: at, Exists: missing == 0, Lost: lost}
}

// readLink returns "" for anything but a link. Windows reports junctions as irregular.
func readLink(path string) (target string, exists bool) {
	info, err := os.Lstat(path)
	if err != nil {
		return "", false
	}
	if info.Mode()&(fs.ModeSymlink|fs.ModeIrregular) != 0 {
		target, _ = os.Readlink(path)
	}
	return filepath.ToSlash(target), true
}

func splitRoot(path string) (root, rest string) {
	volume := filepath.VolumeName(path)
	return filepath.ToSlash(volume) + "/", path[len(volume):]
}

// Clean removes ".", ".." and repeated separators without looking at the disk.
func Clean(path string) string { return filepath.ToSlash(filepath.Clean(path)) }

// IsAbs reports whether a path needs no base.
func IsAbs(path string) bool { return strings.HasPrefix(path, "/") || filepath.IsAbs(path) }

// Join puts a name, or a relative path, after a folder. It does not clean.
func Join(folder, name string) string { return strings.TrimSuffix(folder, "/") + "/" + name }

// Parent returns the folder that holds a path.
func Parent(path string) string { return filepath.ToSlash(filepath.Dir(path)) }

// Within reports whether path is folder, or lies beneath it.
func Within(path, folder string) bool {
	rest, found := strings.CutPrefix(path, folder)
	return found && folder != "" && (rest == "" || rest[0] == '/' || strings.HasSuffix(folder, "/"))
}

// IsFolder reports whether a path leads to a folder.
func IsFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}
