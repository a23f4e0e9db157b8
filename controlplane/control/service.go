// Package control serves ControlService, to agentctl and to the Control Center alike.
package control

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"os"
	"slices"
	"strings"
	"time"

	"connectrpc.com/connect/v2"
	"connectrpc.com/connect/v2/connecthttp"

	"github.com/agentgate-mcp/agentgate/controlplane/gate"
	"github.com/agentgate-mcp/agentgate/controlplane/pins"
	"github.com/agentgate-mcp/agentgate/controlplane/supervisor"
	"github.com/agentgate-mcp/agentgate/internal/cores"
	"github.com/agentgate-mcp/agentgate/internal/version"
	pb "github.com/agentgate-mcp/agentgate/proto/agentgate/v1"
	api "github.com/agentgate-mcp/agentgate/proto/agentgate/v1/agentgatev1connect"
)

// MaxRequestBytes is the largest request that is read.
const MaxRequestBytes = 16 << 20

// A burst of changes wakes a watcher at most this often.
const watchInterval = 25 * time.Millisecond

// Dashboard is what the service needs of the Control Center, which in turn serves it.
type Dashboard interface {
	URL() string
	SignInLink() string
}

// Service implements ControlService.
type Service struct {
	auditAPI
	policyAPI
	// Dashboard and Proxy must be set before the first request.
	Dashboard Dashboard
	Proxy     *supervisor.Supervisor

	gate     *gate.Gate
	started  time.Time
	shutdown func()
}

// New returns the service over a gate's state. shutdown asks the daemon to stop.
func New(g *gate.Gate, shutdown func()) *Service {
	return &Service{auditAPI: auditAPI{g.Log}, policyAPI: policyAPI{&g.Parts}, gate: g, started: time.Now(), shutdown: shutdown}
}

// Handler serves the service. Whoever mounts it has authenticated the caller:
// by the socket's peer, given with WithPeer, or by a token.
func (s *Service) Handler() http.Handler {
	server, handler := connect.NewServer(explainErrors, leash{s.gate}.intercept), http.NewServeMux()
	api.RegisterControlServiceHandler(server, s)
	connecthttp.Mount(handler, server, connecthttp.WithReadMaxBytes(MaxRequestBytes), connecthttp.WithCompressors())
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		defer cores.Spread()() // no search or replay may hold up a call
		handler.ServeHTTP(w, r)
	})
}

// explainErrors sends the words of a plain error, which Connect would hide. The caller is the daemon's own user.
func explainErrors(next connect.ServerFunc) connect.ServerFunc {
	return func(ctx context.Context, spec connect.Spec, stream connect.ServerStream) error {
		err := next(ctx, spec, stream)
		if _, coded := errors.AsType[*connect.Error](err); err == nil || coded || errors.Is(err, ctx.Err()) {
			return err
		}
		return connect.NewError(connect.CodeUnknown, err.Error())
	}
}

// GetStatus describes the daemon.
func (s *Service) GetStatus(context.Context, *pb.GetStatusRequest) (*pb.GetStatusResponse, error) {
	g := s.gate
	position := g.Switch.Position()
	status := &pb.GetStatusResponse{
		Version: version.String(), Pid: int32(os.Getpid()), Started: pb.FormatTime(s.started), Home: string(g.Home),
		Mode: position.Mode, UiUrl: s.Dashboard.URL(), Log: g.Log.State(), Connections: g.Connections(),
		PendingApprovals: uint32(g.Approvals.Pending()),
	}
	if !position.Until.IsZero() {
		status.ModeUntil = pb.FormatTime(position.Until)
	}
	g.Policies.Open("") // listed even before a shim has used it
	for _, file := range g.Policies.Active() {
		view := &pb.PolicyFile{Path: g.Detector.Mask(file.Path), Digest: file.State().Digest, Error: file.State().Error}
		for _, connection := range status.Connections {
			if connection.GetPolicyFile() == view.GetPath() && !slices.Contains(view.Servers, connection.GetServer()) {
				view.Servers = append(view.Servers, connection.GetServer())
			}
		}
		status.Policies = append(status.Policies, view)
	}
	proxy, proxyAlerts := s.Proxy.Status()
	status.Proxy = proxy
	status.Alerts = slices.Concat(logAlerts(status.Log), policyAlerts(status.Policies), toolAlerts(g.Pins), proxyAlerts)
	return status, nil
}

func logAlerts(log *pb.LogState) []*pb.Alert {
	return slices.DeleteFunc([]*pb.Alert{
		{Id: "log-failure", Kind: "log", Message: log.GetFailure()},
		{Id: "log-damage", Kind: "log", Message: log.GetDamage(), Fix: "agentctl audit acknowledge"},
		{Id: "log-size", Kind: "log", Message: log.GetWarning(), Fix: "agentctl audit prune --before 90d"},
	}, func(alert *pb.Alert) bool { return alert.GetMessage() == "" })
}

func policyAlerts(files []*pb.PolicyFile) []*pb.Alert {
	var alerts []*pb.Alert
	for _, file := range files {
		if file.GetError() == "" {
			continue
		}
		effect := "The last good version stays in force"
		if file.GetDigest() == "" {
			effect = "Calls are refused"
		}
		alerts = append(alerts, &pb.Alert{
			Id: "policy-" + file.GetPath(), Kind: "policy", Fix: "agentctl validate",
			Message: fmt.Sprintf("%s, because the policy cannot be loaded: %s", effect, file.GetError()),
		})
	}
	return alerts
}

func toolAlerts(store *pins.Store) []*pb.Alert {
	const namesShown = 5
	var alerts []*pb.Alert
	servers, err := store.Servers()
	if err != nil {
		alerts = append(alerts, &pb.Alert{Id: "pins", Kind: "tools", Message: err.Error()})
	}
	for _, server := range servers {
		awaiting := server.Awaiting()
		for _, state := range slices.Sorted(maps.Keys(awaiting)) {
			names := slices.Sorted(slices.Values(awaiting[state]))
			if more := len(names) - namesShown; more > 0 {
				names = append(names[:namesShown], fmt.Sprintf("and %d more", more))
			}
			alerts = append(alerts, &pb.Alert{
				Id: "tools-" + server.ID + "-" + state, Kind: "tools", Fix: "agentctl tools diff " + server.ID,
				Message: fmt.Sprintf("%s has %s tools to review: %s", server.Name(), state, strings.Join(names, ", ")),
			})
		}
	}
	return alerts
}

// WatchState says when to look again.
func (s *Service) WatchState(ctx context.Context, request *pb.WatchStateRequest, stream api.ControlServiceWatchStateServerStream) error {
	if request.GetShowsApprovals() {
		defer s.gate.Approvals.Watch()()
	}
	for {
		changed := s.gate.StateChanged.Next()
		if err := stream.Send(&pb.WatchStateResponse{}); err != nil {
			return err
		}
		pause := time.After(watchInterval)
		select {
		case <-changed:
			<-pause
		case <-ctx.Done():
			return connect.NewError(connect.CodeUnavailable, "the daemon is stopping")
		}
	}
}

// SetMode moves the switch.
func (s *Service) SetMode(ctx context.Context, request *pb.SetModeRequest) (*pb.SetModeResponse, error) {
	mode := request.GetMode()
	if !slices.Contains([]string{pb.ModeEnforce, pb.ModeObserve, pb.ModeLockdown}, mode) || request.GetSeconds() > 0 && mode != pb.ModeObserve {
		return nil, connect.NewError(connect.CodeInvalidArgument, "the mode is enforce, observe or lockdown, and only observe can be timed")
	}
	return &pb.SetModeResponse{}, s.gate.Switch.Set(mode, time.Duration(request.GetSeconds())*time.Second, actorOf(ctx))
}

// CreateSignInLink makes a link that signs one browser in.
func (s *Service) CreateSignInLink(context.Context, *pb.CreateSignInLinkRequest) (*pb.CreateSignInLinkResponse, error) {
	return &pb.CreateSignInLinkResponse{Url: s.Dashboard.SignInLink()}, nil
}

// Shutdown stops the daemon, once it has answered.
func (s *Service) Shutdown(context.Context, *pb.ShutdownRequest) (*pb.ShutdownResponse, error) {
	s.shutdown()
	return &pb.ShutdownResponse{}, nil
}
