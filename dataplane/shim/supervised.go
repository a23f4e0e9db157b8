package shim

import (
	"context"
	"fmt"
	"io"
	"net"
	"os"
	"sync/atomic"
	"time"

	"github.com/agentgate-mcp/agentgate/internal/home"
	"github.com/agentgate-mcp/agentgate/internal/launch"
	"github.com/agentgate-mcp/agentgate/internal/routes"
	"github.com/agentgate-mcp/agentgate/internal/termtext"
)

const (
	// A daemon that dies as soon as it starts is started no more often than this.
	revivalInterval = time.Second
	revivalLimit    = 30 * time.Second
)

// listenForDaemon is the proxy of the saved routes. If its daemon dies, it makes way and
// starts another, which starts a new proxy: a remote server's client has no shim to do that.
func (o *options) listenForDaemon(ctx context.Context, dir home.Dir) error {
	serving, stop := context.WithCancel(ctx)
	defer stop()
	var orphaned atomic.Bool
	go func() {
		_, err := io.ReadFull(os.Stdin, make([]byte, len(routes.OrderStop)))
		orphaned.Store(err != nil)
		stop()
	}()
	earliestRevival := time.After(revivalInterval)
	if err := o.serve(serving, dir, nil, func(address net.Addr) { fmt.Println(routes.ReportListening + address.String()) }); err != nil {
		fmt.Println(routes.ReportFailed + termtext.Line(err.Error()))
		return nil // the daemon logs it, once, however often it tries
	}
	if _, err := os.Stat(dir.Routes()); err != nil || !orphaned.Load() {
		return nil //nolint:nilerr // with no routes, no daemon is needed
	}
	<-earliestRevival
	ctx, cancel := context.WithTimeout(ctx, revivalLimit)
	defer cancel()
	conn, err := launch.Dial(ctx, dir, dir.GateSocket())
	if err != nil {
		return err
	}
	return conn.Close()
}
