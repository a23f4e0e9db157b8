package command

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/agentgate-mcp/agentgate/internal/process"
	pb "github.com/agentgate-mcp/agentgate/proto/agentgate/v1"
)

const (
	stopTimeout  = 30 * time.Second
	stopInterval = 5 * time.Millisecond
)

func newDaemonCommand() *cobra.Command {
	return group("daemon", "Start or stop the daemon", &cobra.Command{
		Use:   "start",
		Short: "Start the daemon, unless it is running",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			status, err := ask(cmd, controlClient.GetStatus, &pb.GetStatusRequest{})
			if err == nil {
				fmt.Fprintf(cmd.OutOrStdout(), "The daemon is running, as process %d.\n", status.GetPid())
			}
			return err
		},
	}, &cobra.Command{
		Use:   "stop",
		Short: "Stop the daemon",
		Long:  "Stop the daemon. This does not turn protection off: the next call starts it again.",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			switch err := stopDaemon(cmd.Context()); {
			case errors.Is(err, errNoDaemon):
				fmt.Fprintln(cmd.OutOrStdout(), "The daemon is not running.")
			case err != nil:
				return err
			default:
				fmt.Fprintln(cmd.OutOrStdout(), "The daemon has stopped.")
			}
			return nil
		},
	})
}

// stopDaemon returns once the daemon has sealed its log and exited, or errNoDaemon.
func stopDaemon(ctx context.Context) error {
	client, err := runningDaemon(ctx)
	if err != nil {
		return err
	}
	status, err := client.GetStatus(ctx, &pb.GetStatusRequest{})
	if err != nil {
		return err
	}
	running, _ := process.Lookup(int(status.GetPid())) // one that cannot be seen cannot be waited for
	if _, err := client.Shutdown(ctx, &pb.ShutdownRequest{}); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, stopTimeout)
	defer cancel()
	for running.Alive() {
		select {
		case <-ctx.Done():
			return fmt.Errorf("the daemon, process %d, was asked to stop and is still running", status.GetPid())
		case <-time.After(stopInterval):
		}
	}
	return nil
}
