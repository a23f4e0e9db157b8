// Package gateclient is a data plane's end of GateService. A Stream outlives any
// one daemon: it reconnects, and sends again whatever the new one must know.
package gateclient

import (
	"context"
	"errors"
	"math"
	"net"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"

	"github.com/agentgate-mcp/agentgate/internal/home"
	"github.com/agentgate-mcp/agentgate/internal/launch"
	"github.com/agentgate-mcp/agentgate/internal/nonblock"
	"github.com/agentgate-mcp/agentgate/internal/socket"
	pb "github.com/agentgate-mcp/agentgate/proto/agentgate/v1"
)

// AnswerTimeout is how long the daemon has to answer, starting it included.
const AnswerTimeout = 5 * time.Second

// A fixed window spares the pings with which gRPC would measure the link.
const flowWindow = 4 << 20

type attachment = pb.GateService_AttachClient

// Daemon is one connection to the daemon, which any number of streams share.
type Daemon struct {
	home home.Dir
	// Holding the one slot guards conn; unlike a mutex, it can be given up on.
	slot chan struct{}
	conn *grpc.ClientConn
}

// NewDaemon returns a client of the daemon of that home. It dials on first use.
func NewDaemon(dir home.Dir) *Daemon {
	return &Daemon{home: dir, slot: make(chan struct{}, 1)}
}

// Close ends the connection. Close its streams first.
func (d *Daemon) Close() {
	d.slot <- struct{}{}
	d.hangUp()
	<-d.slot
}

func (d *Daemon) hangUp() {
	if d.conn != nil {
		_ = d.conn.Close()
		d.conn = nil
	}
}

// attach opens a gRPC stream that lasts as long as ctx.
func (d *Daemon) attach(ctx context.Context, start bool) (attachment, error) {
	select {
	case d.slot <- struct{}{}:
		defer func() { <-d.slot }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	if d.conn != nil {
		if stream, err := pb.NewGateServiceClient(d.conn).Attach(ctx); err == nil || ctx.Err() != nil {
			return stream, err
		}
		d.hangUp()
	}
	if err := d.dial(ctx, start); err != nil {
		return nil, err
	}
	return pb.NewGateServiceClient(d.conn).Attach(ctx)
}

// dial hands gRPC one open socket and no way to make another, because when to
// dial again, and whether to start the daemon for it, is for a Stream to say.
func (d *Daemon) dial(ctx context.Context, start bool) error {
	ctx, cancel := context.WithTimeout(ctx, 2*AnswerTimeout)
	defer cancel()
	conn, err := socket.Dial(ctx, d.home.GateSocket())
	if err != nil && start {
		conn, err = launch.Dial(ctx, d.home, d.home.GateSocket())
	}
	if err != nil {
		return &dialError{err}
	}
	unused := make(chan net.Conn, 1)
	unused <- nonblock.Conn(conn)
	close(unused)
	d.conn, err = grpc.NewClient("passthrough:///agentgated",
		grpc.WithContextDialer(func(context.Context, string) (net.Conn, error) {
			if conn, ok := <-unused; ok {
				return conn, nil
			}
			return nil, errors.New("the daemon closed the connection")
		}),
		grpc.WithTransportCredentials(insecure.NewCredentials()),
		grpc.WithStaticStreamWindowSize(flowWindow),
		grpc.WithStaticConnWindowSize(flowWindow),
		grpc.WithIdleTimeout(0),
		grpc.WithDisableRetry(),
		grpc.WithDisableServiceConfig(),
		grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(math.MaxInt32)),
	)
	if err != nil {
		_ = conn.Close()
	}
	return err
}

// A dialError means that no daemon could be reached, rather than that one went away.
type dialError struct{ error }
