package command

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/agentgate-mcp/agentgate/cli/browser"
	pb "github.com/agentgate-mcp/agentgate/proto/agentgate/v1"
)

func newOpenCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "open",
		Short: "Open the Control Center in a browser",
		Long:  "Open the Control Center in a browser, with a link that signs it in.\nThe link works once, within five minutes.",
		Args:  cobra.NoArgs,
	}
	printOnly := cmd.Flags().Bool("print", false, "print the link instead of opening it")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		client, err := daemon(cmd.Context())
		if err != nil {
			return err
		}
		link, err := client.CreateSignInLink(cmd.Context(), &pb.CreateSignInLinkRequest{})
		if err != nil {
			return err
		}
		// Advice goes to stderr, so that stdout is the link alone.
		if forward := browser.ForwardingCommand(link.GetUrl()); forward != "" {
			fmt.Fprintf(cmd.ErrOrStderr(), "On your own machine, run\n\n    %s\n\nand open this link there:\n", forward)
		} else if !*printOnly {
			err := browser.Open(link.GetUrl())
			if err == nil {
				fmt.Fprintln(cmd.ErrOrStderr(), "Opened the Control Center in your browser.")
				return nil
			}
			fmt.Fprintf(cmd.ErrOrStderr(), "Could not start a browser (%v). Open this link:\n", err)
		}
		_, err = fmt.Fprintln(cmd.OutOrStdout(), link.GetUrl())
		return err
	}
	return cmd
}
