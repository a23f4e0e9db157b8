package command

import (
	"context"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/agentgate-mcp/agentgate/cli/survey"
	"github.com/agentgate-mcp/agentgate/internal/clients"
	"github.com/agentgate-mcp/agentgate/internal/home"
	"github.com/agentgate-mcp/agentgate/internal/termtext"
)

// workstation is the user's machine, and the part of it that a command is about.
type workstation struct {
	machine clients.Machine
	dir     home.Dir
	scope   *survey.Scope
}

func scopeFlags(cmd *cobra.Command) *survey.Scope {
	scope := &survey.Scope{}
	cmd.Flags().StringSliceVar(&scope.Clients, "client", nil, "only these `clients`: "+strings.Join(clients.IDs(), ", "))
	cmd.Flags().StringArrayVar(&scope.Roots, "root", nil, "look for workspaces at any depth under this `folder` (repeatable; default: this folder, and those that clients remember)")
	_ = cmd.RegisterFlagCompletionFunc("client", cobra.FixedCompletions(clients.IDs(), cobra.ShellCompDirectiveNoFileComp)) // the flag exists
	return scope
}

func locateWorkstation(scope *survey.Scope) (workstation, error) {
	for _, id := range scope.Clients {
		if !slices.Contains(clients.IDs(), id) {
			return workstation{}, usagef("unknown client %q; the clients are %s", id, strings.Join(clients.IDs(), ", "))
		}
	}
	userHome, err := os.UserHomeDir()
	if err != nil {
		return workstation{}, err
	}
	dir, err := home.Locate()
	return workstation{clients.Local(userHome), dir, scope}, err
}

func (w workstation) read(ctx context.Context) ([]*survey.File, *survey.Proxy, error) {
	proxy, err := survey.LoadProxy(w.dir)
	if err != nil {
		return nil, nil, err
	}
	files, err := survey.Find(ctx, w.machine, *w.scope)
	return files, proxy, err
}

func (w workstation) servers(ctx context.Context) ([]survey.Server, error) {
	files, proxy, err := w.read(ctx)
	if err != nil {
		return nil, err
	}
	return survey.Servers(files, proxy, builtInDetector()), nil
}

func newScanCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "scan",
		Short: "List every client's MCP servers, and say which are protected",
		Long:  "List every client's MCP servers, say which are protected, and name the places that\nhold a secret in plain text. It needs no daemon and changes nothing.",
		Args:  cobra.NoArgs,
	}
	scope, asJSON := scopeFlags(cmd), jsonFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		w, err := locateWorkstation(scope)
		if err != nil {
			return err
		}
		servers, err := w.servers(cmd.Context())
		if err != nil {
			return err
		}
		out := cmd.OutOrStdout()
		if *asJSON {
			return printJSON(out, servers...)
		}
		if len(servers) == 0 {
			fmt.Fprintln(out, noServers)
			return nil
		}
		printServers(out, servers)
		fmt.Fprintf(out, "\n%d of %d protected.%s\n", len(servers)-len(exposed(servers)), len(servers),
			when(slices.ContainsFunc(servers, func(s survey.Server) bool { return s.Installable }), " To protect more, run: agentctl install"))
		return nil
	}
	return cmd
}

const noServers = "No client's MCP servers were found. To search a folder of projects, add --root FOLDER."

func exposed(servers []survey.Server) []survey.Server {
	return slices.DeleteFunc(slices.Clone(servers), func(s survey.Server) bool { return s.State == survey.Protected })
}

// printServers groups them by file.
func printServers(w io.Writer, servers []survey.Server) {
	t := newTable(w)
	for i, s := range servers {
		if i == 0 || s.File != servers[i-1].File {
			fmt.Fprintf(t, "%s: %s\n", clients.ByID(s.Client).Name, termtext.Line(s.File))
		}
		row := []string{"  " + s.Name + when(s.Project != "" && !strings.HasPrefix(s.File, s.Project), " ("+s.Project+")"), s.Transport, s.State}
		if s.State == survey.Unreadable {
			row = []string{"  " + s.State}
		}
		if notes := joinPresent("; ", s.Reason, when(len(s.Secrets) > 0, "secret in plain text: "+strings.Join(s.Secrets, ", "))); notes != "" {
			row = append(row, notes)
		}
		t.row(row...)
	}
	_ = t.Flush() // whoever closed the output has read enough
}
