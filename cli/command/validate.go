package command

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"sync"

	"github.com/spf13/cobra"

	"github.com/agentgate-mcp/agentgate/controlplane/policy"
	"github.com/agentgate-mcp/agentgate/controlplane/secretrules"
	"github.com/agentgate-mcp/agentgate/controlplane/simulate"
	"github.com/agentgate-mcp/agentgate/internal/document"
	"github.com/agentgate-mcp/agentgate/internal/gateway"
	"github.com/agentgate-mcp/agentgate/internal/home"
	"github.com/agentgate-mcp/agentgate/internal/secrets"
	"github.com/agentgate-mcp/agentgate/internal/termtext"
	pb "github.com/agentgate-mcp/agentgate/proto/agentgate/v1"
)

var builtInDetector = sync.OnceValue(func() *secrets.Detector {
	detector, err := secrets.New(secretrules.BuiltIn(), nil)
	if err != nil {
		panic(err) // the rules are compiled in, so the tests meet this first
	}
	return detector
})

// validation is what is wrong with one file.
type validation struct {
	File     string        `json:"file"`
	Valid    bool          `json:"valid"`
	Problems []*pb.Problem `json:"problems"`

	summary string
}

func newValidateCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "validate [FILE...]",
		Short: "Check a policy, or a gateway config and its policy",
		Long: "Check a policy, or a gateway config and its policy. It needs no daemon.\n\n" +
			"With no file, it checks the policy in AgentGate's home and every other one in use.",
	}
	strict := cmd.Flags().Bool("strict", false, "fail on a warning too")
	asJSON := jsonFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, files []string) error {
		dir, err := home.Locate()
		if err != nil {
			return err
		}
		if len(files) == 0 {
			status, _ := runningStatus(cmd.Context()) // with no daemon, no other is in use
			files = policiesInUse(dir, status)
		}
		var results []validation
		for _, file := range files {
			results = append(results, validate(dir, file, true)...)
		}
		if *asJSON {
			err = printJSON(cmd.OutOrStdout(), results...)
		} else {
			printValidations(cmd.OutOrStdout(), results)
		}
		if slices.ContainsFunc(results, func(v validation) bool { return !v.Valid || *strict && len(v.Problems) > 0 }) {
			return errors.Join(err, errCheckFailed)
		}
		return err
	}
	return cmd
}

func policiesInUse(dir home.Dir, status *pb.GetStatusResponse) []string {
	files := []string{dir.Policy()}
	for _, file := range status.GetPolicies() {
		if file.GetPath() != files[0] {
			files = append(files, file.GetPath())
		}
	}
	return files
}

func validate(dir home.Dir, file string, mayBeConfig bool) []validation {
	result := validation{File: file}
	source, err := simulate.ReadPolicy(dir, file)
	var config *gateway.Config
	var parsed *policy.Policy
	switch {
	case err != nil:
		result.Problems = []*pb.Problem{{Message: err.Error()}}
	case mayBeConfig && isGatewayConfig(source):
		config, result.Problems = gateway.Parse(file, source)
	default:
		folder, _ := os.Getwd() // without one, the project's folders are not looked at
		parsed, result.Problems = policy.Check(source, simulate.Place(folder, ""))
	}
	for _, problem := range result.Problems {
		problem.Message, problem.Suggestion = builtInDetector().Mask(problem.GetMessage()), builtInDetector().Mask(problem.GetSuggestion())
	}
	result.Valid = config != nil || parsed != nil
	if config != nil {
		result.summary = "a gateway config with " + counted(len(config.Servers), "server")
		return append([]validation{result}, validate(dir, config.Policy, false)...)
	}
	if parsed != nil {
		rules, guards := parsed.Size()
		result.summary = fmt.Sprintf("%s, %s, default %s", counted(rules, "rule"), counted(guards, "guard"), parsed.Default())
	}
	return []validation{result}
}

func isGatewayConfig(source []byte) bool {
	root := document.Read(source, new(document.Problems))
	return root != nil && gateway.Is(root)
}

func printValidations(w io.Writer, results []validation) {
	for _, result := range results {
		for _, problem := range result.Problems {
			place, level := result.File, "error"
			if problem.GetLine() > 0 {
				place += fmt.Sprintf(":%d:%d", problem.GetLine(), problem.GetColumn())
			}
			if problem.GetWarning() {
				level = "warning"
			}
			fmt.Fprintln(w, termtext.Line(place+": "+level+": "+problem.GetMessage()))
			if problem.GetSuggestion() != "" {
				fmt.Fprintln(w, "  "+termtext.Line(problem.GetSuggestion()))
			}
		}
		if result.Valid {
			fmt.Fprintln(w, termtext.Line(result.File+" is valid: "+result.summary+"."))
		}
	}
}

func counted[N int | uint64](n N, noun string) string {
	return fmt.Sprint(n, " ", noun, when(n != 1, "s"))
}
