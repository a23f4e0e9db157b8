// Package daemon puts the control plane together and runs it.
package daemon

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"net"
	"net/http"
	"os"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	"google.golang.org/grpc"

	"github.com/agentgate-mcp/agentgate/controlplane/approval"
	"github.com/agentgate-mcp/agentgate/controlplane/audit"
	"github.com/agentgate-mcp/agentgate/controlplane/change"
	"github.com/agentgate-mcp/agentgate/controlplane/control"
	"github.com/agentgate-mcp/agentgate/controlplane/dashboard"
	"github.com/agentgate-mcp/agentgate/controlplane/gate"
	"github.com/agentgate-mcp/agentgate/controlplane/mode"
	"github.com/agentgate-mcp/agentgate/controlplane/pins"
	"github.com/agentgate-mcp/agentgate/controlplane/policystore"
	"github.com/agentgate-mcp/agentgate/controlplane/secretrules"
	"github.com/agentgate-mcp/agentgate/controlplane/session"
	"github.com/agentgate-mcp/agentgate/controlplane/settings"
	"github.com/agentgate-mcp/agentgate/controlplane/supervisor"
	"github.com/agentgate-mcp/agentgate/internal/home"
	"github.com/agentgate-mcp/agentgate/internal/routes"
	"github.com/agentgate-mcp/agentgate/internal/secrets"
	"github.com/agentgate-mcp/agentgate/internal/socket"
	"github.com/agentgate-mcp/agentgate/internal/version"
	pb "github.com/agentgate-mcp/agentgate/proto/agentgate/v1"
)

const (
	// A fixed window turns off gRPC's bandwidth probes, which cost a local socket more than they gain.
	windowBytes = 4 << 20
	// How long requests that are under way get to finish at shutdown.
	drainTime = time.Second
)

// Run serves a home until ctx ends or a person asks the daemon to stop. It calls
// ready once it is listening.
func Run(ctx context.Context, dir home.Dir, ready func()) (err error) {
	lock, err := claim(ctx, dir)
	if err != nil {
		return err
	}
	defer lock.Close()

	parts := gate.Parts{Home: dir, StateChanged: new(change.Signal), RulesChanged: new(change.Signal)}
	if parts.Settings, err = settings.Load(dir); err != nil {
		return err
	}
	if parts.Detector, err = secrets.New(secretrules.BuiltIn(), nil); err != nil {
		return err
	}
	parts.Log, err = audit.Open(dir, audit.Options{
		Retention: parts.Settings.Retention, MaxArguments: parts.Settings.MaxArguments, Changed: parts.StateChanged.Fire,
	})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, parts.Log.Close()) }()

	rulesChanged := func() {
		parts.RulesChanged.Fire()
		parts.StateChanged.Fire()
	}
	if parts.Switch, err = mode.Open(dir, parts.Log, rulesChanged); err != nil {
		return err
	}
	defer parts.Switch.Close()
	if parts.Sessions, err = session.Open(dir, parts.StateChanged.Fire); err != nil {
		return err
	}
	parts.Pins = pins.NewStore(dir, parts.Log, rulesChanged)
	parts.Approvals = approval.NewDesk(parts.Log, parts.StateChanged.Fire)
	parts.Policies, err = policystore.New(policystore.Options{
		Home: dir, Log: parts.Log, Keep: parts.Settings.PolicyHistory, Detector: parts.Detector, Changed: rulesChanged,
	})
	if err != nil {
		return err
	}
	g, err := gate.New(parts)
	if err != nil {
		return err
	}
	return serve(ctx, g, ready)
}

func serve(ctx context.Context, g *gate.Gate, ready func()) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	group, ctx := errgroup.WithContext(ctx)

	service := control.New(g, stop)
	board, err := dashboard.New(dashboard.Options{Listen: g.Settings.UIListen, FixedToken: g.Settings.UIToken, API: service.Handler()})
	if err != nil {
		return err
	}
	defer board.Close()
	service.Dashboard = board
	service.Proxy = &supervisor.Supervisor{
		Home: g.Home, Settings: routes.Address{Listen: g.Settings.ProxyListen, Path: g.Settings.ProxyPath},
		Environment: g.Settings.ProxyEnvironment, Mask: g.Detector.Mask, Changed: g.StateChanged.Fire,
	}

	gateListener, err := socket.Listen(g.Home.GateSocket())
	if err != nil {
		return fmt.Errorf("cannot listen: %w", err)
	}
	defer gateListener.Close()
	controlListener, err := socket.Listen(g.Home.ControlSocket())
	if err != nil {
		return fmt.Errorf("cannot listen: %w", err)
	}

	gateServer := grpc.NewServer(grpc.MaxRecvMsgSize(math.MaxInt32), grpc.WaitForHandlers(true),
		grpc.StaticStreamWindowSize(windowBytes), grpc.StaticConnWindowSize(windowBytes))
	pb.RegisterGateServiceServer(gateServer, g)
	controlServer := &http.Server{
		Handler:           service.Handler(),
		ReadHeaderTimeout: 10 * time.Second,
		BaseContext:       func(net.Listener) context.Context { return ctx },
		ConnContext: func(ctx context.Context, conn net.Conn) context.Context {
			return control.WithPeer(ctx, conn.RemoteAddr().(socket.Peer))
		},
	}

	group.Go(func() error { return except(gateServer.Serve(gateListener), grpc.ErrServerStopped) })
	group.Go(func() error { return except(controlServer.Serve(controlListener), http.ErrServerClosed) })
	group.Go(board.Serve)
	group.Go(func() error { g.Policies.Watch(ctx); return nil })
	group.Go(func() error { return watchHome(ctx, g.Home) })
	var proxy sync.WaitGroup
	proxy.Go(func() { service.Proxy.Run(ctx) })
	slog.Info("started", "version", version.String(), "pid", os.Getpid(), "control_center", board.URL())
	ready()

	<-ctx.Done()
	g.Sessions.Close()
	proxy.Wait() // a proxy that saw the gate close would start another daemon
	gateServer.Stop()
	_ = board.Close()
	drain, cancel := context.WithTimeout(context.WithoutCancel(ctx), drainTime)
	defer cancel()
	if controlServer.Shutdown(drain) != nil {
		_ = controlServer.Close()
	}
	slog.Info("stopped")
	return group.Wait()
}

func except(err, expected error) error {
	if errors.Is(err, expected) {
		return nil
	}
	return err
}
