// Package clients is the one table of MCP clients: where each keeps its servers
// and its hooks, on every system. The installer edits those files, and the daemon
// lets no call write them unasked.
package clients

import (
	"cmp"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
)

// Client is a program that starts MCP servers.
type Client struct {
	// ID is what --client takes, and the --agent label of its servers.
	ID, Name string
	// Variables are the ways that one of its own variables begins.
	Variables []string
	// Configs list servers. Settings hold hooks.
	Configs, Settings []Config
}

// Config is one kind of file.
type Config struct {
	// Path is a glob. It is absolute, or starts with ~/ (the user's home), APP/ (the
	// system's folder for settings), XDG/ (~/.config on any system) or ./ (a workspace).
	Path string
	// Moved is a variable that names another folder for the file.
	Moved string
	// OS limits it to one system.
	OS string
	// Lists lead to the objects whose members are servers: names joined by /, with * for any.
	Lists []string
	// Workspaces is the member whose names are the folders that the client has opened.
	Workspaces string
	Runs       Venue
	// TakesHook marks the file to which the installer adds AgentGate's hook.
	TakesHook bool
}

// Venue is where a file's servers run.
type Venue int

// The venues.
const (
	OnThisMachine Venue = iota
	InDevContainerIfAny
	InDevContainer
)

// Machine is what the places of a user's files depend on.
type Machine struct {
	OS, Home string
	Getenv   func(string) string
}

// Local is this machine, for the user with that home.
func Local(userHome string) Machine { return Machine{runtime.GOOS, userHome, os.Getenv} }

// Location is a glob beneath a folder, whose own name is no glob. Both use slashes.
type Location struct{ Folder, Glob string }

// InWorkspace returns the glob of a file that lies in a workspace.
func (c Config) InWorkspace() (glob string, ok bool) { return strings.CutPrefix(c.Path, "./") }

// Locate says where a file that is not a workspace's lies. If a variable moves
// it, the usual place comes second: a client started from the desktop may not
// have that variable.
func (m Machine) Locate(c Config) []Location {
	base, glob, _ := strings.Cut(c.Path, "/")
	if base == "." || c.OS != "" && c.OS != m.OS {
		return nil
	}
	usual, moved := Location{m.folder(m.Home), glob}, Location{Glob: glob}
	switch {
	case base == "~":
		moved = Location{m.variable(c.Moved), path.Base(glob)}
	case base == "APP" && m.OS == "darwin":
		usual.Glob = "Library/Application Support/" + glob
	case base == "APP" && m.OS == "windows":
		usual.Glob, moved.Folder = "AppData/Roaming/"+glob, m.variable("APPDATA")
	case base == "APP" || base == "XDG":
		usual.Glob, moved.Folder = ".config/"+glob, m.variable("XDG_CONFIG_HOME")
	default:
		usual.Folder = cmp.Or(base, "/")
	}
	if moved.Folder == "" || moved.String() == usual.String() {
		return []Location{usual}
	}
	return []Location{moved, usual}
}

func (l Location) String() string { return path.Join(l.Folder, l.Glob) }

func (m Machine) variable(name string) string {
	if name == "" {
		return ""
	}
	return m.folder(m.Getenv(name))
}

func (m Machine) folder(name string) string {
	if m.OS == "windows" {
		return strings.ReplaceAll(name, `\`, "/")
	}
	return filepath.ToSlash(name)
}

// Guarded lists every client's configs and settings as globs. Those of a workspace start with **/.
func (m Machine) Guarded() (globs []string) {
	for _, client := range All {
		for _, config := range slices.Concat(client.Configs, client.Settings) {
			if glob, ok := config.InWorkspace(); ok {
				globs = append(globs, "**/"+glob)
			}
			for _, location := range m.Locate(config) {
				globs = append(globs, location.String())
			}
		}
	}
	return globs
}

// IDs lists what --client takes.
func IDs() (ids []string) {
	for _, client := range All {
		ids = append(ids, client.ID)
	}
	return ids
}

// ByID returns a client, or the zero one.
func ByID(id string) Client {
	if i := slices.IndexFunc(All, func(client Client) bool { return client.ID == id }); i >= 0 {
		return All[i]
	}
	return Client{}
}
