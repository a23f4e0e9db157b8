package command

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/agentgate-mcp/agentgate/controlplane/policystore"
	"github.com/agentgate-mcp/agentgate/internal/document"
	"github.com/agentgate-mcp/agentgate/internal/home"
	"github.com/agentgate-mcp/agentgate/internal/termtext"
	pb "github.com/agentgate-mcp/agentgate/proto/agentgate/v1"
)

// policyVersions returns the kept versions, newest first, or only the one that args name.
func policyVersions(cmd *cobra.Command, path string, args []string) ([]*pb.PolicyVersion, error) {
	id, err := strconv.ParseUint(append(args, "0")[0], 10, 64)
	if err != nil {
		return nil, usagef("a version is a number, as 'agentctl policy history' shows it")
	}
	history, err := ask(cmd, controlClient.ListPolicyVersions, &pb.ListPolicyVersionsRequest{Path: path})
	if err != nil || len(args) == 0 {
		return history.GetVersions(), err
	}
	versions := slices.DeleteFunc(history.GetVersions(), func(v *pb.PolicyVersion) bool { return v.GetId() != id })
	if len(versions) == 0 {
		return nil, fmt.Errorf("version %d is not kept\n'agentctl policy history' lists those that are", id)
	}
	return versions, nil
}

func newPolicyHistoryCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "history [VERSION]",
		Short: "Show what each version of a policy changed, or print one version",
		Args:  cobra.MaximumNArgs(1),
	}
	path := pathFlag(cmd, "policy", homePolicyUsage)
	asJSON := jsonFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		versions, err := policyVersions(cmd, *path, args)
		w := cmd.OutOrStdout()
		switch {
		case err != nil:
			return err
		case *asJSON:
			return printJSON(w, versions...)
		case len(versions) == 0:
			fmt.Fprintln(w, "No version of this policy has been in force.")
		case len(args) > 0:
			fmt.Fprint(w, plainLines(versions[0].GetSource()))
			return nil
		}
		for i, version := range versions {
			fmt.Fprintf(w, "Version %d, %s%s\n", version.GetId(), localTime(version.GetTime(), time.DateTime), when(version.GetInForce(), " (in force)"))
			if i < len(versions)-1 {
				fmt.Fprintln(w, plainLines(version.GetDiff()))
			} else {
				fmt.Fprintf(w, "The oldest that is kept. 'agentctl policy history %d' prints it.\n", version.GetId())
			}
		}
		return nil
	}
	return cmd
}

// plainLines makes a policy's text safe for a terminal, without showing how the file was saved.
func plainLines(text string) string {
	return termtext.Block(strings.NewReplacer("\r\n", "\n", document.BOM, "").Replace(text))
}

func newPolicyRollbackCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "rollback [VERSION]",
		Short: "Put an earlier version of a policy back",
		Long: "Write an earlier version over the policy, and put it in force as a new version.\n" +
			"With no VERSION, it undoes the last edit, whether that came into force or is broken.",
		Args: cobra.MaximumNArgs(1),
	}
	path := pathFlag(cmd, "policy", homePolicyUsage)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		versions, err := policyVersions(cmd, *path, args)
		if err != nil {
			return err
		}
		onDisk, err := ask(cmd, controlClient.GetPolicy, &pb.GetPolicyRequest{Path: *path})
		if err != nil {
			return err
		}
		at := slices.IndexFunc(versions, func(v *pb.PolicyVersion) bool { return len(args) > 0 || v.GetDigest() != onDisk.GetDigest() })
		if at < 0 {
			return errors.New("no earlier version is kept")
		}
		id := versions[at].GetId()
		kept, err := setAsideNote(cmd, *path, onDisk)
		if err != nil {
			return err
		}
		if _, err = ask(cmd, controlClient.RollbackPolicy, &pb.RollbackPolicyRequest{Path: *path, VersionId: id}); err == nil {
			fmt.Fprintln(cmd.OutOrStdout(), termtext.Line(joinPresent(" ", fmt.Sprintf("%s is back at version %d.", onDisk.GetPath(), id), kept)))
		}
		return err
	}
	return cmd
}

// setAsideNote says where the daemon will keep the text on disk, if the history does not hold it.
func setAsideNote(cmd *cobra.Command, path string, onDisk *pb.GetPolicyResponse) (string, error) {
	versions, err := policyVersions(cmd, path, nil)
	if err != nil || onDisk.GetSource() == "" || len(versions) > 0 && versions[0].GetDigest() == onDisk.GetDigest() {
		return "", err
	}
	dir, err := home.Locate()
	return "The last edit was never in force, and is kept in " + policystore.SetAside(dir, cmp.Or(path, dir.Policy())) + ".", err
}
