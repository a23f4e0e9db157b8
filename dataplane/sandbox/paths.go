package sandbox

import (
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

const separator = string(filepath.Separator)

// resolve frees as much of a path from links as exists.
func resolve(path string) string {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		return target
	}
	if parent := filepath.Dir(path); parent != path {
		return filepath.Join(resolve(parent), filepath.Base(path))
	}
	return path
}

// linksOn adds to links the place of each one that is followed on the way to a path.
func linksOn(path string, links []string) []string {
	for step := range upward(path) {
		target, err := os.Readlink(step)
		if err != nil {
			continue
		}
		dir := resolve(filepath.Dir(step))
		if link := filepath.Join(dir, filepath.Base(step)); !slices.Contains(links, link) {
			if !filepath.IsAbs(target) {
				target = filepath.Join(dir, target)
			}
			links = linksOn(filepath.Clean(target), append(links, link))
		}
	}
	return links
}

// within reports whether path is dir or lies beneath it. Both are clean.
func within(path, dir string) bool {
	rest, ok := strings.CutPrefix(path, dir)
	return ok && (rest == "" || dir == separator || strings.HasPrefix(rest, separator))
}

func withinAny(path string, dirs []string) bool {
	return slices.ContainsFunc(dirs, func(dir string) bool { return within(path, dir) })
}

// upward yields a folder and each one above it, short of the root.
func upward(dir string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for dir != filepath.Dir(dir) && yield(dir) {
			dir = filepath.Dir(dir)
		}
	}
}

func exists(elements ...string) bool {
	_, err := os.Stat(filepath.Join(elements...))
	return err == nil
}

func isFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}
