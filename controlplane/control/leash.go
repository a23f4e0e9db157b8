package control

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"os/user"
	"path"
	"sync"

	"connectrpc.com/connect/v2"

	"github.com/agentgate-mcp/agentgate/controlplane/audit"
	"github.com/agentgate-mcp/agentgate/controlplane/gate"
	"github.com/agentgate-mcp/agentgate/internal/confirm"
	"github.com/agentgate-mcp/agentgate/internal/process"
	"github.com/agentgate-mcp/agentgate/internal/socket"
	pb "github.com/agentgate-mcp/agentgate/proto/agentgate/v1"
	api "github.com/agentgate-mcp/agentgate/proto/agentgate/v1/agentgatev1connect"
)

type peerKey struct{}

// WithPeer marks a connection as coming through the control socket.
func WithPeer(ctx context.Context, peer socket.Peer) context.Context {
	return context.WithValue(ctx, peerKey{}, peer)
}

var userName = sync.OnceValue(func() string {
	if current, err := user.Current(); err == nil {
		return current.Username
	}
	return fmt.Sprintf("user %d", os.Getuid())
})

// actorOf says who makes a request, and through what. Only the daemon's own user can.
func actorOf(ctx context.Context) audit.Actor {
	if _, ok := ctx.Value(peerKey{}).(socket.Peer); ok {
		return audit.Actor{Name: userName(), Via: "agentctl"}
	}
	return audit.Actor{Name: userName(), Via: "control-center"}
}

// leash keeps an agent from loosening its own limits through the control socket.
type leash struct{ gate *gate.Gate }

// intercept checks a request as it is received, which every method does before it acts.
func (l leash) intercept(next connect.ServerFunc) connect.ServerFunc {
	return func(ctx context.Context, spec connect.Spec, stream connect.ServerStream) error {
		return next(ctx, spec, checkedStream{stream, func(request any) error { return l.check(ctx, spec.Procedure, request) }})
	}
}

type checkedStream struct {
	connect.ServerStream
	check func(request any) error
}

func (s checkedStream) Receive(request any) error {
	if err := s.ServerStream.Receive(request); err != nil {
		return err
	}
	return s.check(request)
}

// loosening says in what way a request loosens, or "" if it does not.
func (l leash) loosening(procedure string, message any) string {
	switch request := message.(type) {
	case *pb.AnswerApprovalRequest:
		if request.GetApprove() {
			return "approve call " + request.GetId()
		}
	case *pb.ReviewToolsRequest:
		if request.GetTrust() {
			return "trust tool definitions"
		}
	case *pb.PermitRequest:
		return describeChange(request)
	case *pb.SetModeRequest:
		if request.GetMode() == pb.ModeObserve {
			return "disable enforcement"
		}
		if request.GetMode() != pb.ModeLockdown && l.gate.Switch.Position().Mode == pb.ModeLockdown {
			return "end the lockdown"
		}
	}
	return alwaysLoosening[procedure]
}

var alwaysLoosening = map[string]string{
	api.ControlServiceCreateSignInLinkProcedure:  "sign in to the Control Center",
	api.ControlServiceResetSessionProcedure:      "clear a session's labels",
	api.ControlServiceSavePolicyProcedure:        "change a policy",
	api.ControlServiceRollbackPolicyProcedure:    "change a policy",
	api.ControlServicePruneLogProcedure:          "remove audit records",
	api.ControlServiceAcknowledgeDamageProcedure: "acknowledge damage to the audit log",
}

func (l leash) check(ctx context.Context, procedure string, message any) error {
	peer, overSocket := ctx.Value(peerKey{}).(socket.Peer)
	if !overSocket {
		return nil
	}
	// A process that hands its connection to a child and exits leaves no ancestry to judge.
	caller, err := process.Lookup(peer.PID)
	if err != nil {
		return l.refuse(procedure, fmt.Errorf("the calling process cannot be identified: %w", err))
	}
	if process.UnderKeeper(peer.PID) {
		return l.refuse(procedure, fmt.Errorf("refused: %s was started by a wrapped server, which may not control AgentGate", peer))
	}
	action := l.loosening(procedure, message)
	if action == "" {
		return nil
	}
	client, beneath := l.gate.Sessions.ClientAbove(peer.PID)
	call, _ := connect.CallInfoForServerContext(ctx)
	if !beneath || caller.HasTerminal && call.RequestHeader().Get(confirm.Given) != "" {
		return nil
	}
	cause := fmt.Errorf("refused: this runs beneath %q (process %d), a client that AgentGate guards, so it takes a confirmation typed at a terminal to %s\nRun it in a terminal of your own",
		client.Name, client.PID, action)
	if !caller.HasTerminal {
		return l.refuse(procedure, cause)
	}
	call.ResponseHeader().Set(confirm.Needed, fmt.Sprintf("This runs beneath %+q, a client that AgentGate guards, and asks to %+q.", client.Name, action))
	return connect.NewError(connect.CodePermissionDenied, cause.Error())
}

func (l leash) refuse(procedure string, cause error) error {
	record := &pb.Record{Kind: pb.KindControl, Method: path.Base(procedure), Decision: pb.DecisionDeny, Rule: "self-protection", Status: "refused"}
	record.Reason = l.gate.Detector.Mask(cause.Error())
	if err := l.gate.Log.Append(audit.Committed, record); err != nil {
		slog.Error("cannot record a refused control request", "cause", err)
	}
	return connect.NewError(connect.CodePermissionDenied, cause.Error())
}
