package gate

import (
	"cmp"
	"errors"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"google.golang.org/grpc"

	"github.com/agentgate-mcp/agentgate/controlplane/facts"
	"github.com/agentgate-mcp/agentgate/controlplane/pins"
	"github.com/agentgate-mcp/agentgate/controlplane/policy"
	"github.com/agentgate-mcp/agentgate/controlplane/policystore"
	"github.com/agentgate-mcp/agentgate/controlplane/session"
	"github.com/agentgate-mcp/agentgate/internal/cores"
	"github.com/agentgate-mcp/agentgate/internal/memory"
	"github.com/agentgate-mcp/agentgate/internal/process"
	pb "github.com/agentgate-mcp/agentgate/proto/agentgate/v1"
)

// connection is one attached relay.
type connection struct {
	gate    *Gate
	stream  grpc.BidiStreamingServer[pb.AttachRequest, pb.AttachResponse]
	hello   *pb.Hello
	since   time.Time
	session *session.Session
	pins    *pins.Server
	file    *policystore.File
	// view is read by other goroutines, which a stalled relay must not hold up.
	view atomic.Pointer[pb.Connection]

	// mu guards the rest, and is held while sending.
	mu          sync.Mutex
	closed      bool
	who         policy.Who
	place       *facts.Place
	containment *pb.Containment
	rules       *rules
	pushed      *pb.Settings // without the built-in secret rules, which never change
	catalog     catalog
	held        map[uint64]*heldCall
	forwarded   map[uint64]forwardedCall
	// earlier is what a daemon recorded before the relay reconnected.
	earlier map[recordKey]*pb.Record
	// Outcomes wait in unwritten while the log cannot take them.
	unwritten        []*pb.Record
	outcomes, agreed uint64 // received on this stream; and acknowledged
}

type recordKey struct {
	key  uint64
	kind string
}

func (g *Gate) accept(stream grpc.BidiStreamingServer[pb.AttachRequest, pb.AttachResponse], hello *pb.Hello, pid int) (*connection, error) {
	c := &connection{
		gate: g, stream: stream, hello: hello, since: time.Now(),
		place: facts.NewPlace(hello), containment: hello.GetContainment(), file: g.Policies.Open(hello.GetPolicyFile()),
		held: map[uint64]*heldCall{}, forwarded: map[uint64]forwardedCall{},
	}
	identity := pins.Identify(hello, g.Detector)
	c.who = policy.Who{Agent: g.label(hello.GetAgent()), Server: g.label(cmp.Or(hello.GetServer(), serverName(hello, identity)))}
	var err error
	if c.pins, err = g.Pins.Open(identity, c.who.Server); err != nil {
		return nil, err
	}
	if hello.GetResumed() {
		records, err := g.Log.Recent(stream.Context(), hello.GetConnection())
		if err != nil {
			return nil, err
		}
		c.earlier = make(map[recordKey]*pb.Record, len(records))
		for _, record := range records {
			c.earlier[recordKey{record.GetKey(), record.GetKind()}] = record
		}
	}
	g.guard.add(c.file.Path, hello.GetEnabledFile(), programOf(pid))
	g.guard.add(hello.GetControlFiles()...)
	c.join(pid)
	return c, nil
}

// join finds the client through the kernel. Only a proxy, which has many, names its own.
func (c *connection) join(relayPID int) {
	var client process.Info
	member, name := session.Member{Agent: c.who.Agent, Server: c.who.Server}, c.hello.GetConnection()
	member.Process, _ = process.Lookup(relayPID) // a relay that has died is forgotten at once
	switch c.hello.GetTransport() {
	case pb.TransportHTTP:
		if identified, err := process.Lookup(int(c.hello.GetClientPid())); err == nil {
			client = identified
		}
	case pb.TransportHook:
		// A hook lives for one call; its client stays connected between them.
		client = session.ClientOf(relayPID)
		member.Process, name = client, pb.TransportHook
	default:
		client = session.ClientOf(relayPID)
	}
	c.session = c.gate.Sessions.Join(client, name, member)
}

func (c *connection) serve(messages []*pb.RelayMessage) error {
	defer c.file.Follow()()
	defer c.close()
	changed := c.gate.RulesChanged.Next()
	c.handle(messages)
	go c.followRules(changed)
	for {
		request, err := c.stream.Recv()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		c.handle(request.GetMessages())
	}
}

// handle takes one batch of messages: one commit, then one response.
func (c *connection) handle(messages []*pb.RelayMessage) {
	size := 0
	for _, message := range messages {
		size += len(message.GetCall().GetArguments())
	}
	defer memory.Done(size)
	defer cores.SpreadFor(size)()
	c.inBatch(func(b *batch) {
		for _, message := range messages {
			switch body := message.GetBody().(type) {
			case *pb.RelayMessage_Call:
				c.judge(b, body.Call)
			case *pb.RelayMessage_Outcome:
				c.noteOutcome(body.Outcome)
			case *pb.RelayMessage_Withdrawal:
				c.withdraw(b, body.Withdrawal.GetKey())
			case *pb.RelayMessage_Listing:
				c.selectEntries(b, body.Listing)
			case *pb.RelayMessage_Report:
				c.noteReport(b, body.Report)
			case *pb.RelayMessage_ClientInfo:
				c.who.Client = c.gate.label(body.ClientInfo.GetName())
				c.place = c.place.WithRoots(body.ClientInfo.GetRoots())
				c.publish()
			}
		}
	})
}

// followRules tells an idle relay about a change of policy, mode or pins.
func (c *connection) followRules(changed <-chan struct{}) {
	for {
		select {
		case <-c.stream.Context().Done():
			return
		case <-changed:
			changed = c.gate.RulesChanged.Next()
			c.inBatch(func(b *batch) {
				c.pushSettings(b)
				c.announceLists(b)
				c.reconsiderHeld(b)
			})
		}
	}
}

func (c *connection) close() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.closed = true
	c.gate.Approvals.Withdraw(c)
	c.session.Leave(c.hello.GetConnection())
}

// publish updates what status shows of this connection.
func (c *connection) publish() {
	c.view.Store(&pb.Connection{
		Id: c.hello.GetConnection(), Server: c.who.Server, ServerId: c.pins.ID, Agent: c.who.Agent, Client: c.who.Client,
		Session: c.session.ID, Transport: c.hello.GetTransport(), Mode: c.mode(), Version: c.hello.GetVersion(),
		PolicyFile: c.rules.policyFile, ProjectRoot: c.rules.projectRoot, Since: pb.FormatTime(c.since), Containment: c.containment,
	})
	c.gate.StateChanged.Fire()
}

// record starts a record of this connection.
func (c *connection) record(kind string, key uint64) *pb.Record {
	return &pb.Record{
		Kind: kind, Key: key, Connection: c.hello.GetConnection(), Session: c.session.ID,
		Agent: c.who.Agent, Client: c.who.Client, Server: c.who.Server,
	}
}
