package control

import (
	"context"
	"errors"
	"fmt"

	"connectrpc.com/connect/v2"

	"github.com/agentgate-mcp/agentgate/controlplane/approval"
	"github.com/agentgate-mcp/agentgate/controlplane/audit"
	"github.com/agentgate-mcp/agentgate/controlplane/pins"
	pb "github.com/agentgate-mcp/agentgate/proto/agentgate/v1"
)

// MaxReasonRunes is where the reason for a denial is cut.
const MaxReasonRunes = 1000

// ListApprovals returns the pending approvals.
func (s *Service) ListApprovals(context.Context, *pb.ListApprovalsRequest) (*pb.ListApprovalsResponse, error) {
	return &pb.ListApprovalsResponse{Approvals: s.gate.Approvals.List()}, nil
}

// AnswerApproval approves or denies one.
func (s *Service) AnswerApproval(ctx context.Context, request *pb.AnswerApprovalRequest) (*pb.AnswerApprovalResponse, error) {
	request.Reason = fmt.Sprintf("%.*s", MaxReasonRunes, s.gate.Detector.Mask(request.GetReason()))
	switch err := s.gate.Approvals.Answer(request, actorOf(ctx)); {
	case errors.Is(err, approval.ErrGone):
		return nil, connect.NewError(connect.CodeNotFound, err.Error())
	case errors.Is(err, approval.ErrScope):
		return nil, connect.NewError(connect.CodeInvalidArgument, err.Error())
	default:
		return &pb.AnswerApprovalResponse{}, err
	}
}

// ListSessions returns the sessions with their labels and grants.
func (s *Service) ListSessions(context.Context, *pb.ListSessionsRequest) (*pb.ListSessionsResponse, error) {
	return &pb.ListSessionsResponse{Sessions: s.gate.Sessions.List()}, nil
}

// ResetSession clears a session's labels and grants.
func (s *Service) ResetSession(ctx context.Context, request *pb.ResetSessionRequest) (*pb.ResetSessionResponse, error) {
	session := s.gate.Sessions.Find(request.GetId())
	if session == nil {
		return nil, connect.Errorf(connect.CodeNotFound, "there is no session %q", request.GetId())
	}
	if err := s.recordSession(ctx, session.ID, "reset", "The session's labels and grants were cleared."); err != nil {
		return nil, err
	}
	session.Reset()
	return &pb.ResetSessionResponse{}, nil
}

// RevokeGrant ends a grant of scope session.
func (s *Service) RevokeGrant(ctx context.Context, request *pb.RevokeGrantRequest) (*pb.RevokeGrantResponse, error) {
	grant, session := s.gate.Sessions.Revoke(request.GetId())
	if grant == nil {
		return nil, connect.Errorf(connect.CodeNotFound, "there is no grant %q", request.GetId())
	}
	return &pb.RevokeGrantResponse{}, s.recordSession(ctx, session, "revoked", "A grant was revoked: "+grant.Description+".")
}

func (s *Service) recordSession(ctx context.Context, session, status, reason string) error {
	by := actorOf(ctx)
	return s.gate.Log.Append(audit.Synced, &pb.Record{Kind: pb.KindSession, Session: session, Status: status, Reason: reason, Actor: by.Name, Via: by.Via})
}

// ListServers returns every server with its tools and their pins.
func (s *Service) ListServers(context.Context, *pb.ListServersRequest) (*pb.ListServersResponse, error) {
	servers, _ := s.gate.Pins.Servers() // a file that cannot be read is an alert in the status
	response := &pb.ListServersResponse{}
	for _, server := range servers {
		response.Servers = append(response.Servers, server.Describe())
	}
	return response, nil
}

// ReviewTools trusts or rejects definitions.
func (s *Service) ReviewTools(ctx context.Context, request *pb.ReviewToolsRequest) (*pb.ReviewToolsResponse, error) {
	servers, _ := s.gate.Pins.Servers()
	for _, server := range servers {
		if server.ID != request.GetServerId() {
			continue
		}
		err := server.Review(request.GetDigests(), request.GetTrust(), actorOf(ctx))
		if errors.Is(err, pins.ErrStale) {
			return nil, connect.NewError(connect.CodeAborted, err.Error())
		}
		return &pb.ReviewToolsResponse{}, err
	}
	return nil, connect.Errorf(connect.CodeNotFound, "there is no server %q", request.GetServerId())
}
