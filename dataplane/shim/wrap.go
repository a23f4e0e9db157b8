package shim

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"sync"
	"syscall"

	"google.golang.org/protobuf/proto"

	"github.com/agentgate-mcp/agentgate/dataplane/eventlog"
	"github.com/agentgate-mcp/agentgate/dataplane/framing"
	"github.com/agentgate-mcp/agentgate/dataplane/gateclient"
	"github.com/agentgate-mcp/agentgate/dataplane/keeper"
	"github.com/agentgate-mcp/agentgate/dataplane/relay"
	"github.com/agentgate-mcp/agentgate/dataplane/sandbox"
	"github.com/agentgate-mcp/agentgate/dataplane/stdio"
	"github.com/agentgate-mcp/agentgate/internal/home"
	"github.com/agentgate-mcp/agentgate/internal/injection"
	pb "github.com/agentgate-mcp/agentgate/proto/agentgate/v1"
)

// A server is a stdio server to wrap.
type server struct {
	command []string
	// env and dir are this process's if they are empty.
	env []string
	dir string
	// controlFiles name the server, so no call may change them.
	controlFiles []string
}

// wrap runs a stdio server behind the relay, and returns its exit code.
func (o *options) wrap(s server) (int, error) {
	dir, err := home.Locate()
	if err != nil {
		return 0, err
	}
	log, err := eventlog.Open(o.log, os.Stderr)
	if err != nil {
		return 0, err
	}
	defer log.Close()
	self, err := os.Executable()
	if err != nil {
		return 0, fmt.Errorf("cannot find this program's own file: %w", err)
	}
	kept, err := keeper.Spawn(self)
	if err != nil {
		return 0, err
	}
	defer kept.Stop()

	watch := sandboxWatch{flags: o.sandbox, log: log}
	conn := relay.Open(relay.Options{
		Daemon: gateclient.NewDaemon(dir), Hello: o.stdioHello(s), Log: log,
		Adjust: func(settings *pb.Settings) {
			o.inspection.override(settings)
			watch.compare(settings)
		},
	})
	defer conn.Close()
	ctx, stop := onSignal()
	defer stop()
	settings, err := o.awaitSettings(ctx, conn, dir, log)
	if err != nil {
		return 0, err
	}
	containment, err := kept.Start(keeper.Spec{
		Command: s.command, Env: s.env, Dir: s.dir, Home: dir,
		ProjectRoot: cmp.Or(settings.GetProjectRoot(), o.projectRoot), Sandbox: watch.start(settings),
		ControlFiles: slices.DeleteFunc(append([]string{self, o.policy, o.enabledFile}, s.controlFiles...), func(path string) bool { return path == "" }),
		Refused: func(host string) {
			// The connection is refused whether or not that can be recorded.
			_ = conn.Report(&pb.Report{Kind: pb.KindSandbox, Reason: "refused a connection to " + valid(host)})
		},
	})
	if err != nil {
		return 0, err
	}
	if containment != nil {
		conn.Contained(containment)
	}
	go injection.Prepare() // while the server starts
	return stdio.Serve(ctx, stdio.Options{
		Connection: conn, Server: kept, Log: log,
		ClientFraming: framing.Format(o.clientFraming), ServerFraming: framing.Format(o.serverFraming),
	}), nil
}

// onSignal ends the context when this process is told to stop.
func onSignal() (context.Context, context.CancelFunc) {
	// A write to a client that has gone must fail, not kill. Ignoring the signal
	// would do that too, but children inherit what is ignored.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	return signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
}

func (o *options) stdioHello(s server) *pb.Hello {
	hello := o.hello(pb.TransportStdio)
	hello.WorkingFolder = cmp.Or(valid(s.dir), hello.WorkingFolder)
	for _, argument := range s.command {
		hello.Command = append(hello.Command, valid(argument))
	}
	for _, file := range s.controlFiles {
		hello.ControlFiles = append(hello.ControlFiles, valid(file))
	}
	return hello
}

// awaitSettings lets the server start even when nothing can be judged, so that the
// client connects and hears why. But a sandbox cannot be added later.
func (o *options) awaitSettings(ctx context.Context, conn *relay.Connection, dir home.Dir, log *eventlog.Log) (*pb.Settings, error) {
	settings, trouble := conn.Greet(ctx)
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	if trouble == nil && settings.PolicyError != "" {
		trouble = errors.New(settings.PolicyError)
	}
	if trouble == nil {
		return settings, nil
	}
	policy := cmp.Or(o.policy, dir.Policy())
	if source, err := os.ReadFile(policy); err == nil && mentionsSandbox(source) {
		return nil, fmt.Errorf("the server was not started, because %s may ask for a sandbox and cannot be applied: %w", policy, trouble)
	}
	log.Say("calls are refused until this is put right: " + trouble.Error())
	return settings, nil
}

// mentionsSandbox looks at all but whole-line comments, where templates show the key.
func mentionsSandbox(policy []byte) bool {
	for line := range bytes.Lines(policy) {
		if bytes.Contains(line, []byte("sandbox")) && !bytes.HasPrefix(bytes.TrimSpace(line), []byte("#")) {
			return true
		}
	}
	return false
}

// A sandboxWatch says so when the policy asks for another sandbox than the running server has.
type sandboxWatch struct {
	flags *pb.Sandbox
	log   *eventlog.Log

	mu      sync.Mutex
	started bool
	known   *pb.Sandbox // what the server has, or what was last remarked on
}

func (w *sandboxWatch) start(settings *pb.Settings) *pb.Sandbox {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.started, w.known = true, sandbox.Merge(w.flags, settings.GetSandbox())
	return w.known
}

func (w *sandboxWatch) compare(settings *pb.Settings) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if wanted := sandbox.Merge(w.flags, settings.Sandbox); w.started && sandbox.Wanted(wanted) && !proto.Equal(wanted, w.known) {
		w.known = wanted
		w.log.Say("the policy now asks for a sandbox that the running server does not have; restart the server to apply it")
	}
}
