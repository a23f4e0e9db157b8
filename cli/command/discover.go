package command

import (
	"encoding/json/v2"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"

	"github.com/spf13/cobra"

	"github.com/agentgate-mcp/agentgate/controlplane/policy"
	"github.com/agentgate-mcp/agentgate/controlplane/suggest"
	"github.com/agentgate-mcp/agentgate/internal/launch"
)

func newDiscoverCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "discover [flags] -- COMMAND [ARG...]",
		Short: "Print a policy that allows exactly what a server offers",
		// The shim talks to the server, and owns the flags that say how.
		DisableFlagParsing: true,
		RunE:               discover,
	}
	cmd.SetHelpFunc(func(cmd *cobra.Command, _ []string) {
		flags, _ := askShim(cmd, []string{"--help"}) // without the shim, the rest still helps
		fmt.Fprintf(cmd.OutOrStdout(), "%s. It needs no daemon.\n\nUsage:\n  %s\n\nFlags:\n%s",
			cmd.Short, cmd.UseLine(), flags)
	})
	return cmd
}

func discover(cmd *cobra.Command, args []string) error {
	dash := slices.Index(append(slices.Clip(args), "--"), "--")
	flags, command := slices.Clone(args[:dash]), args[dash:]
	if slices.Contains(flags, "--help") || slices.Contains(flags, "-h") {
		return cmd.Help()
	}
	if len(command) < 2 {
		return usagef("give the server's command after --")
	}
	asJSON := slices.Contains(flags, "--json")
	output, err := askShim(cmd, append(slices.DeleteFunc(flags, func(flag string) bool { return flag == "--json" }), command...))
	if err != nil {
		return err
	}
	var offer suggest.Offer
	if err := json.Unmarshal(output, &offer); err != nil {
		return fmt.Errorf("agentgate and agentctl are not of one version: %w", err)
	}
	for _, names := range [][]string{offer.Tools, offer.Prompts, offer.Resources, offer.Templates} {
		for i, name := range names {
			names[i] = builtInDetector().Mask(name)
		}
	}
	source := suggest.AllowList(offer)
	if _, err := policy.Load("the allow list", []byte(source)); err != nil {
		return fmt.Errorf("what the server offers does not fit a policy: %w", err)
	}
	if asJSON {
		return printJSON(cmd.OutOrStdout(), map[string]any{
			"tools": offer.Tools, "prompts": offer.Prompts, "resources": offer.Resources, "resource_templates": offer.Templates, "source": source,
		})
	}
	_, err = fmt.Fprint(cmd.OutOrStdout(), source)
	return err
}

func askShim(cmd *cobra.Command, args []string) ([]byte, error) {
	path, err := launch.Sibling("agentgate")
	if err != nil {
		return nil, err
	}
	shim := exec.CommandContext(cmd.Context(), path, append([]string{"offer"}, args...)...)
	shim.Stderr = os.Stderr
	output, err := shim.Output()
	switch exit, failed := errors.AsType[*exec.ExitError](err); {
	case failed && exit.ExitCode() == 2:
		return nil, usagef("the server was not started")
	case failed:
		return nil, errCheckFailed // the shim has said why
	}
	return output, err
}
