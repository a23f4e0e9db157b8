package command

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"os"
	"slices"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/agentgate-mcp/agentgate/controlplane/audit"
	"github.com/agentgate-mcp/agentgate/controlplane/replay"
	"github.com/agentgate-mcp/agentgate/controlplane/simulate"
	"github.com/agentgate-mcp/agentgate/controlplane/suggest"
	"github.com/agentgate-mcp/agentgate/internal/home"
	"github.com/agentgate-mcp/agentgate/internal/termtext"
	pb "github.com/agentgate-mcp/agentgate/proto/agentgate/v1"
)

func newPolicyTestCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "test CASES.yaml...",
		Short: "Check that a policy decides test cases as expected",
		Long:  "Check that a policy decides test cases as expected. It needs no daemon, and runs nothing.",
		Example: "  policy: policy.yaml\n  cases:\n" +
			"    - tool: read_text_file\n      arguments: {path: ~/.ssh/id_rsa}\n      expect: deny",
		Args: cobra.MinimumNArgs(1),
	}
	path := pathFlag(cmd, "policy", "the policy `FILE` (default: the one that the cases name, or else the home's)")
	asJSON := jsonFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, files []string) error {
		dir, err := home.Locate()
		if err != nil {
			return err
		}
		var outcomes []simulate.Outcome
		for _, file := range files {
			more, err := simulate.RunCases(dir, file, *path)
			if err != nil {
				return err
			}
			outcomes = append(outcomes, more...)
		}
		failures := slices.DeleteFunc(slices.Clone(outcomes), func(o simulate.Outcome) bool { return o.Passed })
		if w := cmd.OutOrStdout(); *asJSON {
			err = printJSON(w, outcomes...)
		} else {
			for _, o := range failures {
				fmt.Fprintf(w, "%s\n  %s\n", termtext.Line(fmt.Sprintf("%s:%d: %s: %s", o.File, o.Line, o.Name, o.Failure)), termtext.Line(o.Reason))
			}
			fmt.Fprintf(w, "%d of %s passed.\n", len(outcomes)-len(failures), counted(len(outcomes), "case"))
		}
		if err == nil && len(failures) > 0 {
			return errCheckFailed
		}
		return err
	}
	return cmd
}

// callFilterFlags gives a command the flags that select calls.
func callFilterFlags(cmd *cobra.Command) func() (*pb.RecordFilter, uint32, error) {
	readFilter := recordFilterFlags(cmd)
	_ = cmd.Flags().MarkHidden("kind")
	limit := cmd.Flags().Uint32("limit", replay.DefaultCalls, "take at most this many of the latest calls; 0 takes all")
	return func() (*pb.RecordFilter, uint32, error) {
		filter, err := readFilter()
		if len(filter.GetKinds()) > 0 {
			err = usagef("--kind does not apply: only calls are read")
		}
		return filter, cmp.Or(*limit, math.MaxUint32), err
	}
}

func newPolicyReplayCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "replay [DRAFT]",
		Short: "Show which recorded calls a draft would decide otherwise",
		Long: "Judge recorded calls again by a draft, or with none by the policy in force, and list those\n" +
			"whose decision would change. Nothing is run, and nothing is saved.",
		Args: cobra.MaximumNArgs(1),
	}
	path := pathFlag(cmd, "policy", "only the calls that this policy `FILE` judged (default: all with a draft, else those of the home's)")
	readFilter := callFilterFlags(cmd)
	check := cmd.Flags().Bool("check", false, "fail if any decision would change, or is unknown")
	asJSON := jsonFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		request := &pb.ReplayRecordsRequest{Path: *path, AllPolicies: *path == "" && len(args) > 0}
		if request.Filter, request.Limit, err = readFilter(); err != nil {
			return err
		}
		if request.Source, err = readDraft(append(args, "")[0]); err != nil {
			return err
		}
		result, err := ask(cmd, controlClient.ReplayRecords, request)
		if err == nil && *asJSON {
			err = printJSON(cmd.OutOrStdout(), struct {
				Replayed uint64         `json:"replayed"`
				Changed  uint64         `json:"changed"`
				Unknown  uint64         `json:"unknown"`
				Calls    []*pb.Rejudged `json:"calls"`
			}{result.GetReplayed(), result.GetChanged(), result.GetUnknown(), result.GetCalls()})
		} else if err == nil {
			err = printReplay(cmd, result)
		}
		if err == nil && *check && len(result.GetCalls()) > 0 {
			return errCheckFailed
		}
		return err
	}
	return cmd
}

func printReplay(cmd *cobra.Command, result *pb.ReplayRecordsResponse) error {
	t, listed := newTable(cmd.OutOrStdout()), uint64(len(result.GetCalls()))
	if listed > 0 {
		t.row("EVENT", "SERVER", "CALL", "WAS", "WOULD BE", "BY RULE", "TARGET")
	}
	for _, call := range slices.Backward(result.GetCalls()) {
		t.row(strconv.FormatUint(call.GetId(), 10), fmt.Sprintf("%.40s", call.GetServer()), fmt.Sprintf("%.40s", call.GetTool()),
			call.GetOldDecision(), call.GetNewDecision(), call.GetNewRule(), fmt.Sprintf("%.120s", call.GetTarget()))
	}
	fmt.Fprintln(t, when(listed > 0, "\n")+joinPresent(" ",
		fmt.Sprintf("%d of %s would change.", result.GetChanged(), counted(result.GetReplayed(), "call")),
		when(result.GetUnknown() > 0, fmt.Sprintf("%d cannot be judged from what was recorded; 'agentctl policy explain --event ID' says why.", result.GetUnknown())),
		when(listed < result.GetChanged()+result.GetUnknown(), fmt.Sprintf("The latest %d are listed.", listed))))
	return t.Flush()
}

func newPolicySuggestCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "suggest",
		Short:   "Print a policy that allows what the recorded calls did, and asks about the rest",
		Example: "  agentctl policy suggest --since 7d > draft.yaml && agentctl policy replay draft.yaml",
		Args:    cobra.NoArgs,
	}
	readFilter := callFilterFlags(cmd)
	asJSON := jsonFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		filter, limit, err := readFilter()
		if err != nil {
			return err
		}
		learner, err := learn(cmd, filter, limit)
		switch {
		case err != nil:
			return err
		case learner.Learned == 0:
			return errors.New("no recorded call is fit to learn from\nLet your agent work for a while, perhaps with --mode observe, or widen the filters")
		case *asJSON:
			return printJSON(cmd.OutOrStdout(), map[string]any{"source": learner.Policy(), "learned": learner.Learned, "left_out": learner.LeftOut})
		}
		_, err = fmt.Fprint(cmd.OutOrStdout(), learner.Policy())
		return err
	}
	return cmd
}

func learn(cmd *cobra.Command, filter *pb.RecordFilter, limit uint32) (*suggest.Learner, error) {
	client, err := daemon(cmd.Context())
	if err != nil {
		return nil, err
	}
	userHome, _ := os.UserHomeDir() // without one, paths are written in full
	learner := suggest.NewLearner(userHome)
	filter.Kinds = []string{pb.KindCall}
	// Most filters would hide the answers, which say what a person let through.
	for _, filter := range []*pb.RecordFilter{{Kinds: []string{pb.KindApproval}, Since: filter.GetSince()}, filter} {
		request := &pb.ListRecordsRequest{Filter: filter, Limit: audit.MaxPageRecords, Brief: true}
		for more := true; more; more = request.GetBeforeId() != 0 {
			page, err := client.ListRecords(cmd.Context(), request)
			if err != nil {
				return nil, err
			}
			for _, record := range page.GetRecords() {
				if learner.Add(record); uint32(learner.Learned+learner.LeftOut) == limit {
					return learner, nil
				}
			}
			request.BeforeId = page.GetNextBeforeId()
		}
	}
	return learner, nil
}
