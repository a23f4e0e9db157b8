package command

import (
	"cmp"
	"encoding/json/jsontext"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"connectrpc.com/connect/v2"
	"github.com/spf13/cobra"

	"github.com/agentgate-mcp/agentgate/controlplane/policy"
	"github.com/agentgate-mcp/agentgate/internal/atomicfile"
	"github.com/agentgate-mcp/agentgate/internal/document"
	"github.com/agentgate-mcp/agentgate/internal/home"
	"github.com/agentgate-mcp/agentgate/internal/termtext"
	pb "github.com/agentgate-mcp/agentgate/proto/agentgate/v1"
)

func newPolicyCommand() *cobra.Command {
	return group("policy", "Write, try out and restore policies",
		newPolicyInitCommand(), newPolicyTemplatesCommand(), newPolicySchemaCommand(), newPolicyExplainCommand(), newPolicyTestCommand(),
		newPolicyReplayCommand(), newPolicySuggestCommand(), newPolicyHistoryCommand(), newPolicyRollbackCommand())
}

const homePolicyUsage = "the policy `FILE` (default: policy.yaml in AgentGate's home)"

// pathFlag gives a command a flag whose value is made absolute.
func pathFlag(cmd *cobra.Command, name, usage string) *string {
	path := new(string)
	cmd.Flags().Func(name, usage, func(text string) (err error) {
		if strings.TrimSpace(text) == "" {
			return errors.New("it is empty")
		}
		*path, err = filepath.Abs(text)
		return err
	})
	return path
}

func templateNames() []string {
	var names []string
	for _, template := range policy.Templates() {
		names = append(names, template.GetName())
	}
	return names
}

func findTemplate(name string) (*pb.PolicyTemplate, error) {
	template, found := policy.Template(name)
	if !found {
		return nil, usagef("there is no template %q. %s", name, document.Suggest(name, templateNames()))
	}
	return template, nil
}

func newPolicyTemplatesCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:       "templates [NAME]",
		Short:     "List the built-in policies, or print one",
		Args:      cobra.MaximumNArgs(1),
		ValidArgs: templateNames(),
	}
	asJSON := jsonFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		templates := policy.Templates()
		if len(args) > 0 {
			templates = templates[:1]
			if templates[0], err = findTemplate(args[0]); err != nil {
				return err
			}
		}
		if *asJSON {
			return printJSON(cmd.OutOrStdout(), templates...)
		}
		if len(args) > 0 {
			_, err = fmt.Fprint(cmd.OutOrStdout(), templates[0].GetSource())
			return err
		}
		t := newTable(cmd.OutOrStdout())
		for _, template := range templates {
			t.row(template.GetName(), template.GetDescription())
		}
		return t.Flush()
	}
	return cmd
}

func newPolicySchemaCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "schema",
		Short: "Print the JSON Schema of a policy, for editors",
		Args:  cobra.NoArgs,
	}
	asJSON := jsonFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if *asJSON {
			return printJSON(cmd.OutOrStdout(), jsontext.Value(policy.Schema()))
		}
		_, err := cmd.OutOrStdout().Write(policy.Schema())
		return err
	}
	return cmd
}

func newPolicyInitCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:       "init [TEMPLATE]",
		Short:     "Write a policy from a template (default: " + policy.DefaultTemplate + ")",
		Args:      cobra.MaximumNArgs(1),
		ValidArgs: templateNames(),
	}
	path := pathFlag(cmd, "policy", homePolicyUsage)
	force := cmd.Flags().Bool("force", false, "replace a policy that has been edited, keeping a copy")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		template, err := findTemplate(append(args, policy.DefaultTemplate)[0])
		if err != nil {
			return err
		}
		dir, err := home.Locate()
		if err == nil && *path == "" {
			err = dir.Create()
		}
		if err != nil {
			return err
		}
		file := cmp.Or(*path, dir.Policy())
		kept, err := writePolicy(cmd, file, template.GetSource(), *force)
		if err == nil {
			fmt.Fprintln(cmd.OutOrStdout(), termtext.Line(joinPresent(" ", fmt.Sprintf("Wrote the %s template to %s.", template.GetName(), file), kept)))
		}
		return err
	}
	return cmd
}

// writePolicy goes through the daemon if it has the file in use, so that the
// change is checked and recorded. It says where an edited policy was kept.
func writePolicy(cmd *cobra.Command, file, source string, force bool) (kept string, err error) {
	current, err := document.ReadFile(file)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", err
	}
	edited := len(current) > 0 && !slices.ContainsFunc(policy.Templates(), func(t *pb.PolicyTemplate) bool { return t.GetSource() == string(current) })
	if edited && !force {
		return "", fmt.Errorf("%s exists and has been edited\nAdd --force to replace it, or --policy FILE to write another", file)
	}
	if client, err := runningDaemon(cmd.Context()); err == nil {
		onDisk, err := client.GetPolicy(cmd.Context(), &pb.GetPolicyRequest{Path: file})
		if err == nil {
			kept, err = setAsideNote(cmd, file, onDisk)
		}
		if err == nil {
			_, err = client.SavePolicy(cmd.Context(), &pb.SavePolicyRequest{Path: file, Source: source, BaseDigest: onDisk.GetDigest()})
		}
		if connect.CodeOf(err) != connect.CodeNotFound {
			return cmp.Or(kept, when(edited, "'agentctl policy rollback' restores the old one.")), err
		}
	}
	if err := os.MkdirAll(filepath.Dir(file), 0o750); err != nil {
		return "", err
	}
	if edited {
		backup, err := os.CreateTemp(filepath.Dir(file), filepath.Base(file)+".bak-")
		if err != nil {
			return "", err
		}
		if err := errors.Join(backup.Close(), atomicfile.Write(backup.Name(), current, 0o600)); err != nil {
			return "", err
		}
		kept = "The old one is in " + backup.Name() + "."
	}
	return kept, atomicfile.Write(file, []byte(source), 0o600)
}
