// Package command implements agentctl: a thin client of ControlService, plus
// what needs no daemon.
package command

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"connectrpc.com/connect/v2"
	"github.com/spf13/cobra"

	"github.com/agentgate-mcp/agentgate/internal/termtext"
	"github.com/agentgate-mcp/agentgate/internal/version"
)

// errCheckFailed ends a command that has already printed why it failed.
var errCheckFailed = errors.New("check failed")

// usageError is a mistake in how a command was called.
type usageError struct{ error }

func usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

// Main runs agentctl and returns its exit code: 0 for success, 1 for a failed
// check or an error, 2 for wrong usage.
func Main(args []string) int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()

	root := newRootCommand()
	started := false // cobra's own errors, which come before this is set, are all about usage
	root.PersistentPreRunE = func(cmd *cobra.Command, _ []string) error {
		err := errors.Join(cmd.ValidateRequiredFlags(), cmd.ValidateFlagGroups())
		started = err == nil
		return err
	}
	root.SetArgs(args)
	cmd, err := root.ExecuteContextC(ctx)
	if err == nil {
		return 0
	}
	if errors.Is(err, errCheckFailed) {
		return 1
	}
	fmt.Fprintln(os.Stderr, "agentctl:", termtext.Block(plainMessage(err)))
	if started && !errors.As(err, new(usageError)) {
		return 1
	}
	fmt.Fprintf(os.Stderr, "See '%s --help'.\n", cmd.CommandPath())
	return 2
}

// plainMessage leaves out the code that Connect puts before the daemon's words.
func plainMessage(err error) string {
	if remote, ok := err.(*connect.Error); ok { //nolint:errorlint // a wrapped one has context worth keeping
		return remote.Message()
	}
	return err.Error()
}

func newRootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:           "agentctl",
		Short:         "Drive AgentGate, the firewall for AI agents",
		Version:       version.String(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	section := func(title string, commands ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: title, Title: title + ":"})
		for _, cmd := range commands {
			cmd.GroupID = title
		}
		root.AddCommand(commands...)
	}
	section("Set up", newScanCommand(), newInstallCommand(), newUninstallCommand(), newDoctorCommand(), newServiceCommand(),
		newRoutesCommand(), newLoginCommand(), newLogoutCommand())
	section("Watch", newStatusCommand(), newOpenCommand(), newLogCommand(), newAuditCommand())
	section("Decide", newApprovalsCommand(), newToolsCommand(), newSessionsCommand(), newEnableCommand(), newDisableCommand(), newLockdownCommand())
	section("Write a policy", newPolicyCommand(), newValidateCommand(), newDiscoverCommand(), newInspectCommand())
	root.AddCommand(newDaemonCommand(), newVersionCommand(), newSelfTestCommand())
	return root
}

// group makes a command that only holds others.
func group(name, short string, commands ...*cobra.Command) *cobra.Command {
	cmd := &cobra.Command{
		Use:   name,
		Short: short,
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			_ = cmd.Help()
			return usagef("%s needs a command", name)
		},
	}
	cmd.AddCommand(commands...)
	return cmd
}
