package command

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/agentgate-mcp/agentgate/controlplane/audit"
	"github.com/agentgate-mcp/agentgate/internal/termtext"
	pb "github.com/agentgate-mcp/agentgate/proto/agentgate/v1"
	"github.com/agentgate-mcp/agentgate/proto/agentgate/v1/agentgatev1connect"
)

func newAuditCommand() *cobra.Command {
	return group("audit", "Verify, read, export and prune the audit log",
		newAuditVerifyCommand(), newAuditShowCommand(), newAuditExportCommand(),
		newAuditCheckpointCommand(), newAuditPruneCommand(), newAuditAcknowledgeCommand())
}

func newAuditShowCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "show ID",
		Short: "Show one record in full; a refusal quotes its id as the event id",
		Args:  cobra.ExactArgs(1),
	}
	asJSON := jsonFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		id, err := strconv.ParseUint(strings.TrimPrefix(args[0], "#"), 10, 64)
		if err != nil {
			return usagef("%q is not a record's id; the first column of `agentctl log` is", args[0])
		}
		client, err := daemon(cmd.Context())
		if err != nil {
			return err
		}
		shown, err := client.GetRecord(cmd.Context(), &pb.GetRecordRequest{Id: id})
		if err != nil {
			return err
		}
		if *asJSON {
			return printJSON(cmd.OutOrStdout(), struct {
				*pb.Record `json:",inline"`
				Related    []*pb.Record `json:"related"`
				Sealed     bool         `json:"sealed"`
			}{shown.GetRecord(), shown.GetRelated(), shown.GetSealed()})
		}
		return printRecord(cmd.OutOrStdout(), shown)
	}
	return cmd
}

func newAuditExportCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "export",
		Short: "Write records as JSON Lines that verify on their own, or as CSV",
		Example: `  agentctl audit export -o audit.jsonl && agentctl audit verify audit.jsonl
  agentctl audit export --format csv --decision deny --since 30d`,
		Args: cobra.NoArgs,
	}
	readFilter := recordFilterFlags(cmd)
	format := cmd.Flags().String("format", audit.FormatJSONLines, "jsonl or csv; csv for an --output that ends in .csv")
	path := cmd.Flags().StringP("output", "o", "", "write to this new `FILE`, not to standard output")
	cmd.Flags().Bool("json", false, "the same as --format jsonl")
	cmd.MarkFlagsMutuallyExclusive("json", "format")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		filter, err := readFilter()
		if err != nil {
			return err
		}
		if !cmd.Flags().Changed("format") && !cmd.Flags().Changed("json") && strings.EqualFold(filepath.Ext(*path), ".csv") {
			*format = audit.FormatCSV
		}
		if *format != audit.FormatJSONLines && *format != audit.FormatCSV {
			return usagef("%q is not a format; use jsonl or csv", *format)
		}
		request := &pb.ExportRecordsRequest{Filter: filter, Format: *format}
		if *path == "" || *path == "-" {
			return exportRecords(cmd, request, cmd.OutOrStdout())
		}
		file, err := os.OpenFile(*path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
		if errors.Is(err, os.ErrExist) {
			return fmt.Errorf("%s exists, and an export overwrites nothing\nRemove it or choose another name", *path)
		} else if err != nil {
			return err
		}
		if err := cmp.Or(exportRecords(cmd, request, file), file.Sync(), file.Close()); err != nil {
			_ = os.Remove(*path)
			return err
		}
		return nil
	}
	return cmd
}

func exportRecords(cmd *cobra.Command, request *pb.ExportRecordsRequest, w io.Writer) error {
	client, err := daemon(cmd.Context())
	if err != nil {
		return err
	}
	stream, err := client.ExportRecords(cmd.Context(), request)
	if err != nil {
		return err
	}
	progress := newProgressLine(cmd.ErrOrStderr(), "Exporting")
	defer progress.erase()
	onTerminal, lines := writesToTerminal(w), 0
	return receiveAll(stream, func(response *pb.ExportRecordsResponse) error {
		chunk := response.GetChunk()
		if onTerminal { // a file gets the exact bytes that were hashed
			chunk = []byte(termtext.Block(string(chunk)))
		} else {
			lines += bytes.Count(chunk, []byte("\n"))
			progress.update(uint64(lines), 0)
		}
		_, err := w.Write(chunk)
		return err
	})
}

func newAuditPruneCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "prune --before TIME",
		Short:   "Delete old records, leaving a log that still verifies",
		Example: "  agentctl audit prune --before 90d",
		Args:    cobra.NoArgs,
	}
	request := new(pb.PruneLogRequest)
	cmd.Flags().Var((*moment)(&request.Before), "before", "delete the records from before this time: "+momentForms)
	_ = cmd.MarkFlagRequired("before")
	asJSON := jsonFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		client, err := daemon(cmd.Context())
		if err != nil {
			return err
		}
		removed, err := pruneLog(cmd.Context(), client, request, cmd.ErrOrStderr())
		if err != nil {
			return err
		}
		if *asJSON {
			return printJSON(cmd.OutOrStdout(), map[string]uint64{"removed": removed})
		}
		_, err = fmt.Fprintf(cmd.OutOrStdout(), "Pruned %s.\n", countRecords(removed))
		return err
	}
	return cmd
}

func pruneLog(ctx context.Context, client agentgatev1connect.ControlServiceClient, request *pb.PruneLogRequest, stderr io.Writer) (removed uint64, err error) {
	stream, err := client.PruneLog(ctx, request)
	if err != nil {
		return 0, err
	}
	progress := newProgressLine(stderr, "Pruning")
	defer progress.erase()
	err = receiveAll(stream, func(response *pb.PruneLogResponse) error {
		removed = response.GetRemoved()
		progress.update(removed, response.GetTotal())
		return nil
	})
	if ctx.Err() != nil {
		return removed, errors.New("interrupted; the log still verifies, and the same command finishes the job")
	}
	return removed, err
}

func newAuditAcknowledgeCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "acknowledge",
		Short: "Record that you have seen the damage to a log, and end the alert",
		Long: "Record that you have seen the damage to a log, and end the alert.\n" +
			"The damaged log stays in a folder of its own; if it is still in use, it is moved there first.",
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			client, err := daemon(cmd.Context())
			if err != nil {
				return err
			}
			response, err := client.AcknowledgeDamage(cmd.Context(), &pb.AcknowledgeDamageRequest{})
			if err != nil {
				return err
			}
			message := "The log is intact; there is nothing to acknowledge."
			if response.GetDamage() != "" {
				message = "Acknowledged. " + response.GetDamage()
			}
			_, err = fmt.Fprintln(cmd.OutOrStdout(), termtext.Line(message))
			return err
		},
	}
}
