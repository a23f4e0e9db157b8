package command

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/agentgate-mcp/agentgate/controlplane/audit"
	"github.com/agentgate-mcp/agentgate/internal/home"
	"github.com/agentgate-mcp/agentgate/internal/termtext"
)

func newAuditVerifyCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "verify [EXPORT | FOLDER | CONFIG.yml]",
		Short: "Check that the audit log, or an export of it, is intact",
		Long: "Check that the audit log is intact, and name the first bad record if it is not.\n" +
			"It needs no daemon and changes nothing.\n\n" +
			"Given a JSON Lines export (- for standard input) or a folder with a log, it checks that.",
		Args: cobra.MaximumNArgs(1),
	}
	keptPath := cmd.Flags().String("checkpoint", "", "also check against this `FILE`, saved from 'agentctl audit checkpoint'")
	asJSON := jsonFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		v := verification{cmd: cmd, progress: newProgressLine(cmd.ErrOrStderr(), "Verifying")}
		if v.home, err = home.Locate(); err != nil {
			return err
		}
		if cmd.Flags().Changed("checkpoint") {
			if v.kept, err = audit.ReadCheckpoint(*keptPath); err != nil {
				return err
			}
		}
		report, err := v.run(cmd.Context(), args)
		v.progress.erase()
		if err == nil && *asJSON {
			err = printJSON(cmd.OutOrStdout(), report)
		} else if err == nil {
			for _, line := range v.describe(report) {
				fmt.Fprintln(cmd.OutOrStdout(), termtext.Line(line))
			}
		}
		if err == nil && !report.OK {
			return errCheckFailed
		}
		return err
	}
	return cmd
}

type verification struct {
	cmd      *cobra.Command
	home     home.Dir
	kept     *audit.Checkpoint
	progress *progressLine
	isExport bool
}

func (v *verification) run(ctx context.Context, args []string) (*audit.Report, error) {
	if len(args) == 0 {
		return v.homeLog(ctx)
	}
	if args[0] == "-" {
		return v.export(ctx, v.cmd.InOrStdin())
	}
	info, err := os.Stat(args[0])
	if err != nil {
		return nil, err
	}
	path, err := filepath.Abs(args[0])
	if err != nil {
		return nil, err
	}
	// The name decides, so that a mangled export is never passed over as a config.
	switch extension := strings.ToLower(filepath.Ext(path)); {
	case info.IsDir():
		return audit.Verify(ctx, home.Dir(path), v.kept, v.progress.update)
	case extension == ".yml" || extension == ".yaml":
		fmt.Fprintln(v.cmd.ErrOrStderr(), termtext.Line(fmt.Sprintf("Every gateway shares one audit log, which lives in %s; verifying that.", v.home)))
		return v.homeLog(ctx)
	case extension == ".csv":
		return nil, errors.New("a CSV export carries no proof\nVerify one made with --format jsonl")
	case extension == ".db":
		return nil, errors.New("a database is verified with its checkpoint and key\nGive the folder that holds them, or no argument for AgentGate's home")
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return v.export(ctx, file)
}

func (v *verification) homeLog(ctx context.Context) (*audit.Report, error) {
	report, err := audit.Verify(ctx, v.home, v.kept, v.progress.update)
	if errors.Is(err, audit.ErrNoLog) {
		return &audit.Report{OK: true}, nil
	}
	return report, err
}

func (v *verification) export(ctx context.Context, r io.Reader) (*audit.Report, error) {
	v.isExport = true
	return audit.VerifyExport(ctx, r, v.home, v.kept, v.progress.update)
}

func (v *verification) describe(report *audit.Report) []string {
	switch {
	case report.Problem != "":
		lines := []string{"FAILED: " + report.Problem + "."}
		if report.FirstBadID != 0 {
			lines = append(lines, fmt.Sprintf("The first bad record is %d.", report.FirstBadID))
		}
		if !v.isExport && v.kept == nil {
			lines = append(lines, "`agentctl audit acknowledge` keeps a damaged log in a folder of its own and starts a new one.")
		}
		return lines
	case report.Damage != "":
		return []string{
			"FAILED: " + report.Damage,
			fmt.Sprintf("The log that replaced it is intact (%s). Once you have looked into it, run `agentctl audit acknowledge`.", countRecords(report.Records)),
		}
	case report.LogID == "":
		return []string{fmt.Sprintf("There is no audit log in %s yet.", v.home)}
	}
	lines := []string{fmt.Sprintf("OK: %s verified in log %s.", countRecords(report.Records), report.LogID)}
	for _, line := range []string{
		when(report.Pruned > 0, fmt.Sprintf("Records up to %d were pruned.", report.Pruned)),
		when(report.Unsealed > 0, fmt.Sprintf("The checkpoint does not cover the newest %s yet.", countRecords(report.Unsealed))),
		when(report.Filter != "", "The export is a signed selection, not the whole chain: "+report.Filter),
		when(v.kept != nil && !v.isExport, "It holds all that the given checkpoint covers."),
		when(v.kept != nil && v.isExport, "It is signed by the same key as the given checkpoint."),
		when(v.kept == nil && v.isExport, fmt.Sprintf("It is signed by %s; --checkpoint FILE checks whose key that is.", report.Key)),
	} {
		if line != "" {
			lines = append(lines, line)
		}
	}
	return lines
}

func countRecords(n uint64) string { return fmt.Sprintf("%d record%s", n, when(n != 1, "s")) }

func newAuditCheckpointCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "checkpoint",
		Short: "Print a signed checkpoint to keep somewhere else",
		Long: "Print a signed checkpoint. Kept where this machine cannot change it, it lets\n" +
			"'agentctl audit verify --checkpoint FILE' catch even someone who holds the signing key.",
		Args: cobra.NoArgs,
	}
	asJSON := jsonFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		dir, err := home.Locate()
		if err != nil {
			return err
		}
		// A running daemon is about to seal its newest records.
		wait := 6 * audit.SealDelay
		if _, err := runningDaemon(cmd.Context()); err != nil {
			wait = 0
		}
		checkpoint, err := audit.LatestCheckpoint(dir, wait)
		if err != nil {
			return err
		}
		if *asJSON {
			return printJSON(cmd.OutOrStdout(), checkpoint)
		}
		_, err = io.WriteString(cmd.OutOrStdout(), checkpoint.Note)
		return err
	}
	return cmd
}
