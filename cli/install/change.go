// Package install plans and makes the edits that put clients behind AgentGate,
// and those that take them out again.
package install

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"github.com/agentgate-mcp/agentgate/cli/survey"
	"github.com/agentgate-mcp/agentgate/internal/atomicfile"
	"github.com/agentgate-mcp/agentgate/internal/home"
	"github.com/agentgate-mcp/agentgate/internal/lockfile"
	"github.com/agentgate-mcp/agentgate/internal/secrets"
)

const (
	// A client that is running may save its file again between any two attempts.
	attempts = 5
	// A line of a diff is cut here, since a whole file may be one line.
	maxDiffLine = 2000
)

var errChanged = errors.New("it changed meanwhile, in a way that was not shown; run the command again")

// Change is what is to be done to one file.
type Change struct {
	File  *survey.File
	After survey.Content
	// Steps say what it does, one entry at a time.
	Steps []string

	// added names the members that it creates, which uninstall takes out when they are empty.
	added   []string
	undoing bool
	// replan makes the same change to a newer version of the file. It may be nil.
	replan func(*survey.File) *Change
}

func (c *Change) step(format string, args ...any) {
	c.Steps = append(c.Steps, fmt.Sprintf(format, args...))
}

// Diff shows the change, with secrets hidden.
func (c *Change) Diff(detector *secrets.Detector, proxy *survey.Proxy) string {
	hidden := []string{"\r\n", "\n", "\r", "\n", "\ufeff", ""}
	for _, route := range proxy.Routes {
		if route.Secret != "" {
			hidden = append(hidden, route.Secret, "[SECRET]")
		}
	}
	for _, e := range slices.Concat(c.File.Entries(), survey.Parse(c.File.Source, c.After).Entries()) {
		for _, secret := range e.Secrets(detector, proxy) {
			hidden = append(hidden, secret.Value, "[SECRET]")
		}
	}
	hide := strings.NewReplacer(hidden...)
	var diff strings.Builder
	for line := range strings.Lines(detector.Mask(udiff.Unified(c.File.Path, c.File.Path, hide.Replace(c.File.Text), hide.Replace(c.After.Text)))) {
		if len(line) > maxDiffLine {
			line = strings.ToValidUTF8(line[:maxDiffLine], "") + "…\n"
		}
		diff.WriteString(line)
	}
	return diff.String()
}

// Apply makes the change, after a backup. If the client has saved the file since
// it was read, the same steps are taken on what the client wrote.
func (c *Change) Apply(dir home.Dir) error {
	if err := dir.Create(); err != nil {
		return err
	}
	lock, err := lockfile.Wait(dir.Join("install.lock"))
	if err != nil {
		return err
	}
	defer lock.Close()
	for range attempts {
		if c.unchanged() == nil {
			if err := c.write(dir); !errors.Is(err, errChanged) {
				return err
			}
		}
		if c.replan == nil {
			break
		}
		newer := survey.Read(c.File.Source)
		if newer.Err != nil {
			return fmt.Errorf("it changed meanwhile: %w", newer.Err)
		}
		again := c.replan(newer)
		if !slices.Equal(again.Steps, c.Steps) {
			break
		}
		c = again
	}
	return errChanged
}

func (c *Change) unchanged() error {
	now, _, err := survey.ReadContent(c.File.Path)
	if err == nil && now != c.File.Content {
		return errChanged
	}
	return err
}

func (c *Change) write(dir home.Dir) error {
	if c.After == c.File.Content {
		return nil
	}
	if err := survey.Parse(c.File.Source, c.After).Err; err != nil {
		return fmt.Errorf("the edited file would not parse: %w", err)
	}
	backup, err := backUp(dir, c.File)
	if err != nil {
		return fmt.Errorf("cannot make a backup: %w", err)
	}
	folder := filepath.Dir(c.File.Path)
	if c.After.Missing {
		if err = c.unchanged(); err == nil {
			err = os.Remove(c.File.Path)
			_ = os.Remove(folder) // only if that was all it held
		}
		return err
	}
	// The receipt goes first: one for an edit that was never made matches no file.
	if !c.undoing {
		if err := noteEdit(dir, c, backup); err != nil {
			return err
		}
	}
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return err
	}
	return atomicfile.WriteIf(c.File.Path, []byte(c.After.Text), 0o600, c.unchanged)
}
