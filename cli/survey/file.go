package survey

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"sync"

	"github.com/agentgate-mcp/agentgate/cli/configtext"
	"github.com/agentgate-mcp/agentgate/internal/clients"
)

// MaxFileBytes is the size of the largest config that is read.
const MaxFileBytes = 64 << 20

// Source names one file of one client.
type Source struct {
	Client, Path string
	// Workspace is empty for the user's own settings.
	Workspace      string
	clients.Config `json:"Config"`
}

// Content is what a path holds.
type Content struct {
	Text    string
	Missing bool
}

// File is a config as it was read.
type File struct {
	Source
	Content
	Mode fs.FileMode
	// Document is usable unless Err says why the file cannot be read or parsed.
	Document *configtext.Document
	Err      error

	obstacle func() Obstacle
}

// Read reads and parses a file. One that does not exist is empty.
func Read(source Source) *File {
	content, mode, err := ReadContent(source.Path)
	f := Parse(source, content)
	if f.Mode = mode; err != nil {
		f.Err = err
	}
	return f
}

// ReadContent reads a regular file that is within the limit.
func ReadContent(path string) (Content, fs.FileMode, error) {
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return Content{Missing: true}, 0o600, nil
	case err != nil:
		return Content{}, 0, err
	case !info.Mode().IsRegular():
		return Content{}, 0, errors.New("it is not a regular file")
	case info.Size() > MaxFileBytes:
		return Content{}, 0, fmt.Errorf("it is over the limit of %d MiB", MaxFileBytes>>20)
	}
	text, err := os.ReadFile(path)
	return Content{Text: string(text)}, info.Mode().Perm(), err
}

// Parse reads content as that of the source.
func Parse(source Source, content Content) *File {
	f, syntax := &File{Source: source, Content: content}, configtext.JSON
	if filepath.Ext(source.Path) == ".toml" {
		syntax = configtext.TOML
	}
	f.Document, f.Err = configtext.Parse(content.Text, syntax)
	f.obstacle = sync.OnceValue(f.findObstacle)
	return f
}

// Obstacle is a reason to leave something as it is.
type Obstacle struct {
	Why string
	// Shared says that the edit would work here, and break the file somewhere else.
	Shared bool
}

// Obstacle says why none of the file should be edited, if so.
func (f *File) Obstacle() Obstacle { return f.obstacle() }

func (f *File) findObstacle() Obstacle {
	const anyway = "; --include-shared edits it all the same"
	switch {
	case f.Runs == clients.InDevContainer:
		return Obstacle{Why: "it runs in a dev container, which cannot reach this machine's AgentGate"}
	case f.Mode&0o200 == 0:
		return Obstacle{Why: "the file is read-only"}
	case f.Runs == clients.InDevContainerIfAny && len(glob(f.Workspace, clients.DevContainers)) > 0:
		return Obstacle{"this workspace has a dev container, which cannot reach this machine's AgentGate" + anyway, true}
	}
	switch tracked, err := isTracked(Resolve(f.Path)); {
	case err != nil:
		return Obstacle{fmt.Sprintf("git cannot say whether it tracks the file (%v)", err) + anyway, true}
	case tracked:
		return Obstacle{"git tracks the file, and an edit would not work for others who use it" + anyway, true}
	}
	return Obstacle{}
}

func isTracked(path string) (bool, error) {
	if !exists(path) || repositoryOf(filepath.Dir(path)) == "" {
		return false, nil
	}
	// A repository's own settings can name a program for git to run as its monitor.
	git := exec.Command("git", "-c", "core.fsmonitor=false", "--literal-pathspecs", "ls-files", "--", filepath.Base(path))
	git.Dir = filepath.Dir(path)
	listed, err := git.Output()
	return len(listed) > 0, err
}
