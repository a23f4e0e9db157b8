package command

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/agentgate-mcp/agentgate/internal/termtext"
	pb "github.com/agentgate-mcp/agentgate/proto/agentgate/v1"
)

func newApprovalsCommand() *cobra.Command {
	return group("approvals", "Answer the calls that wait for a person",
		newApprovalsListCommand(), newApprovalsShowCommand(), newApproveCommand(), newDenyCommand(), newWatchCommand())
}

func newApprovalsListCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "list", Short: "List the pending approvals, oldest first", Args: cobra.NoArgs}
	asJSON := jsonFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		pending, err := ask(cmd, controlClient.ListApprovals, &pb.ListApprovalsRequest{})
		switch {
		case err != nil:
			return err
		case *asJSON:
			return printJSON(cmd.OutOrStdout(), pending.GetApprovals()...)
		case len(pending.GetApprovals()) == 0:
			_, err := fmt.Fprintln(cmd.OutOrStdout(), "No call is waiting for approval.")
			return err
		}
		t := newTable(cmd.OutOrStdout(), "ID", "EXPIRES IN", "SERVER", "CALL", "RULE", "TARGET")
		for _, a := range pending.GetApprovals() {
			t.row(a.GetId(), timeLeft(a).String(), joinPresent("/", a.GetAgent(), a.GetServer()), actionOf(a), a.GetRule(), targetSummary(a.GetFacts()))
		}
		return t.Flush()
	}
	return cmd
}

func newApprovalsShowCommand() *cobra.Command {
	cmd := approvalCommand("show", "Show a pending call in full, and what each scope would allow")
	asJSON := jsonFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		approval, err := findApproval(cmd, args[0])
		if err != nil {
			return err
		}
		if *asJSON {
			return printJSON(cmd.OutOrStdout(), approval)
		}
		return printApproval(cmd.OutOrStdout(), approval)
	}
	return cmd
}

func newApproveCommand() *cobra.Command {
	cmd := approvalCommand("approve", "Let a pending call run")
	scopes := []string{pb.ScopeOnce, pb.ScopeSession, pb.ScopeAlways}
	scope := cmd.Flags().String("scope", pb.ScopeOnce, "once; session, for like calls until the client exits; or always, which adds a rule to the policy")
	falseAlarm := cmd.Flags().Bool("false-alarm", false, "also clear the session's suspicion of a prompt injection")
	yes := cmd.Flags().BoolP("yes", "y", false, "do not ask again after showing what a scope allows")
	_ = cmd.RegisterFlagCompletionFunc("scope", cobra.FixedCompletions(scopes, cobra.ShellCompDirectiveNoFileComp))
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if !slices.Contains(scopes, *scope) {
			return usagef("--scope is once, session or always, not %q", *scope)
		}
		if *scope != pb.ScopeOnce {
			if err := previewScope(cmd, args[0], *scope, *yes); err != nil {
				return err
			}
		}
		return answer(cmd, &pb.AnswerApprovalRequest{Id: args[0], Approve: true, Scope: *scope, FalseAlarm: *falseAlarm})
	}
	return cmd
}

// previewScope says what a scope would allow and, at a terminal, waits for a yes.
func previewScope(cmd *cobra.Command, id, scope string, yes bool) error {
	approval, err := findApproval(cmd, id)
	if err != nil {
		return err
	}
	effect := scopeEffect(approval, scope)
	if effect == "" {
		return fmt.Errorf("approval %s does not offer scope %s; it can only be approved as `agentctl approvals show %[1]s` says", id, scope)
	}
	fmt.Fprintln(cmd.OutOrStdout(), termtext.Block(effect))
	if yes || !term.IsTerminal(int(os.Stdin.Fd())) {
		return nil
	}
	fmt.Fprint(cmd.OutOrStdout(), "Go ahead? [y/N] ")
	if line, _ := bufio.NewReader(os.Stdin).ReadString('\n'); !strings.HasPrefix(strings.ToLower(line), "y") {
		return errors.New("not approved; the call is still pending")
	}
	return nil
}

func newDenyCommand() *cobra.Command {
	cmd := approvalCommand("deny", "Refuse a pending call")
	reason := cmd.Flags().String("reason", "", "why; the model reads this")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return answer(cmd, &pb.AnswerApprovalRequest{Id: args[0], Reason: *reason})
	}
	return cmd
}

// approvalCommand starts a command that takes the id of a pending approval.
func approvalCommand(name, short string) *cobra.Command {
	return &cobra.Command{
		Use: name + " ID", Short: short, Args: cobra.ExactArgs(1),
		ValidArgsFunction: func(cmd *cobra.Command, _ []string, _ string) (ids []string, _ cobra.ShellCompDirective) {
			if client, err := runningDaemon(cmd.Context()); err == nil {
				pending, _ := client.ListApprovals(cmd.Context(), &pb.ListApprovalsRequest{})
				for _, a := range pending.GetApprovals() {
					ids = append(ids, a.GetId())
				}
			}
			return ids, cobra.ShellCompDirectiveNoFileComp
		},
	}
}

func findApproval(cmd *cobra.Command, id string) (*pb.Approval, error) {
	pending, err := ask(cmd, controlClient.ListApprovals, &pb.ListApprovalsRequest{})
	if err != nil {
		return nil, err
	}
	if approval := approvalIn(pending.GetApprovals(), id); approval != nil {
		return approval, nil
	}
	return nil, fmt.Errorf("approval %q is not pending: it was answered, withdrawn or has expired", id)
}

func approvalIn(pending []*pb.Approval, id string) *pb.Approval {
	if i := slices.IndexFunc(pending, func(a *pb.Approval) bool { return a.GetId() == id }); i >= 0 {
		return pending[i]
	}
	return nil
}

func answer(cmd *cobra.Command, request *pb.AnswerApprovalRequest) error {
	if _, err := ask(cmd, controlClient.AnswerApproval, request); err != nil {
		return err
	}
	_, err := fmt.Fprintln(cmd.OutOrStdout(), describeAnswer(request))
	return err
}

func describeAnswer(request *pb.AnswerApprovalRequest) string {
	if !request.GetApprove() {
		return fmt.Sprintf("Denied %s.", request.GetId())
	}
	return fmt.Sprintf("Approved %s, with scope %s.", request.GetId(), cmp.Or(request.GetScope(), pb.ScopeOnce))
}
