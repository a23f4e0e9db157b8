package command

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/http"
	"time"

	"connectrpc.com/connect/v2"
	"connectrpc.com/connect/v2/connecthttp"
	"github.com/spf13/cobra"

	"github.com/agentgate-mcp/agentgate/internal/home"
	"github.com/agentgate-mcp/agentgate/internal/launch"
	"github.com/agentgate-mcp/agentgate/internal/socket"
	pb "github.com/agentgate-mcp/agentgate/proto/agentgate/v1"
	"github.com/agentgate-mcp/agentgate/proto/agentgate/v1/agentgatev1connect"
)

const (
	startTimeout = 10 * time.Second
	// A stopped or wedged daemon still accepts connections, and never answers.
	answerTimeout = time.Minute
)

var errNoDaemon = errors.New("the daemon is not running")

type controlClient = agentgatev1connect.ControlServiceClient

// ask makes one call, given as a method of controlClient, and starts the daemon for it if none runs.
func ask[Request, Response any](cmd *cobra.Command, call func(controlClient, context.Context, *Request) (*Response, error), request *Request) (*Response, error) {
	client, err := daemon(cmd.Context())
	if err != nil {
		return nil, err
	}
	return call(client, cmd.Context(), request)
}

type responseStream[Response any] interface {
	Receive() (*Response, error)
	Close() error
}

// receiveAll hands over each response until the stream ends or either fails, and closes the stream.
func receiveAll[Response any](stream responseStream[Response], handle func(*Response) error) error {
	defer stream.Close()
	for {
		response, err := stream.Receive()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		if err := handle(response); err != nil {
			return err
		}
	}
}

// runningStatus describes the daemon without starting one.
func runningStatus(ctx context.Context) (*pb.GetStatusResponse, error) {
	client, err := runningDaemon(ctx)
	if err != nil {
		return nil, err
	}
	return client.GetStatus(ctx, &pb.GetStatusRequest{})
}

// daemon returns a client of the daemon, which it starts if none runs.
func daemon(ctx context.Context) (controlClient, error) {
	return dialDaemon(ctx, func(ctx context.Context, dir home.Dir) (net.Conn, error) {
		ctx, cancel := context.WithTimeout(ctx, startTimeout)
		defer cancel()
		return launch.Dial(ctx, dir, dir.ControlSocket())
	})
}

// runningDaemon returns a client of the daemon, or errNoDaemon.
func runningDaemon(ctx context.Context) (controlClient, error) {
	return dialDaemon(ctx, func(ctx context.Context, dir home.Dir) (net.Conn, error) {
		conn, err := socket.Dial(ctx, dir.ControlSocket())
		if errors.Is(err, fs.ErrPermission) {
			return nil, fmt.Errorf("access to the daemon is denied: %w\nRun agentctl as the user who owns %s", err, dir)
		}
		if err != nil {
			return nil, errNoDaemon
		}
		return conn, nil
	})
}

func dialDaemon(ctx context.Context, dial func(context.Context, home.Dir) (net.Conn, error)) (controlClient, error) {
	dir, err := home.Locate()
	if err != nil {
		return nil, err
	}
	// Dialling now gives a plain error, where a call would wrap it in HTTP's.
	probe, err := dial(ctx, dir)
	if err != nil {
		return nil, err
	}
	_ = probe.Close()
	transport := &http.Transport{
		DialContext:           func(ctx context.Context, _, _ string) (net.Conn, error) { return dial(ctx, dir) },
		ResponseHeaderTimeout: answerTimeout,
		DisableCompression:    true,
	}
	return agentgatev1connect.NewControlServiceClient(connect.NewClient(connecthttp.NewTransport(
		confirmingClient{&http.Client{Transport: transport}}, "http://agentgated",
		connecthttp.WithCompressors(), connecthttp.WithReadMaxBytes(0), // a page of records can pass Connect's limit
	))), nil
}
