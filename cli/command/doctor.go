package command

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/agentgate-mcp/agentgate/cli/install"
	"github.com/agentgate-mcp/agentgate/cli/service"
	"github.com/agentgate-mcp/agentgate/cli/survey"
	"github.com/agentgate-mcp/agentgate/internal/launch"
	"github.com/agentgate-mcp/agentgate/internal/termtext"
	"github.com/agentgate-mcp/agentgate/internal/version"
	pb "github.com/agentgate-mcp/agentgate/proto/agentgate/v1"
)

const (
	checkOK      = "ok"
	checkWarning = "warning"
	checkFailed  = "failed"

	reinstall = "install agentgate, agentgated and agentctl from one release, in one folder"
)

var programNames = []string{"agentgate", "agentgated", "agentctl"}

// diagnosis is the result of one check.
type diagnosis struct {
	Check  string `json:"check"`
	Status string `json:"status"`
	Detail string `json:"detail"`
	Fix    string `json:"fix,omitempty"`
}

type doctor struct {
	workstation
	cmd   *cobra.Command
	found []diagnosis
	check string
	// client and status are nil if the daemon does not answer.
	client controlClient
	status *pb.GetStatusResponse
}

func newDoctorCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Check that AgentGate works here, and say how to mend what does not",
		Args:  cobra.NoArgs,
	}
	scope, asJSON := scopeFlags(cmd), jsonFlag(cmd)
	strict := cmd.Flags().Bool("strict", false, "fail on a warning too")
	cmd.RunE = func(cmd *cobra.Command, _ []string) (err error) {
		d := &doctor{cmd: cmd}
		if d.workstation, err = locateWorkstation(scope); err != nil {
			return err
		}
		d.examine(cmd.Context())
		if *asJSON {
			err = printJSON(cmd.OutOrStdout(), d.found...)
		} else {
			d.print()
		}
		if slices.ContainsFunc(d.found, func(f diagnosis) bool { return f.Status == checkFailed || *strict && f.Status == checkWarning }) {
			return errCheckFailed
		}
		return err
	}
	return cmd
}

// examine runs each check, which notes what is wrong and returns what to say if nothing is.
func (d *doctor) examine(ctx context.Context) {
	for _, check := range []struct {
		name        string
		needsDaemon bool
		run         func(context.Context) string
	}{
		{"daemon", false, d.daemon},
		{"versions", false, d.versions},
		{"permissions", false, d.permissions},
		{"policy", false, d.policies},
		{"chain", false, d.chain},
		{"call", true, d.call},
		{"sandbox", true, d.sandbox},
		{"proxy", true, d.proxy},
		{"clients", false, d.entries},
	} {
		if check.needsDaemon && d.status == nil {
			continue
		}
		d.check = check.name
		if before, summary := len(d.found), check.run(ctx); len(d.found) == before {
			d.note(checkOK, "", "%s", summary)
		}
	}
}

func (d *doctor) note(status, fix, format string, args ...any) {
	d.found = append(d.found, diagnosis{d.check, status, fmt.Sprintf(format, args...), fix})
}

func (d *doctor) print() {
	const margin = "\n                      "
	for _, f := range d.found {
		text := termtext.Block(f.Detail) + when(f.Fix != "", "\nFix: "+termtext.Line(f.Fix))
		fmt.Fprintf(d.cmd.OutOrStdout(), "%-9s%-13s%s\n", f.Status, f.Check, strings.ReplaceAll(text, "\n", margin))
	}
}

func (d *doctor) daemon(ctx context.Context) string {
	var err error
	if d.client, err = daemon(ctx); err == nil {
		d.status, err = d.client.GetStatus(ctx, &pb.GetStatusRequest{})
	}
	if err != nil {
		d.note(checkFailed, "mend that, then run: agentctl daemon start (its log is "+d.dir.DaemonLog()+")", "%s", plainMessage(err))
		return ""
	}
	if d.status.GetMode() != pb.ModeEnforce {
		d.note(checkWarning, "agentctl enable", "the mode is %s", describeMode(d.status))
	}
	for _, alert := range d.status.GetAlerts() {
		d.note(checkWarning, cmp.Or(alert.GetFix(), "see "+d.dir.DaemonLog()), "%s", alert.GetMessage())
	}
	return fmt.Sprintf("running as process %d, in %s", d.status.GetPid(), d.dir)
}

func (d *doctor) versions(ctx context.Context) string {
	for _, name := range programNames {
		path, err := launch.Sibling(name)
		var printed []byte
		if err == nil {
			printed, err = exec.CommandContext(ctx, path, "--version").Output()
		}
		if said := strings.TrimSpace(string(printed)); err != nil {
			d.note(checkFailed, reinstall, "%s: %v", name, err)
		} else if !strings.HasSuffix(said, " "+version.String()) {
			d.note(checkFailed, reinstall, "%s is %q, and agentctl is %s", path, said, version.String())
		}
	}
	if d.status != nil && d.status.GetVersion() != version.String() {
		d.note(checkFailed, "agentctl daemon stop (it starts again when needed)", "the running daemon is %s, and agentctl is %s", d.status.GetVersion(), version.String())
	}
	return "all are " + version.String()
}

func (d *doctor) permissions(context.Context) string {
	if runtime.GOOS == "windows" {
		return "not checked on Windows"
	}
	forbid := func(path string, bits fs.FileMode, change, danger string) {
		if info, err := os.Stat(path); err == nil && info.Mode()&bits != 0 {
			d.note(checkFailed, "chmod "+change+" "+install.ShellWord(path), "other users can %s %s", danger, path)
		}
	}
	forbid(string(d.dir), 0o077, "700", "open")
	forbid(d.dir.Routes(), 0o077, "600", "read")
	for _, policy := range d.policyFiles() {
		forbid(policy, 0o002, "o-w", "change")
	}
	for _, name := range programNames {
		if path, err := launch.Sibling(name); err == nil {
			forbid(path, 0o002, "o-w", "change")
		}
	}
	return "only you can open " + string(d.dir)
}

func (d *doctor) policyFiles() []string { return policiesInUse(d.dir, d.status) }

func (d *doctor) policies(context.Context) string {
	var valid []string
	for _, file := range d.policyFiles() {
		result := validate(d.dir, file, false)[0]
		if len(result.Problems) > 0 {
			var problems strings.Builder
			printValidations(&problems, []validation{result})
			status := checkFailed
			if result.Valid {
				status = checkWarning
			}
			d.note(status, "edit it, then run: agentctl validate "+install.ShellWord(file), "%s", strings.TrimSpace(problems.String()))
		}
		valid = append(valid, file+": "+result.summary)
	}
	return strings.Join(valid, "\n")
}

func (d *doctor) chain(ctx context.Context) string {
	v := verification{cmd: d.cmd, home: d.dir, progress: newProgressLine(d.cmd.ErrOrStderr(), "Verifying")}
	report, err := v.homeLog(ctx)
	v.progress.erase()
	if err != nil {
		d.note(checkFailed, "agentctl audit verify", "%v", err)
		return ""
	}
	summary := strings.TrimPrefix(strings.TrimPrefix(v.describe(report)[0], "OK: "), "FAILED: ")
	if !report.OK {
		d.note(checkFailed, "look into it with 'agentctl audit verify', then run: agentctl audit acknowledge", "%s", summary)
	}
	return summary
}

func (d *doctor) testCall(ctx context.Context, flags ...string) (testedCall, error) {
	shim, err := install.LastingPath("agentgate")
	if err != nil {
		return testedCall{}, err
	}
	return testCall(ctx, d.client, shim, flags)
}

func (d *doctor) call(ctx context.Context) string {
	call, err := d.testCall(ctx)
	if err != nil {
		d.note(checkFailed, "mend the failures above, or see "+d.dir.DaemonLog(), "%s", plainMessage(err))
	}
	return call.outcome
}

// sandbox asks for every layer, and sees which a real server gets.
func (d *doctor) sandbox(ctx context.Context) string {
	const fix = "only the sandbox needs this; --no-network-best-effort starts a server with the other layers"
	call, err := d.testCall(ctx, "--mode", pb.ModeContain, "--allow-host", "self-test.invalid", "--no-network-best-effort")
	layers := strings.Join(call.containment.GetLayers(), ", ")
	if err != nil {
		d.note(checkWarning, fix, "%s", plainMessage(err))
	} else if missing := call.containment.GetMissing(); len(missing) > 0 {
		d.note(checkWarning, fix, "this system lacks %s%s", strings.Join(missing, ", "), when(layers != "", "; it has "+layers))
	}
	return layers
}

func (d *doctor) proxy(ctx context.Context) string {
	proxy, err := survey.LoadProxy(d.dir)
	if err != nil {
		d.note(checkFailed, "edit that file", "%v", err)
		return ""
	}
	if len(proxy.Routes) == 0 {
		return "no route is saved"
	}
	if _, err := awaitProxy(ctx, d.client, proxy.At()); err != nil {
		cause, _, _ := strings.Cut(plainMessage(err), "\n")
		d.note(checkFailed, "free that port, or run: agentctl install --http-listen 127.0.0.1:PORT", "%s", cause)
	}
	if s, err := service.For(d.machine); err == nil && !s.Installed() {
		d.note(checkWarning, "agentctl service install", "after a reboot, saved routes answer only once something has started the daemon")
	}
	return fmt.Sprintf("%s on %s", counted(len(proxy.Routes), "route"), proxy.At().HostPort())
}

func (d *doctor) entries(ctx context.Context) string {
	servers, err := d.servers(ctx)
	if err != nil {
		d.note(checkFailed, "mend that, and run this again", "%v", err)
	}
	for _, s := range servers {
		status, fix := checkWarning, "edit "+s.File
		if s.State == survey.Unprotected && s.Transport == "" {
			fix = "wherever its command is set, put 'agentgate --' before it; or turn this server off"
		}
		if s.State == survey.Broken || s.State == survey.Unreadable {
			status = checkFailed
		}
		if s.Installable {
			fix = "agentctl install --client " + s.Client + when(len(d.scope.Roots) > 0 && s.Project != "", " --root "+install.ShellWord(s.Project))
		}
		if s.State != survey.Protected || s.Reason != "" {
			d.note(status, fix, "%s", termtext.Line(joinPresent(": ", joinPresent(" in ", s.Name, s.File), s.State, s.Reason)))
		}
	}
	return fmt.Sprintf("%d protected, and none that is not", len(servers))
}
