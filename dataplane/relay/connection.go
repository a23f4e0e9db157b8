package relay

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"google.golang.org/protobuf/proto"

	"github.com/agentgate-mcp/agentgate/dataplane/eventlog"
	"github.com/agentgate-mcp/agentgate/dataplane/gateclient"
	"github.com/agentgate-mcp/agentgate/dataplane/inspect"
	"github.com/agentgate-mcp/agentgate/internal/jsontree"
	pb "github.com/agentgate-mcp/agentgate/proto/agentgate/v1"
)

// DefaultMessageBytes is the size limit until the daemon gives one.
const DefaultMessageBytes = 64 << 20

// Options describe a Connection.
type Options struct {
	Daemon *gateclient.Daemon
	Hello  *pb.Hello
	Log    *eventlog.Log
	// Adjust, if set, is given all Settings before they apply, and may change them.
	Adjust func(*pb.Settings)
}

// Connection is what one client's exchanges with one server share.
type Connection struct {
	gate      *gateclient.Stream
	inspector *inspect.Inspector
	log       *eventlog.Log
	adjust    func(*pb.Settings)
	settings  atomic.Pointer[pb.Settings]
	unusable  atomic.Pointer[error] // why the latest Settings could not be applied

	tools catalog

	mu        sync.Mutex
	client    *pb.ClientInfo
	tasks     recent[string, *call]
	rounds    recent[roundKey, []uint64]
	listeners map[*listener]struct{}
}

// Open attaches to the daemon in the background, and starts it if none runs.
// Until [Connection.Greet] has returned, a handshake loses its instructions.
func Open(options Options) *Connection {
	c := &Connection{
		log: options.Log, adjust: options.Adjust,
		client: &pb.ClientInfo{}, listeners: map[*listener]struct{}{},
	}
	c.inspector = inspect.New(func(report *pb.Report) { _ = c.Report(report) })
	c.gate = options.Daemon.Attach(options.Hello, gateListener{c})
	return c
}

// Close ends the connection. Close its exchanges first.
func (c *Connection) Close() {
	c.inspector.Close()
	c.gate.Close()
}

// Greet returns the daemon's Settings, waiting a bounded time for the first ones.
func (c *Connection) Greet(ctx context.Context) (*pb.Settings, error) {
	if c.settings.Load() == nil {
		if err := c.gate.Greet(ctx); err != nil {
			return nil, err
		}
	}
	if err := c.unusable.Load(); err != nil {
		return nil, *err
	}
	return c.settings.Load(), nil
}

// MessageLimit is the size in bytes above which a frame should be skipped.
func (c *Connection) MessageLimit() int {
	if limit := c.settings.Load().GetMaxMessageBytes(); limit > 0 {
		return int(limit)
	}
	return DefaultMessageBytes
}

func (c *Connection) maxDepth() int {
	if limit := c.settings.Load().GetMaxDepth(); limit > 0 {
		return int(limit)
	}
	return jsontree.DefaultDepth
}

// Contained tells the daemon how the server is confined.
func (c *Connection) Contained(containment *pb.Containment) { c.gate.Contained(containment) }

// Report asks for a record, and waits a bounded time until it is committed.
func (c *Connection) Report(report *pb.Report) error {
	_, err := awaitReceipt(c.gate.Report(report))
	return err
}

// Mask hides the secrets in text. Until the daemon has said what they look like,
// that is all of it.
func (c *Connection) Mask(text string) string {
	if c.settings.Load() == nil {
		return ""
	}
	return c.inspector.Mask(text)
}

// gateListener keeps the gate's callbacks out of Connection's API.
type gateListener struct{ *Connection }

func (c gateListener) ApplySettings(settings *pb.Settings) {
	if c.adjust != nil {
		c.adjust(settings)
	}
	if err := c.inspector.Configure(settings.Inspection); err != nil {
		err = fmt.Errorf("the inspection settings cannot be used: %w", err)
		c.unusable.Store(&err)
		c.log.Say(err.Error())
		return
	}
	c.unusable.Store(nil)
	c.settings.Store(settings)
}

// declare tells the daemon what the client says of itself, if that is news.
func (c *Connection) declare(info jsontree.Value) {
	c.mu.Lock()
	defer c.mu.Unlock()
	name, version := info.Get("name"), info.Get("version")
	if name.Kind() == jsontree.String && (!name.Is(c.client.Name) || version.Text() != c.client.Version) {
		c.client = &pb.ClientInfo{Name: text(name), Version: text(version), Roots: c.client.Roots}
		c.gate.Describe(c.client)
	}
}

// declareRoots does the same for the client's answer to roots/list.
func (c *Connection) declareRoots(result jsontree.Value) {
	if result.Get("roots").Kind() != jsontree.Array {
		return
	}
	var roots []string
	for _, root := range result.Get("roots").Elements() {
		roots = append(roots, text(root.Get("uri")))
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if !slices.Equal(roots, c.client.Roots) {
		c.client = proto.CloneOf(c.client)
		c.client.Roots = roots
		c.gate.Describe(c.client)
	}
}
