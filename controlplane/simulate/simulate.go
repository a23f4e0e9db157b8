// Package simulate judges made-up calls as the gate judges real ones, with no
// daemon and no server. Pins, rate limits and approvals play no part.
package simulate

import (
	"cmp"
	"encoding/json/jsontext"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/agentgate-mcp/agentgate/controlplane/facts"
	"github.com/agentgate-mcp/agentgate/controlplane/policy"
	"github.com/agentgate-mcp/agentgate/controlplane/secretrules"
	"github.com/agentgate-mcp/agentgate/internal/clients"
	"github.com/agentgate-mcp/agentgate/internal/document"
	"github.com/agentgate-mcp/agentgate/internal/home"
	"github.com/agentgate-mcp/agentgate/internal/jsontree"
	"github.com/agentgate-mcp/agentgate/internal/secrets"
	pb "github.com/agentgate-mcp/agentgate/proto/agentgate/v1"
)

// The methods that name a tool, a prompt and a resource.
const (
	MethodTool     = "tools/call"
	MethodPrompt   = "prompts/get"
	MethodResource = "resources/read"
)

// ErrMethod means that a call's method and subject do not go together.
var ErrMethod = errors.New("wrong method")

// Call is a made-up call.
type Call struct {
	Agent, Server, Method string
	// Subject is the tool, the prompt or the resource's URI.
	Subject string
	// Arguments and the tool's Definition are JSON, and may be empty.
	Arguments, Definition []byte
	// Labels are the session's.
	Labels []string
}

// check matters because rules pass over other methods, so a mistyped one would seem to be allowed.
func (c Call) check() error {
	withSubject := []string{MethodTool, MethodPrompt, MethodResource, "resources/subscribe"}
	switch takesOne := slices.Contains(withSubject, c.Method); {
	case takesOne && c.Subject == "":
		return fmt.Errorf("%w: %s needs a name or a URI", ErrMethod, c.Method)
	case !takesOne && c.Subject != "":
		return fmt.Errorf("%w: %.80q takes no name or URI. %s", ErrMethod, c.Method, document.Suggest(c.Method, withSubject))
	}
	return nil
}

// Result is what would happen to a call, with its secrets masked.
type Result struct {
	Decision string          `json:"decision"`
	Rule     string          `json:"rule"`
	Reason   string          `json:"reason"`
	Observed bool            `json:"observed,omitzero"`
	Facts    *pb.Facts       `json:"facts"`
	Trace    []*pb.TraceStep `json:"trace"`
	Changes  []string        `json:"changes,omitempty"`
	// Forwarded is the arguments as the server would get them.
	Forwarded jsontext.Value `json:"forwarded,omitzero"`

	unmasked []byte
}

// Simulator is a policy in one place.
type Simulator struct {
	Place *facts.Place

	policy    *policy.Bound
	protected *policy.Protected
	detectors map[string]*secrets.Detector // by server
}

// ReadPolicy returns the policy at a path. Until the home's has been made, that is the default template.
func ReadPolicy(dir home.Dir, path string) ([]byte, error) {
	if _, err := os.Lstat(path); path == dir.Policy() && os.IsNotExist(err) {
		template, _ := policy.Template(policy.DefaultTemplate)
		return []byte(template.GetSource()), nil
	}
	return document.ReadFile(path)
}

// Place is where this user's server would be if it ran in a folder.
func Place(folder, projectRoot string) *facts.Place {
	userHome, _ := os.UserHomeDir() // without one, ~ matches nothing
	return facts.NewPlace(&pb.Hello{ProjectRoot: projectRoot, WorkingFolder: cmp.Or(projectRoot, folder), UserHome: userHome})
}

// New loads a policy for a server that runs in a folder. Paths are absolute,
// and an empty projectRoot is derived as it is for a shim.
func New(dir home.Dir, policyPath, folder, projectRoot string) (*Simulator, error) {
	source, err := ReadPolicy(dir, policyPath)
	if err != nil {
		return nil, err
	}
	parsed, err := policy.Load(policyPath, source)
	if err != nil {
		return nil, err
	}
	place := Place(folder, projectRoot)
	return &Simulator{
		Place: place, policy: parsed.Bind(place), detectors: map[string]*secrets.Detector{},
		protected: policy.Protect(policy.Protection{
			Home: string(dir), UserHome: place.Home, Files: []string{policyPath}, ClientConfigs: clients.Local(place.Home).Guarded(),
		}),
	}, nil
}

func (s *Simulator) detector(server string) (detector *secrets.Detector, err error) {
	if s.detectors[server] == nil {
		s.detectors[server], err = secrets.New(secretrules.BuiltIn(), s.policy.Secrets(server))
	}
	return s.detectors[server], err
}

// Judge decides a call. It looks at the disk to resolve paths, and runs nothing.
func (s *Simulator) Judge(call Call) (*Result, error) {
	if err := call.check(); err != nil {
		return nil, err
	}
	detector, err := s.detector(call.Server)
	if err != nil {
		return nil, err
	}
	request := policy.Request{Agent: call.Agent, Server: call.Server, Method: call.Method, Name: call.Subject, Explain: true}
	if strings.HasPrefix(call.Method, "resources/") && call.Subject != "" {
		request.Name, request.URIs = "", []string{call.Subject}
	}
	if len(call.Arguments) == 0 {
		call.Arguments = []byte("{}")
	}
	if request.Arguments, err = jsontree.Parse(call.Arguments, jsontree.DefaultDepth); err != nil {
		return nil, err
	}
	uri, _ := jsontree.Parse(jsontree.Quote(strings.Join(request.URIs, "")), 1) // a quoted string always parses
	inArguments, inURI := detector.ScanArguments(request.Arguments), detector.ScanArguments(uri)
	mask := func(text string) string { return detector.Mask(inURI.Mask(inArguments.Mask(text))) }

	found, err := s.Place.Find(facts.Input{
		Method: call.Method, Name: request.Name, URIs: request.URIs, Arguments: request.Arguments,
		Tool: facts.ParseTool(request.Name, call.Definition), Hints: s.policy.Hints(call.Server, request.Name), Labels: call.Labels,
		SecretKinds: slices.Compact(slices.Sorted(slices.Values(slices.Concat(inArguments.Kinds(), inURI.Kinds())))),
	})
	if err != nil {
		return &Result{Decision: pb.DecisionDeny, Rule: "protocol", Reason: mask("The call is refused: " + err.Error() + ".")}, nil //nolint:nilerr // that is the verdict
	}
	request.Facts = found.Facts
	protection := s.protected.Check(found.Guarded)
	verdict := policy.Stricter(protection, s.policy.Judge(&request))
	result := &Result{
		Decision: verdict.Decision, Rule: verdict.Rule, Reason: mask(verdict.Reason), Observed: s.policy.Observes() && protection == nil,
		Facts: facts.Mask(found.Facts, mask), Trace: facts.MaskTrace(verdict.Trace, mask),
	}
	if verdict.Decision != pb.DecisionDeny {
		result.unmasked, result.Changes = policy.Transform(request.Arguments, verdict.Transformations, inArguments.Edits)
		if result.unmasked == nil {
			result.unmasked = call.Arguments
		}
		forwarded, _ := jsontree.Parse(result.unmasked, jsontree.DefaultDepth) // a splice of what was parsed above
		result.Forwarded = detector.ScanArguments(forwarded).Masked()
	}
	return result, nil
}
