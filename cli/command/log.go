package command

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"connectrpc.com/connect/v2"
	"github.com/spf13/cobra"

	"github.com/agentgate-mcp/agentgate/controlplane/audit"
	pb "github.com/agentgate-mcp/agentgate/proto/agentgate/v1"
	"github.com/agentgate-mcp/agentgate/proto/agentgate/v1/agentgatev1connect"
)

const reconnectInterval = 200 * time.Millisecond

func newLogCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "log",
		Short: "Show the audit log's newest records, oldest first",
		Example: `  agentctl log -f
  agentctl log --decision deny --since 2h
  agentctl log --text id_rsa --all --json`,
		Args: cobra.NoArgs,
	}
	readFilter := recordFilterFlags(cmd)
	count := cmd.Flags().UintP("limit", "n", 50, "show this many records")
	all := cmd.Flags().Bool("all", false, "show every record that matches")
	follow := cmd.Flags().BoolP("follow", "f", false, "go on showing records as they are written")
	asJSON := jsonFlag(cmd)
	cmd.MarkFlagsMutuallyExclusive("limit", "all")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		filter, err := readFilter()
		if err != nil {
			return err
		}
		client, err := daemon(cmd.Context())
		if err != nil {
			return err
		}
		if *all {
			*count = math.MaxUint
		}
		view := &logView{cmd: cmd, asJSON: *asJSON, watch: &pb.WatchRecordsRequest{Filter: filter, Brief: !*asJSON}}
		older, err := view.showNewest(cmd.Context(), client, *count)
		switch {
		case err != nil:
			return err
		case *follow:
			return view.follow(cmd.Context(), client)
		case *asJSON:
		case view.shown == 0 && *count > 0:
			fmt.Fprintln(cmd.ErrOrStderr(), "No records match.")
		case older && !cmd.Flags().Changed("limit"):
			fmt.Fprintf(cmd.ErrOrStderr(), "These are the newest %d; -n or --all shows more.\n", view.shown)
		}
		return nil
	}
	return cmd
}

// logView prints records, and knows from where to go on.
type logView struct {
	cmd    *cobra.Command
	asJSON bool
	shown  int
	watch  *pb.WatchRecordsRequest
}

func (v *logView) print(records []*pb.Record) error {
	v.shown += len(records)
	out := bufio.NewWriter(v.cmd.OutOrStdout())
	if v.asJSON {
		return errors.Join(printJSON(out, records...), out.Flush())
	}
	for _, record := range records {
		fmt.Fprintln(out, recordLine(record))
	}
	return out.Flush()
}

// showNewest prints the newest count records, and says if there may be older ones. Pages
// come newest first, so it finds them all and then fetches each again to print it.
func (v *logView) showNewest(ctx context.Context, client agentgatev1connect.ControlServiceClient, count uint) (older bool, err error) {
	var requests []*pb.ListRecordsRequest
	var page *pb.ListRecordsResponse
	for page == nil || count > 0 && page.GetNextBeforeId() != 0 {
		request := &pb.ListRecordsRequest{
			Filter: v.watch.GetFilter(), Brief: v.watch.GetBrief(),
			BeforeId: page.GetNextBeforeId(), Limit: uint32(min(count, audit.MaxPageRecords)),
		}
		if count == 0 {
			request.BeforeId = 1 // only to learn where the log ends
		}
		if page, err = client.ListRecords(ctx, request); err != nil {
			return false, err
		}
		if len(requests) == 0 {
			v.watch.AfterId, v.watch.LogId = page.GetHeadId(), page.GetLogId()
			request.BeforeId = page.GetHeadId() + 1
		}
		requests = append(requests, request)
		count -= uint(len(page.GetRecords()))
	}
	older = page.GetNextBeforeId() != 0
	for i, request := range slices.Backward(requests) {
		if i < len(requests)-1 {
			if page, err = client.ListRecords(ctx, request); err != nil {
				return false, err
			}
		}
		slices.Reverse(page.GetRecords())
		if err := v.print(page.GetRecords()); err != nil {
			return false, err
		}
	}
	return older, nil
}

// follow waits out a daemon that is gone, but starts none: a person may have stopped it.
func (v *logView) follow(ctx context.Context, client agentgatev1connect.ControlServiceClient) error {
	for {
		err := v.stream(ctx, client)
		if ctx.Err() != nil {
			return nil
		}
		if _, remote := errors.AsType[*connect.Error](err); err != nil && !remote || isFinal(err) {
			return err
		}
		fmt.Fprintln(v.cmd.ErrOrStderr(), "Waiting for the daemon; no record will be missed.")
		for err = errNoDaemon; errors.Is(err, errNoDaemon); client, err = runningDaemon(ctx) {
			select {
			case <-time.After(reconnectInterval):
			case <-ctx.Done():
				return nil
			}
		}
		if err != nil {
			return err
		}
	}
}

// isFinal tells the daemon's own refusal, which has no local cause, from its going away.
func isFinal(err error) bool {
	refusal, ok := errors.AsType[*connect.Error](err)
	return ok && refusal.Unwrap() == nil && refusal.Code() != connect.CodeUnavailable && refusal.Code() != connect.CodeCanceled
}

func (v *logView) stream(ctx context.Context, client agentgatev1connect.ControlServiceClient) error {
	stream, err := client.WatchRecords(ctx, v.watch)
	if err != nil {
		return err
	}
	return receiveAll(stream, func(response *pb.WatchRecordsResponse) error {
		records := response.GetRecords()
		if id := response.GetLogId(); id != v.watch.GetLogId() {
			fmt.Fprintln(v.cmd.ErrOrStderr(), "The log was replaced; these records are from the new one.")
			v.watch.LogId, v.watch.AfterId = id, 0
		}
		if len(records) > 0 {
			v.watch.AfterId = records[len(records)-1].GetId()
		}
		return v.print(records)
	})
}
