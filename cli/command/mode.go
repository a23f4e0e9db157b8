package command

import (
	"fmt"
	"math"
	"time"

	"github.com/spf13/cobra"

	pb "github.com/agentgate-mcp/agentgate/proto/agentgate/v1"
)

func newEnableCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "enable",
		Short: "Enforce the policy: end a disable or a lockdown",
		Args:  cobra.NoArgs,
		RunE:  func(cmd *cobra.Command, _ []string) error { return setMode(cmd, pb.ModeEnforce, 0) },
	}
}

func newDisableCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "disable",
		Short: "Only record what the policy would do, on every connection",
		Args:  cobra.NoArgs,
	}
	period := cmd.Flags().Duration("for", 0, "enforce again after this long, such as 15m")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if cmd.Flags().Changed("for") && *period < time.Second || period.Seconds() > math.MaxUint32 {
			return usagef("--for takes a time of one second or more, such as 15m")
		}
		return setMode(cmd, pb.ModeObserve, *period)
	}
	return cmd
}

func newLockdownCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "lockdown",
		Short: "Refuse every call, in any mode, until enable",
		Args:  cobra.NoArgs,
		RunE:  func(cmd *cobra.Command, _ []string) error { return setMode(cmd, pb.ModeLockdown, 0) },
	}
}

func setMode(cmd *cobra.Command, mode string, period time.Duration) error {
	if _, err := ask(cmd, controlClient.SetMode, &pb.SetModeRequest{Mode: mode, Seconds: uint32(period.Seconds())}); err != nil {
		return err
	}
	status, err := runningStatus(cmd.Context())
	if err == nil {
		fmt.Fprintln(cmd.OutOrStdout(), "The mode is", describeMode(status)+".")
	}
	return err
}
