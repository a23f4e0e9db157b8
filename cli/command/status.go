package command

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/agentgate-mcp/agentgate/internal/termtext"
	"github.com/agentgate-mcp/agentgate/internal/version"
	pb "github.com/agentgate-mcp/agentgate/proto/agentgate/v1"
)

func newStatusCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "status",
		Short: "Show the mode, the log, the policies, the connections and any alerts",
		Args:  cobra.NoArgs,
	}
	asJSON := jsonFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		status, err := ask(cmd, controlClient.GetStatus, &pb.GetStatusRequest{})
		if err != nil {
			return err
		}
		if *asJSON {
			return printJSON(cmd.OutOrStdout(), status)
		}
		return printStatus(cmd.OutOrStdout(), status)
	}
	return cmd
}

func printStatus(w io.Writer, status *pb.GetStatusResponse) error {
	t, log := newTable(w), status.GetLog()
	t.row("Daemon", fmt.Sprintf("%s, process %d, since %s", status.GetVersion(), status.GetPid(), localTime(status.GetStarted(), time.DateTime)))
	t.row("Home", status.GetHome())
	t.row("Mode", describeMode(status))
	t.row("Audit log", fmt.Sprintf("%d records, %d sealed, %s", log.GetRecords()-log.GetPruned(), log.GetSealed()-log.GetPruned(), humanize.IBytes(log.GetBytes())))
	t.row("Approvals", fmt.Sprintf("%d pending", status.GetPendingApprovals()))
	t.row("Control Center", status.GetUiUrl()+" (sign in with: agentctl open)")
	if proxy := status.GetProxy(); proxy != nil {
		t.row("Proxy", describeProxy(proxy))
	}
	printSection(t, "Saved routes", status.GetProxy().GetRoutes(), routeCells)
	printSection(t, "Policies", status.GetPolicies(), func(file *pb.PolicyFile) []string {
		return []string{file.GetPath(), fmt.Sprintf("%.12s", cmp.Or(file.GetDigest(), "not in force")), strings.Join(file.GetServers(), ", ")}
	})
	printSection(t, "Connections", status.GetConnections(), func(c *pb.Connection) []string {
		layers, missing := strings.Join(c.GetContainment().GetLayers(), ", "), strings.Join(c.GetContainment().GetMissing(), ", ")
		return []string{
			joinPresent("/", c.GetAgent(), c.GetServer()), c.GetTransport(), c.GetMode(), "session " + c.GetSession(),
			joinPresent("; ", when(layers != "", "sandbox: "+layers), when(missing != "", "not applied: "+missing)),
		}
	})
	if err := t.Flush(); err != nil {
		return err
	}
	for _, alert := range status.GetAlerts() {
		fmt.Fprintf(w, "\nAlert: %s\n%s", termtext.Block(alert.GetMessage()), when(alert.GetFix() != "", "Run: "+termtext.Line(alert.GetFix())+"\n"))
	}
	if status.GetVersion() != version.String() {
		fmt.Fprintf(w, "\nThis agentctl is %s, and the daemon is not.\nRun: agentctl daemon stop (it starts again when needed)\n", version.String())
	}
	return nil
}

func describeMode(status *pb.GetStatusResponse) string {
	switch status.GetMode() {
	case pb.ModeObserve:
		return "observe: disabled " + cmp.Or(when(status.GetModeUntil() != "", "until "+localTime(status.GetModeUntil(), time.DateTime)), "until agentctl enable")
	case pb.ModeLockdown:
		return "lockdown: every call is refused until agentctl enable"
	}
	return status.GetMode()
}

func describeProxy(proxy *pb.Proxy) string {
	if proxy.GetState() != pb.ProxyRunning {
		return proxy.GetState()
	}
	return fmt.Sprintf("on %s, process %d%s", proxy.GetListen(), proxy.GetPid(), when(proxy.GetRestarts() > 0, fmt.Sprintf(", restarts: %d", proxy.GetRestarts())))
}

func newVersionCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "version",
		Short: "Print the version of agentctl, and of the daemon if one runs",
		Args:  cobra.NoArgs,
	}
	asJSON := jsonFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		status, err := runningStatus(cmd.Context())
		if err != nil && !errors.Is(err, errNoDaemon) {
			fmt.Fprintln(cmd.ErrOrStderr(), "agentctl: cannot ask the daemon for its version:", termtext.Block(err.Error()))
		}
		if *asJSON {
			return printJSON(cmd.OutOrStdout(), struct {
				Version string `json:"version"`
				Daemon  string `json:"daemon_version,omitempty"`
			}{version.String(), status.GetVersion()})
		}
		_, err = fmt.Fprintf(cmd.OutOrStdout(), "agentctl %s\n%s", version.String(), when(status != nil, "agentgated "+status.GetVersion()+"\n"))
		return err
	}
	return cmd
}
