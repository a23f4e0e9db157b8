package gate

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"sync"

	"google.golang.org/protobuf/proto"

	"github.com/agentgate-mcp/agentgate/controlplane/policy"
	"github.com/agentgate-mcp/agentgate/controlplane/policystore"
	"github.com/agentgate-mcp/agentgate/controlplane/secretrules"
	"github.com/agentgate-mcp/agentgate/internal/secrets"
	"github.com/agentgate-mcp/agentgate/internal/version"
	pb "github.com/agentgate-mcp/agentgate/proto/agentgate/v1"
)

// rules is one version of a policy, made ready for one connection.
type rules struct {
	*policy.Bound
	*masker
	state *policystore.State
	// unusable says why there is no policy; Bound then denies everything.
	unusable string
	// These two are masked.
	policyFile, projectRoot string
}

var denyAll = sync.OnceValue(func() *policy.Policy {
	parsed, _ := policy.Parse([]byte("version: 1\n"))
	return parsed
})

func (c *connection) bindRules() {
	if c.rules != nil {
		c.gate.guard.refresh()
	}
	state := c.file.State()
	r := &rules{
		state: state, masker: &masker{detector: c.gate.Detector}, Bound: cmp.Or(state.Policy, denyAll()).Bind(c.place),
		policyFile: c.gate.label(c.file.Path), projectRoot: c.gate.label(c.place.ProjectRoot),
	}
	if state.Policy == nil {
		r.unusable = state.Error
	}
	if own := r.Secrets(c.who.Server); proto.Size(own) > 0 {
		if detector, err := secrets.New(secretrules.BuiltIn(), own); err == nil {
			r.detector = detector
		} else {
			r.unusable = err.Error()
		}
	}
	c.rules = r
}

// mode is the strongest of the daemon's switch, the relay's flags and the policy's own mode.
func (c *connection) mode() string {
	if position := c.gate.Switch.Position().Mode; position != pb.ModeEnforce {
		return position
	}
	if path := c.hello.GetEnabledFile(); path != "" {
		// Only a file that is known to be absent turns enforcement off.
		if _, err := os.Lstat(path); errors.Is(err, fs.ErrNotExist) {
			return pb.ModeObserve
		}
	}
	if c.hello.GetMode() == "" && c.rules.Observes() {
		return pb.ModeObserve
	}
	return cmp.Or(c.hello.GetMode(), pb.ModeEnforce)
}

// pushSettings sends the relay its settings, if they have changed.
func (c *connection) pushSettings(b *batch) {
	defer c.publish()
	server := c.who.Server
	next := &pb.Settings{
		Version: version.String(), Server: server, ProjectRoot: c.place.ProjectRoot, PolicyError: c.rules.unusable,
		Observe: c.mode() == pb.ModeObserve, ScreenMethods: c.rules.ListsMethods(), HasPins: c.rules.Pins(server) && c.pins.HasPins(),
		Sandbox: c.rules.Sandbox(server), MaxMessageBytes: uint64(c.gate.Settings.MessageBytes), MaxDepth: uint32(c.gate.Settings.Depth),
		Inspection: &pb.Inspection{Secrets: c.rules.Secrets(server), SecretAction: c.rules.SecretAction(server, ""), Injection: c.rules.Injection(server)},
	}
	if proto.Equal(next, c.pushed) {
		return
	}
	c.pushed = proto.CloneOf(next)
	if c.hello.GetTransport() != pb.TransportHook { // a hook sees no results
		next.Inspection.BuiltInRules = secretrules.BuiltIn()
	}
	b.send(&pb.DaemonMessage{Body: &pb.DaemonMessage_Settings{Settings: next}})
}
