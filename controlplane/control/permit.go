package control

import (
	"context"
	"strings"

	"connectrpc.com/connect/v2"

	"github.com/agentgate-mcp/agentgate/controlplane/audit"
	pb "github.com/agentgate-mcp/agentgate/proto/agentgate/v1"
)

// localChanges are what agentctl does by itself, in the words of a confirmation.
var localChanges = map[string]string{
	pb.ChangeLogin:       "log in to",
	pb.ChangeLogout:      "log out of",
	pb.ChangeAddRoute:    "save the route",
	pb.ChangeRemoveRoute: "remove the route",
	pb.ChangeInstall:     "run agentctl install",
	pb.ChangeUninstall:   "uninstall AgentGate",
}

func describeChange(request *pb.PermitRequest) string {
	return strings.TrimSpace(localChanges[request.GetChange()] + " " + request.GetSubject())
}

// Permit records a change that agentctl is about to make, which the leash has let pass.
func (s *Service) Permit(ctx context.Context, request *pb.PermitRequest) (*pb.PermitResponse, error) {
	if localChanges[request.GetChange()] == "" {
		return nil, connect.Errorf(connect.CodeInvalidArgument, "the daemon does not know the change %q; run: agentctl daemon stop", request.GetChange())
	}
	by := actorOf(ctx)
	return &pb.PermitResponse{}, s.gate.Log.Append(audit.Synced, &pb.Record{
		Kind: pb.KindControl, Method: request.GetChange(), Decision: pb.DecisionAllow, Status: "permitted", Actor: by.Name, Via: by.Via,
		Reason: s.gate.Detector.Mask("The user asked to " + describeChange(request) + "."),
	})
}
