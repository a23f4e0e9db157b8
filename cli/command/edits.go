package command

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/agentgate-mcp/agentgate/cli/install"
	"github.com/agentgate-mcp/agentgate/cli/survey"
	"github.com/agentgate-mcp/agentgate/internal/clients"
	"github.com/agentgate-mcp/agentgate/internal/termtext"
)

// editor shows changes to clients' files, asks, and makes them.
type editor struct {
	workstation
	cmd         *cobra.Command
	yes, dryRun bool

	answers *bufio.Reader
	// restart names the clients whose files were edited.
	restart []string
	failed  bool
}

func newEditor(cmd *cobra.Command) *editor {
	e := &editor{cmd: cmd}
	cmd.Flags().BoolVarP(&e.yes, "yes", "y", false, "do not ask")
	cmd.Flags().BoolVar(&e.dryRun, "dry-run", false, "only show what would change")
	e.scope = scopeFlags(cmd)
	return e
}

func (e *editor) say(format string, args ...any) {
	fmt.Fprintln(e.cmd.OutOrStdout(), termtext.Block(fmt.Sprintf(format, args...)))
}

func (e *editor) show(changes []*install.Change, proxy *survey.Proxy) {
	for _, change := range changes {
		e.say("%s: %s\n%s", clients.ByID(change.File.Client).Name, termtext.Line(strings.Join(change.Steps, "; ")), change.Diff(builtInDetector(), proxy))
	}
}

func (e *editor) agrees(question string) bool {
	if e.answers == nil {
		e.answers = bufio.NewReader(e.cmd.InOrStdin())
	}
	fmt.Fprint(e.cmd.OutOrStdout(), termtext.Line(question), " [y/N] ")
	answer := strings.ToLower(readLine(e.cmd.Context(), e.answers))
	fmt.Fprintln(e.cmd.OutOrStdout())
	return answer == "y" || answer == "yes"
}

func (e *editor) consent(question string) error {
	if e.yes || e.agrees(question) {
		return nil
	}
	return errors.New("nothing was changed\nAnswer y, or add --yes to skip the question")
}

// apply goes on past a file that it cannot change.
func (e *editor) apply(changes []*install.Change) {
	edited := 0
	for _, change := range changes {
		if err := change.Apply(e.dir); err != nil {
			e.complain("%s was not changed: %v", change.File.Path, err)
			continue
		}
		edited++
		if name := clients.ByID(change.File.Client).Name; !slices.Contains(e.restart, name) {
			e.restart = append(e.restart, name)
		}
	}
	if edited > 0 {
		e.say("Changed %s. Backups are in %s.", counted(edited, "file"), install.Backups(e.dir))
	}
}

func (e *editor) complain(format string, args ...any) {
	e.failed = true
	fmt.Fprintln(e.cmd.ErrOrStderr(), "agentctl:", termtext.Block(fmt.Sprintf(format, args...)))
}

func (e *editor) conclude() error {
	if len(e.restart) > 0 {
		e.say("\nRestart: %s.", strings.Join(e.restart, ", "))
	}
	if e.failed {
		return errCheckFailed
	}
	return nil
}

// readLine gives nothing if the command is interrupted first.
func readLine(ctx context.Context, r *bufio.Reader) string {
	typed := make(chan string, 1)
	go func() {
		line, _ := r.ReadString('\n')
		typed <- strings.TrimSpace(line)
	}()
	select {
	case line := <-typed:
		return line
	case <-ctx.Done():
		return ""
	}
}
