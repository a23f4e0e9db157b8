package command

import (
	"crypto/sha256"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/agentgate-mcp/agentgate/internal/termtext"
	pb "github.com/agentgate-mcp/agentgate/proto/agentgate/v1"
)

func newToolsCommand() *cobra.Command {
	return group("tools", "Review the tool definitions that servers offer",
		newToolsListCommand(), newToolsDiffCommand(),
		newToolsReviewCommand("trust", "Pin the definitions that a server now offers", true),
		newToolsReviewCommand("reject", "Hide and refuse the definitions that a server now offers", false))
}

func newToolsListCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "list [SERVER]",
		Short: "List each server's tools, and how they compare with their pins",
		Args:  cobra.MaximumNArgs(1),
	}
	asJSON := jsonFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		servers, err := pinnedServers(cmd, args)
		if err != nil {
			return err
		}
		if *asJSON {
			return printJSON(cmd.OutOrStdout(), servers...)
		}
		t := newTable(cmd.OutOrStdout())
		if len(servers) == 0 {
			t.row("No server has listed its tools yet.")
		}
		for i, server := range servers {
			fmt.Fprint(t, when(i > 0, "\n"))
			t.row(serverHeading(server))
			for _, tool := range server.GetTools() {
				summary, _, _ := strings.Cut(strings.TrimSpace(tool.GetDescription()), "\n")
				t.row("  "+tool.GetName(), tool.GetState(), strings.Join(tool.GetRisk(), ","), fmt.Sprintf("%.70s", summary))
			}
		}
		return t.Flush()
	}
	return cmd
}

func newToolsDiffCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "diff [SERVER [TOOL...]]",
		Short: "Show the changed, new and flagged definitions that wait for a review",
	}
	asJSON := jsonFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		servers, err := serversToReview(cmd, args)
		if err != nil {
			return err
		}
		w := cmd.OutOrStdout()
		if *asJSON {
			return printJSON(w, servers...)
		}
		if len(servers) == 0 {
			fmt.Fprintln(w, "No tool waits for a review.")
		}
		for i, server := range servers {
			fmt.Fprint(w, when(i > 0, "\n"))
			printToolDiffs(w, server)
			subject := joinPresent(" ", server.GetId(), when(len(args) > 1, "TOOL..."))
			fmt.Fprintf(w, "\nTo accept exactly this: agentctl tools trust %s --digest %s\nTo turn it down:        agentctl tools reject %[1]s\n", subject, reviewDigest(server))
		}
		return nil
	}
	return cmd
}

func newToolsReviewCommand(verb, short string, trust bool) *cobra.Command {
	cmd := &cobra.Command{
		Use:   verb + " SERVER [TOOL...]",
		Short: short,
		Long:  short + ".\nSERVER is a name or an id. With no TOOL, it is all that wait for a review.",
		Args:  cobra.MinimumNArgs(1),
	}
	seen := cmd.Flags().String("digest", "", "fail unless the definitions are those that tools diff showed with this `DIGEST`")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		servers, err := serversToReview(cmd, args)
		switch {
		case err != nil:
			return err
		case len(servers) == 0:
			return fmt.Errorf("no tool of %s waits for a review", args[0])
		case len(servers) > 1:
			var headings []string
			for _, server := range servers {
				headings = append(headings, termtext.Line(serverHeading(server)))
			}
			return fmt.Errorf("several servers are named %s; give the id of one:\n%s", args[0], strings.Join(headings, "\n"))
		case *seen != "" && *seen != reviewDigest(servers[0]):
			return fmt.Errorf("the definitions are not those that were shown, so nothing was changed\nRun: agentctl tools diff %s", servers[0].GetId())
		}
		server, w := servers[0], cmd.OutOrStdout()
		if trust && *seen == "" {
			printToolDiffs(w, server)
			fmt.Fprintln(w)
		}
		request := &pb.ReviewToolsRequest{ServerId: server.GetId(), Trust: trust, Digests: map[string]string{}}
		for _, tool := range server.GetTools() {
			request.Digests[tool.GetName()] = tool.GetDigest()
		}
		if _, err := ask(cmd, controlClient.ReviewTools, request); err != nil {
			return err
		}
		for _, tool := range server.GetTools() {
			fmt.Fprintln(w, termtext.Line(fmt.Sprintf("%s on %s is %sed.", tool.GetName(), server.GetName(), verb)))
		}
		return nil
	}
	return cmd
}

// pinnedServers returns the servers that the first argument names, or all if there is none.
func pinnedServers(cmd *cobra.Command, args []string) ([]*pb.PinnedServer, error) {
	listed, err := ask(cmd, controlClient.ListServers, &pb.ListServersRequest{})
	servers := listed.GetServers()
	if err != nil || len(args) == 0 {
		return servers, err
	}
	// An id comes first, because a server can be given another's id as its name.
	if i := slices.IndexFunc(servers, func(server *pb.PinnedServer) bool { return server.GetId() == args[0] }); i >= 0 {
		return servers[i : i+1], nil
	}
	if servers = slices.DeleteFunc(servers, func(server *pb.PinnedServer) bool { return server.GetName() != args[0] }); len(servers) == 0 {
		return nil, fmt.Errorf("no server with the name or id %q has listed its tools\nRun: agentctl tools list", args[0])
	}
	return servers, nil
}

// serversToReview narrows servers to the tools that are named, or else to those that wait for a review.
func serversToReview(cmd *cobra.Command, args []string) ([]*pb.PinnedServer, error) {
	servers, err := pinnedServers(cmd, args)
	if err != nil {
		return nil, err
	}
	names, found := args[min(1, len(args)):], map[string]bool{}
	for _, server := range servers {
		server.Tools = slices.DeleteFunc(server.Tools, func(tool *pb.PinnedTool) bool {
			found[tool.GetName()] = true
			if len(names) > 0 {
				return !slices.Contains(names, tool.GetName())
			}
			return tool.GetState() == pb.ToolTrusted || tool.GetState() == pb.ToolRejected
		})
	}
	if i := slices.IndexFunc(names, func(name string) bool { return !found[name] }); i >= 0 {
		return nil, fmt.Errorf("%s has no tool %q\nRun: agentctl tools list", args[0], names[i])
	}
	return slices.DeleteFunc(servers, func(server *pb.PinnedServer) bool { return len(server.GetTools()) == 0 }), nil
}

// reviewDigest names a set of definitions, so that a later command can insist on the same ones.
func reviewDigest(server *pb.PinnedServer) string {
	sum := sha256.New()
	for _, tool := range server.GetTools() {
		sum.Write([]byte(tool.GetDigest()))
	}
	return fmt.Sprintf("%.16x", sum.Sum(nil))
}

func serverHeading(server *pb.PinnedServer) string {
	return fmt.Sprintf("%s (%s): %s", server.GetName(), server.GetId(), server.GetIdentity())
}

func printToolDiffs(w io.Writer, server *pb.PinnedServer) {
	fmt.Fprintln(w, termtext.Line(serverHeading(server)))
	for _, tool := range server.GetTools() {
		fmt.Fprintf(w, "\n%s is %s\n", termtext.Line(tool.GetName()), tool.GetState())
		for _, f := range tool.GetFindings() {
			fmt.Fprintln(w, termtext.Line(fmt.Sprintf("Suspected injection in %s, score %d (%s): %s",
				f.GetLocation(), f.GetScore(), strings.Join(f.GetFlags(), ", "), f.GetExcerpt())))
		}
		fmt.Fprint(w, termtext.Block(tool.GetDiff()))
	}
}
