// Package gatetest is a daemon that a test plays by hand, over the real socket and
// the real gRPC, to say what no sound daemon would.
package gatetest

import (
	"math"
	"net"
	"sync/atomic"
	"testing"
	"time"

	"google.golang.org/grpc"

	"github.com/agentgate-mcp/agentgate/internal/home"
	"github.com/agentgate-mcp/agentgate/internal/socket"
	pb "github.com/agentgate-mcp/agentgate/proto/agentgate/v1"
)

// Only a failing test waits this long.
const patience = time.Minute

// Daemon accepts streams until the test ends.
type Daemon struct {
	pb.UnimplementedGateServiceServer
	t        testing.TB
	server   *grpc.Server
	streams  chan *Stream
	listener watchedListener
}

// Stream is one relay's stream, seen from the daemon.
type Stream struct {
	Hello    *pb.Hello
	t        testing.TB
	stream   pb.GateService_AttachServer
	received chan *pb.RelayMessage
}

// Start listens on the gate socket of dir.
func Start(t testing.TB, dir home.Dir) *Daemon {
	t.Helper()
	listener, err := socket.Listen(dir.GateSocket())
	if err != nil {
		t.Fatal(err)
	}
	d := &Daemon{t: t, server: grpc.NewServer(grpc.MaxRecvMsgSize(math.MaxInt32)), streams: make(chan *Stream, 16)}
	pb.RegisterGateServiceServer(d.server, d)
	d.listener.Listener = listener
	go d.server.Serve(&d.listener) //nolint:errcheck // it ends with Kill
	t.Cleanup(d.Kill)
	return d
}

// Kill drops every connection without a word, and takes no more.
func (d *Daemon) Kill() { d.server.Stop() }

// Restart drops the latest connection without a word.
func (d *Daemon) Restart() { _ = (*d.listener.latest.Load()).Close() }

type watchedListener struct {
	net.Listener
	latest atomic.Pointer[net.Conn]
}

func (l *watchedListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	l.latest.Store(&conn)
	return conn, err
}

// Attach implements GateService.
func (d *Daemon) Attach(stream pb.GateService_AttachServer) error {
	s := &Stream{t: d.t, stream: stream, received: make(chan *pb.RelayMessage, 1<<15)}
	d.streams <- s
	for {
		request, err := stream.Recv()
		if err != nil {
			return nil
		}
		for _, message := range request.Messages {
			s.received <- message
		}
	}
}

// Accept awaits the next stream, and answers its Hello.
func (d *Daemon) Accept(settings *pb.Settings) *Stream {
	d.t.Helper()
	s := Await(d.t, d.streams)
	s.Hello = s.Next().GetHello()
	s.Send(settings)
	return s
}

// Next awaits the relay's next message.
func (s *Stream) Next() *pb.RelayMessage {
	s.t.Helper()
	return Await(s.t, s.received)
}

// Send takes any body of a DaemonMessage, or a whole AttachResponse.
func (s *Stream) Send(body any) {
	s.t.Helper()
	message := &pb.DaemonMessage{}
	response := &pb.AttachResponse{Messages: []*pb.DaemonMessage{message}}
	switch body := body.(type) {
	case *pb.Settings:
		message.Body = &pb.DaemonMessage_Settings{Settings: body}
	case *pb.Verdict:
		message.Body = &pb.DaemonMessage_Verdict{Verdict: body}
	case *pb.Hold:
		message.Body = &pb.DaemonMessage_Hold{Hold: body}
	case *pb.Selection:
		message.Body = &pb.DaemonMessage_Selection{Selection: body}
	case *pb.Receipt:
		message.Body = &pb.DaemonMessage_Receipt{Receipt: body}
	case *pb.ListsChanged:
		message.Body = &pb.DaemonMessage_ListsChanged{ListsChanged: body}
	default:
		response = body.(*pb.AttachResponse)
	}
	if err := s.stream.Send(response); err != nil {
		s.t.Fatal(err)
	}
}

// Await receives from a channel, or fails the test.
func Await[T any](t testing.TB, from <-chan T) T {
	t.Helper()
	select {
	case value := <-from:
		return value
	case <-time.After(patience):
		t.Fatalf("no %T came", *new(T))
		panic("unreachable")
	}
}
