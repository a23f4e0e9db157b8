package control

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"connectrpc.com/connect/v2"

	"github.com/agentgate-mcp/agentgate/controlplane/audit"
	pb "github.com/agentgate-mcp/agentgate/proto/agentgate/v1"
	api "github.com/agentgate-mcp/agentgate/proto/agentgate/v1/agentgatev1connect"
)

const progressInterval = 100 * time.Millisecond

// auditAPI is the part of ControlService that serves the audit log.
type auditAPI struct{ log *audit.Log }

func auditError(err error) error {
	for cause, code := range map[error]connect.Code{
		audit.ErrInvalid:        connect.CodeInvalidArgument,
		audit.ErrNotFound:       connect.CodeNotFound,
		audit.ErrUnacknowledged: connect.CodeFailedPrecondition,
		audit.ErrReplaced:       connect.CodeUnavailable,
		audit.ErrClosed:         connect.CodeUnavailable,
	} {
		if errors.Is(err, cause) {
			return connect.NewError(code, err.Error())
		}
	}
	return err
}

// paced passes on a few reports a second. A send that fails also ends the request's context.
func paced(send func(done, total uint64) error) audit.Progress {
	var last time.Time
	return func(done, total uint64) {
		if time.Since(last) >= progressInterval {
			_ = send(done, total)
			last = time.Now()
		}
	}
}

func (a auditAPI) ListRecords(ctx context.Context, request *pb.ListRecordsRequest) (*pb.ListRecordsResponse, error) {
	response, err := a.log.List(ctx, request)
	return response, auditError(err)
}

func (a auditAPI) WatchRecords(ctx context.Context, request *pb.WatchRecordsRequest, stream api.ControlServiceWatchRecordsServerStream) error {
	return auditError(a.log.Watch(ctx, request, stream.Send))
}

func (a auditAPI) GetRecord(ctx context.Context, request *pb.GetRecordRequest) (*pb.GetRecordResponse, error) {
	response, err := a.log.Get(ctx, request.GetId())
	return response, auditError(err)
}

func (a auditAPI) GetSummary(ctx context.Context, request *pb.GetSummaryRequest) (*pb.GetSummaryResponse, error) {
	response, err := a.log.Summary(ctx, time.Duration(request.GetPeriodSeconds())*time.Second)
	return response, auditError(err)
}

func (a auditAPI) ExportRecords(ctx context.Context, request *pb.ExportRecordsRequest, stream api.ControlServiceExportRecordsServerStream) error {
	// Finding the first record can take longer than a client waits for headers.
	if err := stream.Send(&pb.ExportRecordsResponse{}); err != nil {
		return err
	}
	return auditError(a.log.Export(ctx, request, exportStream{stream}))
}

type exportStream struct {
	api.ControlServiceExportRecordsServerStream
}

func (s exportStream) Write(chunk []byte) (int, error) {
	return len(chunk), s.Send(&pb.ExportRecordsResponse{Chunk: chunk})
}

func (a auditAPI) VerifyLog(ctx context.Context, _ *pb.VerifyLogRequest, stream api.ControlServiceVerifyLogServerStream) error {
	report, err := a.log.Verify(ctx, paced(func(done, total uint64) error {
		return stream.Send(&pb.VerifyLogResponse{Checked: done, Total: total})
	}))
	if err != nil {
		return auditError(err)
	}
	return stream.Send(&pb.VerifyLogResponse{
		Checked: report.Records, Total: report.Records, Done: true,
		Problem: cmp.Or(report.Problem, report.Damage), FirstBadId: report.FirstBadID,
	})
}

func (a auditAPI) PruneLog(ctx context.Context, request *pb.PruneLogRequest, stream api.ControlServicePruneLogServerStream) error {
	before, err := time.Parse(time.RFC3339, request.GetBefore())
	if err != nil {
		return auditError(fmt.Errorf("%w: before must be an RFC 3339 time", audit.ErrInvalid))
	}
	// Checking what is to go can take longer than a client waits for headers.
	if err := stream.Send(&pb.PruneLogResponse{}); err != nil {
		return err
	}
	removed, err := a.log.Prune(ctx, before, actorOf(ctx), paced(func(done, total uint64) error {
		return stream.Send(&pb.PruneLogResponse{Removed: done, Total: total})
	}))
	if err != nil {
		return auditError(fmt.Errorf("pruning stopped after %d records: %w", removed, err))
	}
	return stream.Send(&pb.PruneLogResponse{Removed: removed, Total: removed, Done: true})
}

func (a auditAPI) AcknowledgeDamage(ctx context.Context, _ *pb.AcknowledgeDamageRequest) (*pb.AcknowledgeDamageResponse, error) {
	damage, err := a.log.Acknowledge(ctx, actorOf(ctx))
	if err != nil {
		return nil, auditError(err)
	}
	return &pb.AcknowledgeDamageResponse{Damage: damage}, nil
}
