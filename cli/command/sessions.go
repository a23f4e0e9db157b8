package command

import (
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/spf13/cobra"

	pb "github.com/agentgate-mcp/agentgate/proto/agentgate/v1"
)

func newSessionsCommand() *cobra.Command {
	return group("sessions", "Show and clear what each client has been exposed to, and granted",
		newSessionsListCommand(), newSessionsResetCommand(), newSessionsRevokeCommand())
}

func newSessionsListCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "list",
		Short: "List the running clients with their servers, labels and grants",
		Args:  cobra.NoArgs,
	}
	asJSON := jsonFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		listed, err := ask(cmd, controlClient.ListSessions, &pb.ListSessionsRequest{})
		if err != nil {
			return err
		}
		if *asJSON {
			return printJSON(cmd.OutOrStdout(), listed.GetSessions()...)
		}
		return printSessions(cmd.OutOrStdout(), listed.GetSessions())
	}
	return cmd
}

func printSessions(w io.Writer, sessions []*pb.Session) error {
	t := newTable(w)
	if len(sessions) == 0 {
		t.row("No client is connected.")
	}
	for i, session := range sessions {
		fmt.Fprint(t, when(i > 0, "\n"))
		process := when(session.GetPid() != 0, fmt.Sprintf("%s, process %d", session.GetProgram(), session.GetPid()))
		t.row(joinPresent("  ", "Session "+session.GetId(), session.GetAgent(), process))
		t.row("  servers", strings.Join(session.GetServers(), ", "))
		for _, label := range session.GetLabels() {
			t.row("  "+label.GetLabel(), fmt.Sprintf("from %s (event %d), fades at %s",
				joinPresent(" ", joinPresent("/", label.GetServer(), label.GetTool()), label.GetTarget()), label.GetEventId(), localTime(label.GetFades(), time.TimeOnly)))
		}
		for _, grant := range session.GetGrants() {
			t.row("  grant "+grant.GetId(), grant.GetDescription())
		}
	}
	return t.Flush()
}

func newSessionsResetCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "reset [SESSION]",
		Short: "Clear a session's labels and grants, once its client has started a new conversation",
		Long:  "Clear a session's labels and grants, once its client has started a new conversation.\nSESSION may be left out if there is only one.",
		Args:  cobra.MaximumNArgs(1),
	}
	all := cmd.Flags().Bool("all", false, "reset every session")
	cmd.RunE = func(cmd *cobra.Command, ids []string) error {
		if *all && len(ids) > 0 {
			return usagef("give a session or --all, not both")
		}
		if len(ids) == 0 {
			listed, err := ask(cmd, controlClient.ListSessions, &pb.ListSessionsRequest{})
			if err != nil {
				return err
			}
			for _, session := range listed.GetSessions() {
				ids = append(ids, session.GetId())
			}
			if len(ids) != 1 && !*all {
				return usagef("there are %d sessions; give an id from agentctl sessions list, or --all", len(ids))
			}
		}
		for _, id := range ids {
			if _, err := ask(cmd, controlClient.ResetSession, &pb.ResetSessionRequest{Id: id}); err != nil {
				return err
			}
			fmt.Fprintf(cmd.OutOrStdout(), "Session %s has no labels or grants now.\n", id)
		}
		return nil
	}
	return cmd
}

func newSessionsRevokeCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "revoke GRANT",
		Short: "End a grant that an approval with scope session made",
		Args:  cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if _, err := ask(cmd, controlClient.RevokeGrant, &pb.RevokeGrantRequest{Id: args[0]}); err != nil {
				return err
			}
			fmt.Fprintf(cmd.OutOrStdout(), "Grant %s is revoked.\n", args[0])
			return nil
		},
	}
}
