// Package facts finds out what a call would do: the paths, commands and hosts
// in it, its risk, and whether it leaves this machine. It is the only step of
// judging that looks at the disk.
package facts

import (
	"cmp"
	"os"
	"slices"
	"strings"

	"github.com/agentgate-mcp/agentgate/controlplane/facts/hosts"
	"github.com/agentgate-mcp/agentgate/controlplane/facts/paths"
	pb "github.com/agentgate-mcp/agentgate/proto/agentgate/v1"
)

// MaxBases is how many folders a relative path is tried in. With more, no
// relative path satisfies an allow rule.
const MaxBases = 64

// Place is where one connection's server runs. It never changes.
type Place struct {
	// ProjectRoot is empty if there is none.
	ProjectRoot string
	// Home is the user's home folder, and Dir the server's working folder.
	Home, Dir string
	// Remote is set when the server's paths are not those of this machine.
	Remote bool

	folders []string // the working folder and those on the command line
	bases   []string // those, and the client's roots
}

// NewPlace works out a connection's place.
func NewPlace(hello *pb.Hello) *Place {
	p := &Place{
		ProjectRoot: cleanFolder(hello.GetProjectRoot()),
		Home:        cleanFolder(hello.GetUserHome()),
		Dir:         cleanFolder(hello.GetWorkingFolder()),
		Remote:      isRemote(hello),
	}
	named := p.foldersOn(hello.GetCommand())
	if p.ProjectRoot == "" {
		p.ProjectRoot = p.deriveRoot(cmp.Or(cleanFolder(hello.GetClientFolder()), p.Dir), named)
	}
	p.folders = appendNew(appendNew(nil, p.Dir), named...)
	p.bases = p.folders
	return p
}

// WithRoots returns the place of a client that has declared these roots.
func (p *Place) WithRoots(uris []string) *Place {
	with := *p
	with.bases = slices.Clone(p.folders)
	for _, uri := range uris {
		if paths.IsFileURI(uri) && len(with.bases) <= MaxBases {
			with.bases = appendNew(with.bases, cleanFolder(paths.FromFileURI(uri)))
		}
	}
	return &with
}

func cleanFolder(folder string) string {
	if !paths.IsAbs(folder) {
		return ""
	}
	return paths.Clean(folder)
}

// appendNew adds the entries that are neither empty nor there already.
func appendNew(list []string, entries ...string) []string {
	for _, entry := range entries {
		if entry != "" && !slices.Contains(list, entry) {
			list = append(list, entry)
		}
	}
	return list
}

func (p *Place) foldersOn(command []string) []string {
	var folders []string
	for _, argument := range command[min(1, len(command)):] {
		if strings.HasPrefix(argument, "-") {
			_, argument, _ = strings.Cut(argument, "=")
		}
		if argument == "" {
			continue
		}
		if folder := paths.Local(argument, p.Home, appendNew(nil, p.Dir)); !folder.Opaque && paths.IsFolder(folder.Value) {
			folders = appendNew(folders, folder.Value)
		}
	}
	return folders
}

// deriveRoot never picks the user's home or anything above it: some clients start servers there.
func (p *Place) deriveRoot(start string, named []string) string {
	home := ""
	if p.Home != "" {
		home = paths.Resolve(p.Home).Path
	}
	for _, folder := range slices.Concat([]string{gitTop(start), start}, named) {
		if folder == "" {
			continue
		}
		if resolved := paths.Resolve(folder).Path; resolved != paths.Parent(resolved) && !paths.Within(home, resolved) {
			return folder
		}
	}
	return ""
}

func gitTop(folder string) string {
	for ; folder != "" && folder != paths.Parent(folder); folder = paths.Parent(folder) {
		if _, err := os.Lstat(paths.Join(folder, ".git")); err == nil {
			return folder
		}
	}
	return ""
}

// isRemote knows a remote URL, and the stdio servers that only front a remote service.
func isRemote(hello *pb.Hello) bool {
	if hello.GetUrl() != "" {
		return !allLoopback(hosts.Find(hello.GetUrl()))
	}
	for _, argument := range hello.GetCommand() {
		name := argument[strings.LastIndexAny(argument, `/\`)+1:]
		name = name[:strings.IndexAny(name+"@", "@:.")]
		switch name {
		case "github-mcp-server", "server-github", "server-gitlab", "mcp-gitlab", "mcp-server-supabase", "server-gdrive", "notion-mcp-server":
			if !paths.IsFolder(argument) {
				return true
			}
		case "mcp-remote":
			return slices.ContainsFunc(hello.GetCommand(), func(url string) bool {
				return strings.HasPrefix(url, "http") && !allLoopback(hosts.Find(url))
			})
		}
	}
	return false
}

func allLoopback(names []string) bool {
	return len(names) > 0 && !slices.ContainsFunc(names, func(name string) bool { return !hosts.IsLoopback(name) })
}
