// Package gate serves GateService: it judges and records what relays ask about.
// To follow one call, read (*connection).judge.
package gate

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"hash"
	"maps"
	"slices"
	"strings"
	"sync"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/peer"
	"google.golang.org/grpc/status"

	"github.com/agentgate-mcp/agentgate/controlplane/approval"
	"github.com/agentgate-mcp/agentgate/controlplane/audit"
	"github.com/agentgate-mcp/agentgate/controlplane/change"
	"github.com/agentgate-mcp/agentgate/controlplane/mode"
	"github.com/agentgate-mcp/agentgate/controlplane/pins"
	"github.com/agentgate-mcp/agentgate/controlplane/policy"
	"github.com/agentgate-mcp/agentgate/controlplane/policystore"
	"github.com/agentgate-mcp/agentgate/controlplane/session"
	"github.com/agentgate-mcp/agentgate/controlplane/settings"
	"github.com/agentgate-mcp/agentgate/controlplane/statefile"
	"github.com/agentgate-mcp/agentgate/internal/home"
	"github.com/agentgate-mcp/agentgate/internal/secrets"
	"github.com/agentgate-mcp/agentgate/internal/socket"
	"github.com/agentgate-mcp/agentgate/internal/version"
	pb "github.com/agentgate-mcp/agentgate/proto/agentgate/v1"
)

// Parts is the daemon's state, which the gate and the control API share.
type Parts struct {
	Home      home.Dir
	Settings  *settings.Settings
	Log       *audit.Log
	Switch    *mode.Switch
	Policies  *policystore.Store
	Pins      *pins.Store
	Sessions  *session.Registry
	Approvals *approval.Desk
	// Detector knows the built-in secret formats, and no policy's exemptions.
	Detector *secrets.Detector
	// StateChanged fires when anything that a person is shown changes.
	StateChanged *change.Signal
	// RulesChanged fires when a policy, the mode, a pin or a grant changes.
	RulesChanged *change.Signal
}

// Gate serves every relay.
type Gate struct {
	pb.UnimplementedGateServiceServer
	Parts

	macs    sync.Pool // of hash.Hash, with the key of digests
	limiter policy.Limiter
	guard   *guard

	mu          sync.Mutex
	connections map[*connection]struct{}
}

// New returns a gate with no connections.
func New(parts Parts) (*Gate, error) {
	key, err := statefile.Key(parts.Home.Join("digest.key"))
	if err != nil {
		return nil, err
	}
	g := &Gate{Parts: parts, guard: newGuard(parts.Home), connections: map[*connection]struct{}{}}
	g.macs.New = func() any { return hmac.New(sha256.New, key) }
	return g, nil
}

// Attach serves one relay until it hangs up.
func (g *Gate) Attach(stream grpc.BidiStreamingServer[pb.AttachRequest, pb.AttachResponse]) error {
	first, err := stream.Recv()
	if err != nil {
		return err
	}
	if len(first.GetMessages()) == 0 || first.GetMessages()[0].GetHello() == nil {
		return status.Error(codes.InvalidArgument, "the first message must be a Hello")
	}
	hello := first.GetMessages()[0].GetHello()
	if hello.GetRevision() != pb.GateRevision {
		return status.Errorf(codes.FailedPrecondition,
			"this shim (%s) and the daemon (%s) do not speak the same protocol; run `agentctl daemon stop`, then restart this server",
			hello.GetVersion(), version.String())
	}
	from, _ := peer.FromContext(stream.Context())
	c, err := g.accept(stream, hello, from.Addr.(socket.Peer).PID)
	if err != nil {
		return status.Error(codes.FailedPrecondition, g.Detector.Mask(err.Error()))
	}
	g.track(func() { g.connections[c] = struct{}{} })
	defer g.track(func() { delete(g.connections, c) })
	return c.serve(first.GetMessages()[1:])
}

func (g *Gate) track(edit func()) {
	g.mu.Lock()
	edit()
	g.mu.Unlock()
	g.StateChanged.Fire()
}

// Connections describes the attached relays, oldest first.
func (g *Gate) Connections() []*pb.Connection {
	g.mu.Lock()
	defer g.mu.Unlock()
	var list []*pb.Connection
	for c := range maps.Keys(g.connections) {
		if view := c.view.Load(); view != nil && view.GetTransport() != pb.TransportHook {
			list = append(list, view)
		}
	}
	slices.SortFunc(list, func(a, b *pb.Connection) int { return strings.Compare(a.GetSince(), b.GetSince()) })
	return list
}

// digest is keyed, so that a short secret cannot be guessed from a record.
func (g *Gate) digest(purpose string, parts ...[]byte) string {
	mac := g.macs.Get().(hash.Hash)
	defer g.macs.Put(mac)
	mac.Reset()
	mac.Write([]byte(purpose))
	for _, part := range parts {
		mac.Write(binary.BigEndian.AppendUint64(nil, uint64(len(part))))
		mac.Write(part)
	}
	return hex.EncodeToString(mac.Sum(nil)[:16])
}
