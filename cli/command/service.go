package command

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/agentgate-mcp/agentgate/cli/install"
	"github.com/agentgate-mcp/agentgate/cli/service"
	"github.com/agentgate-mcp/agentgate/cli/survey"
	"github.com/agentgate-mcp/agentgate/internal/home"
	"github.com/agentgate-mcp/agentgate/internal/termtext"
)

func newServiceCommand() *cobra.Command {
	command := func(name, short string, run func(*cobra.Command, *service.Service, home.Dir) error) *cobra.Command {
		return &cobra.Command{Use: name, Short: short, Args: cobra.NoArgs, RunE: func(cmd *cobra.Command, _ []string) error {
			w, err := locateWorkstation(&survey.Scope{})
			if err != nil {
				return err
			}
			s, err := service.For(w.machine)
			if err != nil {
				return err
			}
			return run(cmd, s, w.dir)
		}}
	}
	return group("service", "Start the daemon at every login, so that saved routes answer after a reboot",
		command("install", "Add a systemd user unit or a launchd agent, and start it", func(cmd *cobra.Command, s *service.Service, dir home.Dir) error {
			return installService(cmd.Context(), cmd.OutOrStdout(), s, dir)
		}),
		command("remove", "Stop the service and delete it", func(cmd *cobra.Command, s *service.Service, _ home.Dir) error {
			if !s.Installed() {
				fmt.Fprintln(cmd.OutOrStdout(), "No service is installed.")
				return nil
			}
			return removeService(cmd.Context(), cmd.OutOrStdout(), s)
		}))
}

func installService(ctx context.Context, out io.Writer, s *service.Service, dir home.Dir) error {
	program, err := install.LastingPath("agentgated")
	if err != nil {
		return err
	}
	stopped := false
	err = s.Install(ctx, program, dir, func() error {
		err := stopDaemon(ctx)
		if stopped = err == nil; errors.Is(err, errNoDaemon) {
			return nil
		}
		return err
	})
	if err == nil {
		fmt.Fprintf(out, "Installed %s: the daemon now starts at every login.\n", termtext.Line(s.Path))
	} else if stopped {
		_, _ = daemon(ctx) // saved routes have nothing else to start it
	}
	return err
}

func removeService(ctx context.Context, out io.Writer, s *service.Service) error {
	complaint, err := s.Remove(ctx)
	if complaint != nil {
		fmt.Fprintln(out, "The service manager said:", termtext.Block(complaint.Error()))
	}
	if err == nil {
		fmt.Fprintf(out, "Removed %s.\n", termtext.Line(s.Path))
	}
	return err
}
