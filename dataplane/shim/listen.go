package shim

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"time"

	"github.com/spf13/pflag"

	"github.com/agentgate-mcp/agentgate/dataplane/eventlog"
	"github.com/agentgate-mcp/agentgate/dataplane/gateclient"
	"github.com/agentgate-mcp/agentgate/dataplane/proxy"
	"github.com/agentgate-mcp/agentgate/dataplane/sandbox"
	"github.com/agentgate-mcp/agentgate/internal/home"
	"github.com/agentgate-mcp/agentgate/internal/routes"
	pb "github.com/agentgate-mcp/agentgate/proto/agentgate/v1"
)

// proxyFlags say what to serve over HTTP.
type proxyFlags struct {
	listen     string
	supervised bool
	proxy.Options
}

func (p *proxyFlags) register(f *pflag.FlagSet) {
	f.StringVar(&p.listen, "listen", "", "serve remote servers at this loopback `ADDR`, such as 127.0.0.1:17880")
	f.StringVar(&p.Upstream, "upstream", "", "the `URL` of the server to serve at --path")
	f.StringVar(&p.RoutesFile, "routes", "", "serve each server in this `FILE` at --path, followed by /ID")
	f.StringVar(&p.Path, "path", "", "the `PATH` that clients dial (default: /mcp)")
	f.StringSliceVar(&p.AllowOrigins, "allow-origins", nil, "let web pages of these `ORIGINS` call the proxy")
	f.DurationVar(&p.UpstreamTimeout, "upstream-timeout", 10*time.Minute, "the `TIME` that a server has to answer, or to open a stream")
	f.BoolVar(&p.supervised, "supervised", false, "")
	_ = f.MarkHidden("supervised")
}

// checkProxy validates the flags of the proxy, whether or not it is asked for.
func (o *options) checkProxy() (err error) {
	p := &o.proxy
	if p.listen == "" {
		for _, name := range []string{"upstream", "routes", "path", "allow-origins", "upstream-timeout"} {
			if o.flags.Changed(name) {
				return usagef("--%s needs --listen", name)
			}
		}
		return nil
	}
	switch {
	case p.Upstream == "" && p.RoutesFile == "":
		return usagef("--listen needs --upstream URL or --routes FILE")
	case o.mode != pb.ModeContain && sandbox.Wanted(o.sandbox):
		return usagef("a remote server cannot be put in a sandbox; leave out the sandbox's flags")
	case p.UpstreamTimeout <= 0:
		return usagef("--upstream-timeout must be more than 0")
	}
	if err := routes.CheckListen(p.listen); err != nil {
		return usageError{err}
	}
	if err := (routes.Route{URL: p.Upstream}).Check(); p.Upstream != "" && err != nil {
		return usagef("cannot use --upstream: %w", err)
	}
	for i, origin := range p.AllowOrigins {
		if p.AllowOrigins[i], err = proxy.ParseOrigin(origin); err != nil {
			return usagef("--allow-origins: %w", err)
		}
	}
	p.RoutesFile, err = absolute(p.RoutesFile)
	return err
}

// listen runs the proxy until this process is told to stop. No call may change the controlFiles.
func (o *options) listen(controlFiles ...string) error {
	dir, err := home.Locate()
	if err != nil {
		return err
	}
	ctx, stop := onSignal()
	defer stop()
	if o.proxy.supervised {
		return o.listenForDaemon(ctx, dir)
	}
	return o.serve(ctx, dir, controlFiles, func(net.Addr) {})
}

func (o *options) serve(ctx context.Context, dir home.Dir, controlFiles []string, listening func(net.Addr)) (err error) {
	options := o.proxy.Options
	if options.Log, err = eventlog.Open(o.log, os.Stderr); err != nil {
		return err
	}
	defer options.Log.Close()
	options.Daemon = gateclient.NewDaemon(dir)
	defer options.Daemon.Close()
	options.Saved, options.Hello, options.Adjust = options.RoutesFile == dir.Routes(), o.hello(pb.TransportHTTP), o.inspection.override
	options.Home = dir
	if options.RoutesFile != "" {
		controlFiles = append(controlFiles, options.RoutesFile)
	}
	for _, file := range controlFiles {
		options.Hello.ControlFiles = append(options.Hello.ControlFiles, valid(file))
	}
	server, err := proxy.New(options)
	if err != nil {
		return err
	}
	listener, err := net.Listen("tcp", routes.Address{Listen: o.proxy.listen}.HostPort())
	if failure, ok := errors.AsType[*net.OpError](err); ok {
		return fmt.Errorf("cannot listen on %s: %w", o.proxy.listen, failure.Err)
	}
	listening(listener.Addr())
	return server.Serve(ctx, listener)
}
