package shim

import (
	"context"
	"encoding/json/v2"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/spf13/pflag"

	"github.com/agentgate-mcp/agentgate/dataplane/framing"
	"github.com/agentgate-mcp/agentgate/dataplane/keeper"
	"github.com/agentgate-mcp/agentgate/dataplane/offer"
	"github.com/agentgate-mcp/agentgate/dataplane/sandbox"
	"github.com/agentgate-mcp/agentgate/internal/home"
)

// printOffer is the half of "agentctl discover" that talks to the server. It
// prints one JSON object: the names in each of the server's lists.
func printOffer(args []string) error {
	o, flags := newOptions(), pflag.NewFlagSet("discover", pflag.ContinueOnError)
	flags.SetOutput(io.Discard)
	timeout := flags.Duration("timeout", time.Minute, "give up after this long")
	protocol := flags.String("protocol-version", "", "speak only this `REVISION` of MCP (default: whichever the server does)")
	o.sandbox = sandbox.Flags(flags)
	for _, name := range []string{"mode", "project-root", "server-framing", "help"} {
		flags.AddFlag(o.flags.Lookup(name))
	}
	err := flags.Parse(args)
	switch {
	case err != nil:
		return usageError{err}
	case o.help:
		flags.Bool("json", false, "print the names and the policy as one JSON object") // agentctl's own
		fmt.Print(flags.FlagUsages())
		return nil
	case flags.NArg() == 0 || flags.ArgsLenAtDash() != 0:
		return usagef("give the server's command after --")
	}
	if err := o.check(); err != nil {
		return err
	}
	ctx, stop := onSignal()
	defer stop()
	ctx, cancel := context.WithTimeoutCause(ctx, *timeout, fmt.Errorf("the server did not answer within %s; --timeout allows it longer", *timeout))
	defer cancel()

	kept, err := o.startAlone(flags.Args())
	if err != nil {
		return err
	}
	defer kept.Stop()
	names, err := offer.Ask(ctx, kept.Stdin, kept.Stdout, framing.Format(o.serverFraming), *protocol)
	if err != nil {
		return err
	}
	return json.MarshalWrite(os.Stdout, names)
}

// startAlone starts a server beneath a keeper, with no daemon and no relay.
func (o *options) startAlone(command []string) (*keeper.Server, error) {
	dir, err := home.Locate()
	if err != nil {
		return nil, err
	}
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	kept, err := keeper.Spawn(self)
	if err != nil {
		return nil, err
	}
	_, err = kept.Start(keeper.Spec{Command: command, Home: dir, ProjectRoot: o.projectRoot, Sandbox: o.sandbox})
	return kept, err
}
