package paths

import (
	"os"
	"path"
	"strings"
)

const (
	// MaxMatches is how many files one shell wildcard is expanded to.
	MaxMatches = 256
	// MaxScanned is how many folder entries are read for all the wildcards of a call.
	MaxScanned = 20_000
)

// Expander expands shell wildcards. The zero value is ready for one call.
type Expander struct{ scanned int }

// Expand lists the files that a pattern matches in each base. Past a limit it
// gives the folders that hold all matches in their place, and false.
func (e *Expander) Expand(pattern, home string, bases []string) (matches []string, complete bool) {
	pattern, _ = expandHome(pattern, home)
	if IsAbs(pattern) {
		var root string
		root, pattern = splitRoot(pattern)
		bases = []string{root}
	}
	fixed := LiteralFolder(pattern)
	folders := make([]string, len(bases))
	for i, base := range bases {
		folders[i] = Join(base, strings.TrimPrefix(fixed, "/"))
	}
	matches = folders
	for name := range strings.SplitSeq(pattern[len(fixed):], "/") {
		if matches, complete = e.step(matches, name); !complete {
			return folders, false
		}
	}
	return matches, true
}

func (e *Expander) step(folders []string, name string) (matches []string, complete bool) {
	if name == "**" {
		return nil, false
	}
	pattern := strings.ReplaceAll(name, "[!", "[^")
	for _, folder := range folders {
		if !strings.ContainsAny(name, "*?[") {
			matches = append(matches, Join(folder, name))
			continue
		}
		if e.scanned > MaxScanned {
			return nil, false
		}
		entries := e.list(folder)
		for _, entry := range entries {
			matched, err := path.Match(pattern, entry)
			unsure := err != nil || strings.Contains(name, "[:")
			if (matched || unsure) && (entry[0] != '.' || name[0] == '.') {
				matches = append(matches, Join(folder, entry))
			}
		}
		if e.scanned > MaxScanned || len(matches) > MaxMatches {
			return nil, false
		}
	}
	return matches, true
}

func (e *Expander) list(folder string) []string {
	e.scanned++
	// The trailing dot makes the open fail on a named pipe, where it would block.
	dir, err := os.Open(Join(folder, "."))
	if err != nil {
		return nil
	}
	defer dir.Close()
	names, _ := dir.Readdirnames(MaxScanned + 1)
	e.scanned += len(names)
	return names
}

// LiteralFolder returns the part of a pattern, up to a slash, before its first wildcard.
func LiteralFolder(pattern string) string {
	if wildcard := strings.IndexAny(pattern, "*?[{"); wildcard >= 0 {
		pattern = pattern[:wildcard]
	}
	return pattern[:strings.LastIndexByte(pattern, '/')+1]
}
