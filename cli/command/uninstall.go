package command

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"connectrpc.com/connect/v2"
	"github.com/spf13/cobra"

	"github.com/agentgate-mcp/agentgate/cli/install"
	"github.com/agentgate-mcp/agentgate/cli/service"
	"github.com/agentgate-mcp/agentgate/cli/survey"
	"github.com/agentgate-mcp/agentgate/internal/launch"
	pb "github.com/agentgate-mcp/agentgate/proto/agentgate/v1"
)

// A daemon that takes longer is treated as absent: it may be why the user wants out.
const uninstallPatience = 10 * time.Second

type uninstaller struct {
	*editor
	restore, purge bool
}

func newUninstallCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "uninstall",
		Short: "Take AgentGate out of every client",
		Long: "Give each client's file its original bytes back or, where it has been edited since,\n" +
			"take AgentGate out and keep the edits. Remove the hook, routes, logins and service,\n" +
			"and stop the daemon. It needs no daemon.",
		Args: cobra.NoArgs,
	}
	un := &uninstaller{editor: newEditor(cmd)}
	cmd.Flags().BoolVar(&un.restore, "restore", false, "put back the backups, which drops later edits")
	cmd.Flags().BoolVar(&un.purge, "purge", false, "also delete AgentGate's home: the policy, the audit log and the backups")
	cmd.MarkFlagsMutuallyExclusive("purge", "client")
	cmd.MarkFlagsMutuallyExclusive("purge", "restore") // it would delete the only copy of those edits
	cmd.RunE = func(cmd *cobra.Command, _ []string) error { return un.run(cmd.Context()) }
	return cmd
}

func (un *uninstaller) run(ctx context.Context) (err error) {
	if un.workstation, err = locateWorkstation(un.scope); err != nil {
		return err
	}
	proxy, err := survey.LoadProxy(un.dir)
	if proxy == nil { // bad settings do not stand in the way
		return err
	}
	files, err := survey.Find(ctx, un.machine, *un.scope)
	if err != nil {
		return err
	}
	plan, err := install.PlanRemoval(un.dir, *un.scope, files, proxy, un.restore)
	if err != nil {
		return err
	}
	un.show(plan.Changes, proxy)
	everything := len(un.scope.Clients) == 0
	un.say("This changes %s, and removes %s.%s", counted(len(plan.Changes), "file"),
		when(everything, "all routes, logins and the service")+when(!everything, "the routes of "+strings.Join(un.scope.Clients, ", ")),
		when(un.purge, fmt.Sprintf(" It deletes %s and all that is in it.", un.dir)))
	if un.dryRun {
		return nil
	}
	if err := un.consent("Uninstall?"); err != nil {
		return err
	}
	answers, err := un.permit(ctx)
	if err != nil {
		return err
	}
	un.apply(plan.Changes)
	stuck, err := plan.Finish()
	if err != nil {
		un.complain("%v", err)
	}
	for _, file := range stuck {
		un.complain("%s still uses AgentGate%s\nPut that right, and run this again", file.Path, when(file.Err != nil, fmt.Sprint(": ", file.Err)))
	}
	for _, e := range plan.WrappedByHand() {
		un.say("%s in %s was wrapped by hand, and stays so.", e.Name, e.File.Path)
	}
	if everything && !un.failed {
		un.shutDown(ctx, answers)
	}
	return un.conclude()
}

// permit lets a daemon that answers refuse, or ask for a confirmation.
func (un *uninstaller) permit(ctx context.Context) (answers bool, err error) {
	brief, cancel := context.WithTimeout(ctx, uninstallPatience)
	defer cancel()
	if _, err := runningStatus(brief); err != nil && connect.CodeOf(err) != connect.CodePermissionDenied {
		if !errors.Is(err, errNoDaemon) {
			un.say("The daemon does not answer, so it is left running: %s", plainMessage(err))
		}
		return false, ctx.Err()
	}
	client, err := runningDaemon(ctx)
	if err == nil {
		_, err = client.Permit(ctx, &pb.PermitRequest{Change: pb.ChangeUninstall, Subject: strings.Join(un.scope.Clients, ", ")})
	}
	if remote, ok := errors.AsType[*connect.Error](err); ok && remote.Code() != connect.CodePermissionDenied && ctx.Err() == nil {
		return true, nil // one that is older, or cannot write its log
	}
	return true, err
}

func (un *uninstaller) shutDown(ctx context.Context, daemonAnswers bool) {
	if s, _ := service.For(un.machine); s.Installed() {
		if err := removeService(ctx, un.cmd.OutOrStdout(), s); err != nil {
			un.complain("%v", err)
		}
	}
	if daemonAnswers {
		if err := stopDaemon(ctx); err != nil && !errors.Is(err, errNoDaemon) {
			un.complain("%s", plainMessage(err))
			return
		}
		un.say("The daemon has stopped. A client that is still open starts it again, until that client is restarted.")
	}
	if un.purge {
		if err := install.Purge(un.dir, un.machine.Home); err != nil {
			un.complain("%v", err)
		} else {
			un.say("Deleted %s.", un.dir)
		}
	}
	un.say("\nLeft:")
	if _, err := os.Stat(string(un.dir)); err == nil {
		un.say("  %s, with the policy, the audit log and the backups (--purge deletes it)", un.dir)
	}
	for _, name := range programNames {
		if path, err := launch.Sibling(name); err == nil {
			un.say("  %s", path)
		}
	}
}
