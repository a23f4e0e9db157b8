// Package survey finds the MCP servers that clients are set up with, and says
// which go through AgentGate. It changes nothing.
package survey

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/agentgate-mcp/agentgate/internal/clients"
)

// Scope says where to look, besides in the user's own settings.
type Scope struct {
	// Clients is empty for all of them.
	Clients []string
	// Roots hold workspaces at any depth. With none, the workspaces are the working
	// folder, its repository, and the folders that clients remember.
	Roots []string
}

// Includes reports whether a client is in scope.
func (s Scope) Includes(client string) bool {
	return len(s.Clients) == 0 || slices.Contains(s.Clients, client)
}

// notWorkspaces hold other people's code.
var notWorkspaces = []string{"node_modules", "vendor", "site-packages", "testdata", "Library", "AppData"}

type finder struct {
	scope Scope
	files []*File
	seen  map[string]bool
}

// Find reads every config in scope, and the settings that take the hook of each
// client that is present, even if they do not exist yet.
func Find(ctx context.Context, machine clients.Machine, scope Scope) ([]*File, error) {
	f := &finder{scope: scope, seen: map[string]bool{}}
	for _, client := range clients.All {
		if scope.Includes(client.ID) {
			f.findOwn(machine, client)
		}
	}
	if len(scope.Roots) == 0 {
		for _, workspace := range f.knownWorkspaces() {
			f.findIn(workspace)
		}
	}
	for _, root := range scope.Roots {
		if err := f.walk(ctx, root); err != nil {
			return nil, fmt.Errorf("cannot search --root: %w", err)
		}
	}
	return f.files, nil
}

func (f *finder) findOwn(machine clients.Machine, client clients.Client) {
	var hasConfig []bool // in the moved place, if any, and in the usual one
	for _, config := range client.Configs {
		for _, location := range machine.Locate(config) {
			paths := glob(location.Folder, location.Glob)
			hasConfig = append(hasConfig, len(paths) > 0)
			for _, path := range paths {
				f.add(Source{Client: client.ID, Path: path, Config: config})
			}
		}
	}
	for _, settings := range client.Settings {
		if !settings.TakesHook {
			continue
		}
		for i, location := range machine.Locate(settings) {
			if path := filepath.FromSlash(location.String()); hasConfig[i] || exists(filepath.Dir(path)) {
				f.add(Source{Client: client.ID, Path: path, Config: settings})
			}
		}
	}
}

func (f *finder) knownWorkspaces() (folders []string) {
	if here, err := os.Getwd(); err == nil {
		folders = append(folders, here, repositoryOf(here))
	}
	for _, file := range f.files {
		if file.Err == nil && file.Workspaces != "" {
			for _, member := range file.Document.Root.Get(file.Workspaces).Members() {
				folders = append(folders, filepath.Clean(member.Name))
			}
		}
	}
	return slices.DeleteFunc(folders, func(folder string) bool { return !filepath.IsAbs(folder) })
}

func (f *finder) walk(ctx context.Context, root string) error {
	root, err := filepath.Abs(root)
	if err != nil {
		return err
	}
	root += string(filepath.Separator) // follows a root that is a link, and refuses one that is a file
	return filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil && path == root:
			return err
		case err != nil || !entry.IsDir():
			return nil
		case path != root && (strings.HasPrefix(entry.Name(), ".") || slices.Contains(notWorkspaces, entry.Name())):
			return filepath.SkipDir
		}
		f.findIn(filepath.Clean(path))
		return ctx.Err()
	})
}

func (f *finder) findIn(workspace string) {
	for _, client := range clients.All {
		for _, config := range client.Configs {
			if pattern, ok := config.InWorkspace(); ok && f.scope.Includes(client.ID) {
				for _, path := range glob(workspace, pattern) {
					f.add(Source{Client: client.ID, Path: path, Workspace: workspace, Config: config})
				}
			}
		}
	}
}

func (f *finder) add(source Source) {
	if target := Resolve(source.Path); !f.seen[target] {
		f.seen[target], f.files = true, append(f.files, Read(source))
	}
}

func glob(folder, pattern string) (paths []string) {
	matches, _ := doublestar.Glob(os.DirFS(folder), pattern, doublestar.WithFilesOnly()) // only a bad pattern is an error
	for _, match := range matches {
		paths = append(paths, filepath.Join(folder, match))
	}
	return paths
}

// Resolve follows links, where they lead anywhere.
func Resolve(path string) string {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	return path
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// repositoryOf is the top of the git checkout that holds a folder, or "".
func repositoryOf(folder string) string {
	for ; !exists(filepath.Join(folder, ".git")); folder = filepath.Dir(folder) {
		if folder == filepath.Dir(folder) {
			return ""
		}
	}
	return folder
}
