package gateclient

import (
	"context"
	"crypto/rand"
	"sync"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/agentgate-mcp/agentgate/internal/version"
	pb "github.com/agentgate-mcp/agentgate/proto/agentgate/v1"
)

const (
	// MaxBacklog is how many outcomes, and how many faults, wait for an absent daemon.
	MaxBacklog = 10_000
	// MaxPages is how many pages of one list are kept for a new daemon.
	MaxPages = 1000

	// An outcome waits this long for another message to travel with.
	outcomeDelay = 2 * time.Millisecond
	closeTimeout = 500 * time.Millisecond
)

// Listener hears what the daemon says unasked. It is called in order, before any
// later answer is delivered, and must not wait for the Stream.
type Listener interface {
	ApplySettings(*pb.Settings)
	ListsChanged([]pb.ListKind)
}

// Stream carries one MCP connection's business with the daemon. It is safe for
// concurrent use. Messages given to it must not change afterwards.
type Stream struct {
	daemon   *Daemon
	listener Listener
	wake     chan struct{} // there is something to send
	delayed  *time.Timer   // wakes for outcomes
	abort    context.CancelFunc
	finished chan struct{}

	mu         sync.Mutex
	hello      *pb.Hello
	clientInfo *pb.ClientInfo
	listings   map[pb.ListKind][]*pb.RelayMessage // the answered pages of each latest list
	lastKey    uint64
	open       map[uint64]*Question
	openBytes  int                // of their arguments
	outcomes   []*pb.RelayMessage // not known to be committed
	queue      []*pb.RelayMessage // not yet sent
	greeted    bool               // the present daemon has sent its Settings
	closing    bool
}

// Attach opens a stream in the background, and starts the daemon if none runs.
// It fills in the revision, version and connection of its copy of hello.
func (d *Daemon) Attach(hello *pb.Hello, listener Listener) *Stream {
	ctx, abort := context.WithCancel(context.Background())
	s := &Stream{
		daemon: d, listener: listener, abort: abort, hello: proto.CloneOf(hello),
		wake: make(chan struct{}, 1), finished: make(chan struct{}),
		listings: map[pb.ListKind][]*pb.RelayMessage{}, open: map[uint64]*Question{},
	}
	s.hello.Revision, s.hello.Version, s.hello.Connection = pb.GateRevision, version.String(), rand.Text()
	s.delayed = time.AfterFunc(time.Hour, s.kick)
	s.delayed.Stop()
	go s.run(ctx)
	return s
}

// Close sends what is left, waits briefly for the daemon to take it, and ends the stream.
func (s *Stream) Close() {
	s.mu.Lock()
	s.closing = true
	s.mu.Unlock()
	s.kick()
	timer := time.AfterFunc(closeTimeout, s.abort)
	<-s.finished
	timer.Stop()
	s.abort()
}

// Describe tells the daemon what the client has declared.
func (s *Stream) Describe(info *pb.ClientInfo) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.clientInfo = info
	s.send(&pb.RelayMessage{Body: &pb.RelayMessage_ClientInfo{ClientInfo: info}})
}

// Contained reports the server's containment, to this daemon and to later ones.
func (s *Stream) Contained(containment *pb.Containment) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.hello.Containment = containment
	report := &pb.Report{Key: s.nextKey(), Kind: pb.KindSandbox, Containment: containment}
	s.send(&pb.RelayMessage{Body: &pb.RelayMessage_Report{Report: report}})
}

// Fault asks for a record of a message that the relay itself refused.
func (s *Stream) Fault(call *pb.Call) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.queue) < MaxBacklog {
		call.Key = s.nextKey()
		s.send(&pb.RelayMessage{Body: &pb.RelayMessage_Call{Call: call}})
	}
}

// Conclude reports how a call ended, without waiting.
func (s *Stream) Conclude(outcome *pb.Outcome) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.outcomes) == MaxBacklog {
		return
	}
	if len(s.queue) == 0 {
		s.delayed.Reset(outcomeDelay)
	}
	message := &pb.RelayMessage{Body: &pb.RelayMessage_Outcome{Outcome: outcome}}
	s.outcomes, s.queue = append(s.outcomes, message), append(s.queue, message)
}

func (s *Stream) nextKey() uint64 {
	s.lastKey++
	return s.lastKey
}

// send queues a message. The caller holds s.mu.
func (s *Stream) send(message *pb.RelayMessage) {
	s.queue = append(s.queue, message)
	s.kick()
}

func (s *Stream) kick() {
	select {
	case s.wake <- struct{}{}:
	default:
	}
}
