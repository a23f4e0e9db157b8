package command

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/agentgate-mcp/agentgate/cli/install"
	"github.com/agentgate-mcp/agentgate/cli/service"
	"github.com/agentgate-mcp/agentgate/cli/survey"
	"github.com/agentgate-mcp/agentgate/dataplane/sandbox"
	"github.com/agentgate-mcp/agentgate/internal/routes"
	pb "github.com/agentgate-mcp/agentgate/proto/agentgate/v1"
)

type installer struct {
	*editor
	options install.Options
	// shimFlags are passed on to each shim.
	shimFlags *pflag.FlagSet
}

func newInstallCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "install",
		Short: "Put every client's MCP servers behind AgentGate",
		Long: "Put every client's MCP servers, and Claude Code's own tools, behind AgentGate.\n" +
			"It shows a diff and asks first. 'agentctl uninstall' undoes it.",
		Args: cobra.NoArgs,
	}
	in, flags := &installer{editor: newEditor(cmd), shimFlags: pflag.NewFlagSet("shim", pflag.ContinueOnError)}, cmd.Flags()
	flags.SortFlags, in.shimFlags.SortFlags = false, false
	flags.BoolVar(&in.options.NoHooks, "no-hooks", false, "leave out the hook for Claude Code's own tools")
	flags.BoolVar(&in.options.IncludeShared, "include-shared", false, "also edit files that git tracks, and workspaces that have a dev container")
	flags.StringVar(&in.options.Address.Listen, "http-listen", "", "serve remote servers' routes on this loopback `HOST:PORT` (default: the setting proxy.listen)")
	flags.StringVar(&in.options.Address.Path, "http-path", "", "serve them beneath this `PATH` (default: the setting proxy.path)")
	in.shimFlags.String("policy", "", "the policy `FILE` (default: policy.yaml in AgentGate's home)")
	in.shimFlags.String("mode", "", "`MODE`: observe, enforce (the default) or contain")
	sandbox.Flags(in.shimFlags)
	flags.AddFlagSet(in.shimFlags)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error { return in.run(cmd.Context()) }
	return cmd
}

func (in *installer) run(ctx context.Context) error {
	if err := in.prepare(); err != nil {
		return err
	}
	files, proxy, err := in.read(ctx)
	if err != nil {
		return err
	}
	plan, err := install.Plan(files, proxy, in.options)
	if err != nil {
		return err
	}
	in.show(plan.Changes, proxy)
	changes := len(plan.Changes) > 0 || plan.MovesRoutes()
	if !changes {
		in.say("Nothing to change.")
	}
	if in.dryRun {
		in.listExposed("Would stay unprotected", survey.Servers(plan.Preview(files), proxy, builtInDetector()))
		return nil
	}
	if changes {
		if err := in.consent("Make these changes?"); err != nil {
			return err
		}
	}
	// Clients are pointed only at what has been seen to work.
	proof, err := in.prove(ctx, plan, proxy, changes)
	if err != nil {
		return fmt.Errorf("no client's file was changed: %s", plainMessage(err))
	}
	in.apply(plan.Changes)
	in.say("%s", proof)
	if len(plan.NewRoutes) > 0 {
		if len(plan.NewRoutes) == 1 {
			in.say("If the remote server asks you to sign in, run: agentctl login %s", plan.NewRoutes[0])
		} else {
			in.say("If a remote server asks you to sign in, run 'agentctl login NAME'. 'agentctl routes list' has the names.")
		}
		in.offerService(ctx)
	}
	servers, err := in.servers(ctx)
	if err != nil {
		return err
	}
	in.listExposed("Still unprotected", servers)
	return in.conclude()
}

func (in *installer) prepare() (err error) {
	if in.workstation, err = locateWorkstation(in.scope); err != nil {
		return err
	}
	if listen := in.options.Address.Listen; listen != "" {
		if err := routes.CheckListen(listen); err != nil {
			return usageError{err}
		}
	}
	if in.options.Flags, err = install.ReadFlags(in.shimFlags, in.dir, in.machine.Home); err != nil {
		return usageError{err}
	}
	if mode := in.options.Flags.Value("mode"); !slices.Contains([]string{"", pb.ModeObserve, pb.ModeEnforce, pb.ModeContain}, mode) {
		return usagef("--mode must be observe, enforce or contain, not %q", mode)
	}
	policy := in.options.Flags.Value("policy")
	if policy == "" {
		policy = in.dir.Policy()
	}
	if result := validate(in.dir, policy, false); !result[0].Valid {
		printValidations(in.cmd.ErrOrStderr(), result)
		return fmt.Errorf("nothing was changed: every call would be refused until %s is put right", filepath.Base(policy))
	}
	in.options.Shim, err = install.LastingPath("agentgate")
	return err
}

// prove saves the routes, and says what it has seen work.
func (in *installer) prove(ctx context.Context, plan *install.Installation, proxy *survey.Proxy, changes bool) (string, error) {
	client, err := daemon(ctx)
	if err != nil {
		return "", err
	}
	if changes {
		if _, err := client.Permit(ctx, &pb.PermitRequest{Change: pb.ChangeInstall, Subject: strings.Join(in.options.Flags.Over(), " ")}); err != nil {
			return "", err
		}
	}
	call, err := testCall(ctx, client, in.options.Shim, in.options.Flags.Over())
	if err != nil || len(proxy.Routes) == 0 {
		return "Checked: " + call.outcome + ".", err
	}
	if err := plan.SaveRoutes(in.dir); err != nil {
		return "", err
	}
	if _, err := awaitProxy(ctx, client, proxy.At()); err != nil {
		return "", errors.Join(err, plan.RestoreRoutes(in.dir))
	}
	return fmt.Sprintf("Checked: %s; the proxy listens on %s.", call.outcome, proxy.At().HostPort()), nil
}

func (in *installer) offerService(ctx context.Context) {
	const why = "Remote servers answer only while the daemon runs."
	switch s, err := service.For(in.machine); {
	case err != nil:
		in.say("%s Have 'agentctl daemon start' run at login.", why)
	case s.Installed():
	case in.yes || !in.agrees(why+" Start it at every login?"):
		in.say("%sTo start it at every login, run: agentctl service install", when(in.yes, why+" "))
	default:
		if err := installService(ctx, in.cmd.OutOrStdout(), s, in.dir); err != nil {
			in.complain("%v", err)
		}
	}
}

func (in *installer) listExposed(title string, servers []survey.Server) {
	if len(servers) == 0 {
		in.say(noServers)
	}
	if servers = exposed(servers); len(servers) > 0 {
		in.say("\n%s:", title)
		printServers(in.cmd.OutOrStdout(), servers)
	}
}
