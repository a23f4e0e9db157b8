// Package stdio relays between this process's standard streams and a server's pipes.
package stdio

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"sync"
	"time"

	"github.com/agentgate-mcp/agentgate/dataplane/eventlog"
	"github.com/agentgate-mcp/agentgate/dataplane/framing"
	"github.com/agentgate-mcp/agentgate/dataplane/keeper"
	"github.com/agentgate-mcp/agentgate/dataplane/relay"
	"github.com/agentgate-mcp/agentgate/internal/memory"
	"github.com/agentgate-mcp/agentgate/internal/nonblock"
)

// What follows the end of the client's input.
const (
	// The server's input stays open this long for pending replies, because many
	// servers drop their calls when it closes.
	inputGrace = 2 * time.Second
	// ReplyGrace is how much longer a client that still listens waits for replies.
	ReplyGrace = 30 * time.Second
	// A server with nothing left to answer has this long to exit by itself. Clients
	// send TERM after two seconds.
	exitGrace = time.Second
	// The output of a server that has exited is read for this long at most.
	lastWordsLimit = 5 * time.Second
	lingerTime     = 250 * time.Millisecond
)

// pipeBytes is what a pipe holds until it is widened.
const pipeBytes = 64 << 10

var errClientGone = errors.New("the client has closed the connection")

// Options describe what to relay.
type Options struct {
	Connection *relay.Connection
	// Server has been started.
	Server                       *keeper.Server
	ClientFraming, ServerFraming framing.Format
	Log                          *eventlog.Log
}

type session struct {
	Options
	exchange           *relay.Exchange
	client             clientPipes
	toClient, toServer *outbox
}

// Serve relays until the server has ended, and returns its exit code. The server is
// stopped when the client has gone, or when ctx ends.
func Serve(ctx context.Context, options Options) int {
	s := &session{Options: options, client: openClientPipes()}
	defer s.client.restore()
	input, output := s.client.streams()
	fromClient := framing.NewReader(input, s.ClientFraming, s.Connection.MessageLimit)
	fromServer := framing.NewReader(nonblock.File(s.Server.Stdout), s.ServerFraming, s.Connection.MessageLimit)
	s.toClient = newOutbox(output, fromClient.Format)
	s.toServer = newOutbox(nonblock.File(s.Server.Stdin), fromServer.Format)
	s.exchange = s.Connection.NewExchange(s.toClient.send)

	// Each side's requests last as long as the other side can answer them.
	calls, endCalls := context.WithCancelCause(context.Background())
	serverRequests, endServerRequests := context.WithCancelCause(context.Background())
	clientDone := background(func() {
		s.readClient(calls, fromClient)
		endServerRequests(errClientGone)
	})
	serverDone := background(func() { s.readServer(serverRequests, fromServer) })
	exited := background(func() { s.Server.Wait() })

	// From here on, stop ends every wait.
	stop, stopNow := context.WithCancel(ctx)
	defer stopNow()
	go func() {
		select {
		case <-s.toClient.done:
		case <-parentExit():
		}
		stopNow()
	}()
	s.awaitEnd(stop, clientDone, serverDone, exited)
	s.Server.Stop()
	code := s.Server.Wait()

	// The server's last words are in the pipe, whose end may be held by a process that escaped.
	await(stop, background(s.toClient.awaitRoom), 0)
	linger(stop, serverDone, lastWordsLimit)
	endCalls(fmt.Errorf("the MCP server exited with code %d", code))
	endServerRequests(context.Canceled)
	s.toServer.close()
	s.exchange.Close()
	s.toClient.close()
	linger(stop, s.toClient.done, 0)
	return code
}

// awaitEnd returns when the server has exited, or has had its chance to.
func (s *session) awaitEnd(stop context.Context, clientDone, serverDone, exited <-chan struct{}) {
	stop, serverExited := context.WithCancel(stop)
	defer serverExited()
	go func() {
		<-exited
		serverExited()
	}()
	select {
	case <-stop.Done():
	case <-serverDone:
	case <-s.toServer.done: // it has closed its input, but may still reply
		await(stop, background(s.exchange.AwaitQuiet), inputGrace)
	case <-clientDone:
		s.exchange.EndHolds()
		await(stop, background(s.exchange.AwaitSent), 0)
		quiet := background(s.exchange.AwaitQuiet)
		s.awaitReplies(stop, quiet, inputGrace)
		s.toServer.close()
		s.awaitReplies(stop, quiet, ReplyGrace)
	}
	s.toServer.close()
	await(stop, exited, exitGrace)
}

// awaitReplies waits only while there is someone to read them.
func (s *session) awaitReplies(stop context.Context, quiet <-chan struct{}, limit time.Duration) {
	const pollInterval = 100 * time.Millisecond
	for range limit / pollInterval {
		if !s.client.listens() || await(stop, quiet, pollInterval) || stop.Err() != nil {
			return
		}
	}
}

func (s *session) readClient(ctx context.Context, reader *framing.Reader) {
	route := relay.Route{Onward: s.toServer.send, Back: s.toClient.send}
	pipes := []*os.File{s.client.input, s.Server.Stdin}
	s.read("client", reader, pipes, s.toServer, func(frame framing.Frame) { s.exchange.FromClient(ctx, frame, route) })
}

func (s *session) readServer(ctx context.Context, reader *framing.Reader) {
	route := relay.Route{Onward: s.toClient.send, Back: s.toServer.send}
	pipes := []*os.File{s.Server.Stdout, s.client.output}
	s.read("server", reader, pipes, s.toClient, func(frame framing.Frame) {
		if !s.exchange.FromServer(ctx, frame, route) {
			s.noise(frame)
		}
	})
}

func (s *session) read(side string, reader *framing.Reader, pipes []*os.File, onward *outbox, take func(framing.Frame)) {
	widen := sync.OnceFunc(func() { widenPipes(pipes...) })
	for {
		onward.awaitRoom()
		frame, err := reader.Next()
		if err != nil {
			if !errors.Is(err, io.EOF) {
				s.Log.Say(fmt.Sprintf("cannot read from the %s: %v", side, err))
			}
			return
		}
		if len(frame.Data) >= pipeBytes {
			widen()
		}
		take(frame)
		memory.Done(max(len(frame.Data), frame.Exceeded))
	}
}

func (s *session) noise(frame framing.Frame) {
	if masked := s.Connection.Mask(string(frame.Data)); masked != "" {
		s.Log.Noise(masked)
	} else {
		s.Log.Say("the server printed something that is not JSON-RPC and cannot be scanned; it was dropped")
	}
}

func background(work func()) <-chan struct{} {
	done := make(chan struct{})
	go func() {
		defer close(done)
		work()
	}()
	return done
}

// linger is await, but even a stop leaves a moment for what is under way.
func linger(stop context.Context, done <-chan struct{}, limit time.Duration) {
	if !await(stop, done, limit) {
		await(context.Background(), done, lingerTime)
	}
}

// await reports whether done was closed in time. A limit of zero is none.
func await(ctx context.Context, done <-chan struct{}, limit time.Duration) bool {
	var timeout <-chan time.Time
	if limit > 0 {
		timeout = time.After(limit)
	}
	select {
	case <-done:
		return true
	case <-ctx.Done():
	case <-timeout:
	}
	return false
}
