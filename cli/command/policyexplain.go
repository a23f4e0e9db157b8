package command

import (
	"cmp"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/agentgate-mcp/agentgate/controlplane/policy"
	"github.com/agentgate-mcp/agentgate/controlplane/simulate"
	"github.com/agentgate-mcp/agentgate/internal/document"
	"github.com/agentgate-mcp/agentgate/internal/home"
	"github.com/agentgate-mcp/agentgate/internal/termtext"
	pb "github.com/agentgate-mcp/agentgate/proto/agentgate/v1"
)

func newPolicyExplainCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "explain (TOOL [JSON | NAME=VALUE...] | --event ID)",
		Short: "Show what a policy makes of one call, rule by rule",
		Long: "Show the targets of one call, and why each rule did or did not match. Nothing is run.\n" +
			"With --method, TOOL may be a prompt's name or a resource's URI.",
		Example: "  agentctl policy explain read_text_file path=~/.ssh/id_rsa\n" +
			"  agentctl policy explain move_file '{\"source\": \"a\", \"destination\": \"/tmp/a\"}'\n" +
			"  agentctl policy explain --event 42 --policy draft.yaml",
	}
	var call simulate.Call
	flags := cmd.Flags()
	path := pathFlag(cmd, "policy", homePolicyUsage)
	root := pathFlag(cmd, "project-root", "the `DIR` that ${PROJECT_ROOT} stands for (default: as for a server started here)")
	definition := pathFlag(cmd, "definition", "a `FILE` with the tool's definition, as JSON or YAML (default: it is known by its name)")
	flags.StringVar(&call.Agent, "agent", "", "the agent's `LABEL`")
	flags.StringVar(&call.Server, "server", "", "the server's `NAME`")
	flags.StringVar(&call.Method, "method", simulate.MethodTool, "the MCP `METHOD`")
	flags.StringSliceVar(&call.Labels, "label", nil, "the session's `LABELS`, such as "+pb.LabelUntrusted)
	event := flags.Uint64("event", 0, "judge the recorded call with this `ID` again")
	for _, madeUp := range []string{"project-root", "definition", "agent", "server", "method", "label"} {
		cmd.MarkFlagsMutuallyExclusive("event", madeUp)
	}
	asJSON := jsonFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		switch recorded := flags.Changed("event"); {
		case recorded && len(args) == 0:
			return explainEvent(cmd, *event, *path, *asJSON)
		case recorded || len(args) == 0 && !flags.Changed("method"):
			return usagef("give either a tool and its arguments, or --event")
		case len(args) > 0:
			call.Subject = args[0]
			if call.Arguments, err = argumentsOf(args[1:]); err != nil {
				return err
			}
		}
		if call.Definition, err = readDefinition(*definition); err != nil {
			return err
		}
		result, err := simulateHere(call, *path, *root)
		if errors.Is(err, simulate.ErrMethod) {
			return usageError{err}
		}
		if err != nil {
			return err
		}
		if *asJSON {
			return printJSON(cmd.OutOrStdout(), result)
		}
		return printExplanation(cmd.OutOrStdout(), result, "")
	}
	return cmd
}

func simulateHere(call simulate.Call, policyPath, projectRoot string) (*simulate.Result, error) {
	dir, err := home.Locate()
	if err != nil {
		return nil, err
	}
	folder, err := os.Getwd()
	if err != nil {
		return nil, err
	}
	simulator, err := simulate.New(dir, cmp.Or(policyPath, dir.Policy()), folder, cmp.Or(projectRoot, os.Getenv("PROJECT_ROOT")))
	if err != nil {
		return nil, err
	}
	return simulator.Judge(call)
}

// argumentsOf takes one JSON object, or pairs whose values are strings.
func argumentsOf(words []string) ([]byte, error) {
	if len(words) == 1 && strings.HasPrefix(strings.TrimSpace(words[0]), "{") {
		if err := json.Unmarshal([]byte(words[0]), new(jsontext.Value)); err != nil {
			return nil, usagef("the arguments are not valid JSON: %w", err)
		}
		return []byte(words[0]), nil
	}
	pairs := map[string]string{}
	for i, word := range words {
		name, value, isPair := strings.Cut(word, "=")
		if _, repeated := pairs[name]; !isPair || repeated {
			return nil, usagef("argument %d is not NAME=VALUE with a name of its own; give such pairs, or one JSON object", i+1)
		}
		pairs[name] = value
	}
	return json.Marshal(pairs, json.Deterministic(true))
}

func readDefinition(path string) ([]byte, error) {
	if path == "" {
		return nil, nil
	}
	source, err := document.ReadFile(path)
	if err != nil {
		return nil, err
	}
	var problems document.Problems
	root := document.Read(source, &problems)
	if root == nil {
		return nil, document.FirstError(path, problems.List)
	}
	if root.Kind != document.Map {
		return nil, fmt.Errorf("%s must hold one tool's definition, as tools/list gives it", path)
	}
	return root.JSON(func(text string) string { return text }), nil
}

// readDraft returns a valid policy's text, or nothing for no path.
func readDraft(path string) (string, error) {
	if path == "" {
		return "", nil
	}
	source, err := document.ReadFile(path)
	if err == nil {
		_, err = policy.Load(path, source)
	}
	return string(source), err
}

func explainEvent(cmd *cobra.Command, id uint64, draftPath string, asJSON bool) error {
	draft, err := readDraft(draftPath)
	if err != nil {
		return err
	}
	explained, err := ask(cmd, controlClient.ExplainRecord, &pb.ExplainRecordRequest{Id: id, Source: draft})
	if err != nil {
		return err
	}
	call := explained.GetCall()
	if asJSON {
		return printJSON(cmd.OutOrStdout(), call)
	}
	found, err := ask(cmd, controlClient.GetRecord, &pb.GetRecordRequest{Id: id})
	if err != nil {
		return err
	}
	return printExplanation(cmd.OutOrStdout(), &simulate.Result{
		Decision: call.GetNewDecision(), Rule: call.GetNewRule(), Reason: call.GetReason(), Facts: found.GetRecord().GetFacts(), Trace: call.GetTrace(),
	}, joinPresent(", by rule ", call.GetOldDecision(), call.GetOldRule()))
}

func printExplanation(w io.Writer, result *simulate.Result, recorded string) error {
	t, found := newTable(w), result.Facts
	t.fields([][2]string{
		{"Decision", result.Decision + when(result.Observed, " (the policy only observes, so it is not applied)")},
		{"Recorded as", recorded},
		{"Reason", result.Reason},
		{"Risk", strings.Join(found.GetRisk(), ", ")},
		{"Outward", when(found.GetOutward(), cmp.Or(strings.Join(found.GetDestinations(), ", "), "yes"))},
		{"Secrets", strings.Join(found.GetSecretKinds(), ", ")},
		{"Labels", strings.Join(found.GetLabels(), ", ")},
		{"Forwarded", when(len(result.Changes) > 0, string(result.Forwarded))},
	})
	printSection(t, "Targets", found.GetTargets(), func(target *pb.Target) []string {
		return []string{target.GetKind(), target.GetArgument(), joinPresent("; ", target.GetValue(),
			when(len(target.GetResolved()) > 0, "leads to "+strings.Join(target.GetResolved(), " or ")),
			when(target.GetFolder(), "with all beneath it"), when(target.GetOperand(), "an operand, which only deny and approval rules see"),
			when(target.GetOpaque(), "cannot be read with certainty"), when(target.GetUnlisted(), "not in the tool's schema"))}
	})
	for i, step := range result.Trace {
		if i == 0 || step.GetTarget() != result.Trace[i-1].GetTarget() {
			fmt.Fprintf(t, "\n%s\n", termtext.Line(joinPresent(" for ", "Rules", step.GetTarget())))
		}
		t.row("  "+step.GetRule(), cmp.Or(step.GetDecision(), "no match"), step.GetDetail())
	}
	return t.Flush()
}
