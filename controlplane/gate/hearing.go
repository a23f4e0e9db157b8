package gate

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/agentgate-mcp/agentgate/controlplane/facts"
	"github.com/agentgate-mcp/agentgate/controlplane/pins"
	"github.com/agentgate-mcp/agentgate/controlplane/policy"
	"github.com/agentgate-mcp/agentgate/internal/jsontree"
	"github.com/agentgate-mcp/agentgate/internal/secrets"
	pb "github.com/agentgate-mcp/agentgate/proto/agentgate/v1"
)

const (
	methodCallTool = "tools/call"
	rulePins       = "tool-pins"
)

// hearing is one call, what was found out about it, and what is to be done.
type hearing struct {
	call *pb.Call
	// name and uri are fit to store.
	name, uri string
	request   policy.Request
	found     *facts.Call
	pin       pins.Standing

	*masker
	// The secrets in the arguments, and in whatever else the call carries out.
	inArguments, elsewhere secrets.Scan

	verdict policy.Verdict
	// observe says that the verdict is only recorded, unless it is firm.
	observe, firm bool
	// rewritten is the arguments after the verdict's transformations, if any.
	rewritten   []byte
	transformed []string
	restores    bool
	// continues says that this is a later round of a call that went out.
	continues bool
	// approvalID is the approval that holds the call, or that let it through.
	approvalID string
}

// hear finds a call's facts and judges them. It changes nothing.
func (c *connection) hear(call *pb.Call) *hearing {
	mode := c.mode()
	h := &hearing{call: call, masker: c.rules.masker, observe: mode == pb.ModeObserve, found: &facts.Call{}}
	err := c.findFacts(h)
	h.name, h.uri = h.safe(call.GetName()), h.safe(strings.Join(call.GetUris(), " "))
	if err != nil {
		h.refuse("protocol", fmt.Sprintf("The call was refused: %v.", err), "")
		return h
	}
	protection := c.gate.guard.protected(c.place.Home).Check(h.found.Guarded)
	h.verdict = c.rules.Judge(&h.request)
	if c.rules.unusable != "" {
		h.verdict = denial("no-policy", "Calls are refused because there is no usable policy: "+c.rules.unusable+".",
			"Ask the user to fix it; `agentctl validate` checks it.")
	}
	c.checkPin(h)
	switch {
	case protection != nil && h.observe:
		h.verdict, h.firm = *protection, true
	case protection != nil:
		h.verdict, h.firm = policy.Stricter(protection, h.verdict), true
	}
	if mode == pb.ModeLockdown && !call.GetRoutine() && (protection == nil || protection.Decision != pb.DecisionDeny) {
		h.refuse("lockdown", "AgentGate is in lockdown, and refuses every call.", "Only the user can end that, with `agentctl enable`.")
	}
	if h.verdict.Decision != pb.DecisionDeny || h.observed() {
		c.checkPlaceholders(h)
		h.rewritten, h.transformed = policy.Transform(h.request.Arguments, h.verdict.Transformations, h.inArguments.Edits)
	}
	return h
}

func (c *connection) findFacts(h *hearing) error {
	call, hook := h.call, c.hello.GetTransport() == pb.TransportHook
	arguments, err := c.parse(call.GetArguments())
	if err != nil {
		return err
	}
	h.inArguments = h.detector.ScanArguments(arguments)
	kinds := h.inArguments.Kinds()
	if len(call.GetUris())+len(call.GetInputs()) > 0 {
		others, err := c.parse(otherOutput(call))
		if err != nil {
			return err
		}
		h.elsewhere = h.detector.ScanArguments(others)
		kinds = slices.Compact(slices.Sorted(slices.Values(slices.Concat(kinds, h.elsewhere.Kinds()))))
	}
	input := facts.Input{
		Method: call.GetMethod(), Name: call.GetName(), URIs: call.GetUris(), Arguments: arguments,
		Hints: c.rules.Hints(c.who.Server, call.GetName()), SecretKinds: kinds, Labels: c.session.Labels(),
	}
	if call.GetMethod() == methodCallTool {
		h.pin, input.Tool = c.standingOf(call.GetName())
	}
	found, err := c.place.Find(input)
	if err != nil {
		return err
	}
	h.found = found
	h.request = policy.Request{
		Who: c.who, Method: call.GetMethod(), Name: call.GetName(), URIs: call.GetUris(), FromServer: call.GetFromServer(),
		Arguments: arguments, Facts: found.Facts, Cleared: c.session.Cleared, Hook: hook,
	}
	return nil
}

func (c *connection) parse(json []byte) (jsontree.Value, error) {
	if len(json) == 0 {
		return jsontree.Value{}, nil
	}
	return jsontree.Parse(json, c.gate.Settings.Depth)
}

// otherOutput is one JSON array of what a call carries besides its arguments.
func otherOutput(call *pb.Call) []byte {
	list := []byte{'['}
	for _, uri := range call.GetUris() {
		list = append(append(list, jsontree.Quote(uri)...), ',')
	}
	if len(call.GetInputs()) == 0 {
		return append(list, "null]"...)
	}
	return append(append(list, call.GetInputs()...), ']')
}

// checkPin tightens the verdict for a tool whose definition is not trusted.
func (c *connection) checkPin(h *hearing) {
	if h.pin.State == "" || h.pin.State == pins.Trusted || h.verdict.Decision == pb.DecisionDeny {
		return
	}
	reason := fmt.Sprintf("The tool %q %s.", h.name, pins.Explain(h.pin.State))
	if h.pin.State != pins.Changed {
		h.overrule(denial(rulePins, fmt.Sprintf("Denied by rule %q: %s", rulePins, reason), "Ask the user to review it with `agentctl tools diff`."))
		return
	}
	if h.verdict.Decision == pb.DecisionApproval {
		h.verdict.Reason += " " + reason
	} else {
		h.verdict.Decision, h.verdict.Rule, h.verdict.Reason = pb.DecisionApproval, rulePins, reason
	}
	h.verdict.Trace = append(h.verdict.Trace, &pb.TraceStep{Rule: rulePins, Matched: true, Decision: pb.DecisionApproval, Detail: reason})
}

// checkPlaceholders lets a hidden value go back into the file that it came from,
// and keeps its placeholder from being written anywhere else.
func (c *connection) checkPlaceholders(h *hearing) {
	uses := h.call.GetPlaceholders()
	if len(uses) == 0 || h.onlyReads() {
		return
	}
	origin := c.origin(h)
	for _, use := range uses {
		var cause string
		switch {
		case !use.GetKnown():
			cause = "its value is not known on this connection"
		case len(use.GetOrigins()) == 0:
			cause = "its value was not read, exactly as it is on disk, from one local file by itself"
		case h.found.File == "" || !slices.Contains(use.GetOrigins(), origin) || !slices.Contains(h.found.Bodies, use.GetArgument()):
			cause = "its value can only go back into the contents of the file that it was read from"
		default:
			continue
		}
		h.refuse("placeholder",
			fmt.Sprintf("Denied by rule \"placeholder\": the argument %q holds a placeholder for a hidden secret, and %s.", use.GetArgument(), cause),
			"Writing it would lose the secret. Read the file again, or edit only the lines that hold no placeholder, or ask the user to make the change.")
		return
	}
	h.restores = true
}

func (c *connection) origin(h *hearing) string { return c.gate.digest("origin", []byte(h.found.File)) }

// overrule replaces the verdict, and keeps its trace.
func (h *hearing) overrule(v policy.Verdict) {
	v.Trace = append(h.verdict.Trace, &pb.TraceStep{Rule: v.Rule, Matched: true, Decision: v.Decision, Detail: v.Reason}) //nolint:gocritic // the old verdict is dropped
	h.verdict = v
}

// refuse denies the call in every mode.
func (h *hearing) refuse(rule, reason, advice string) {
	h.overrule(denial(rule, reason, advice))
	h.firm = true
}

func (h *hearing) observed() bool { return h.observe && !h.firm }

func (h *hearing) stops() bool {
	return h.verdict.Decision != pb.DecisionAllow && h.verdict.Decision != pb.DecisionTransform
}

func (h *hearing) forwards() bool { return h.observed() || !h.stops() }

func (h *hearing) asks() bool { return h.verdict.Decision == pb.DecisionApproval && !h.observed() }

func (h *hearing) onlyReads() bool {
	risk := facts.RiskOf(h.found.Facts.GetRisk())
	return risk&facts.Read != 0 && risk&(facts.Write|facts.Destructive|facts.Execute) == 0
}

// action is the tool or prompt, or else the method.
func (h *hearing) action() string { return cmp.Or(h.name, h.safe(h.call.GetMethod())) }

func (h *hearing) changes() []string {
	var changes []string
	if h.verdict.Decision == pb.DecisionDeny && !h.observed() {
		return nil
	}
	for _, change := range h.transformed {
		changes = append(changes, h.safe(change))
	}
	if h.restores {
		for _, use := range h.call.GetPlaceholders() {
			changes = append(changes, "restored a hidden secret in "+h.safe(use.GetArgument()))
		}
	}
	return slices.Compact(changes)
}

// maskedArguments hides secrets, and also whatever the policy keeps from the server.
func (h *hearing) maskedArguments() []byte {
	if h.rewritten == nil {
		return h.inArguments.Masked()
	}
	rewritten, _ := jsontree.Parse(h.rewritten, math.MaxInt) // a splice of what was parsed before
	return h.detector.ScanArguments(rewritten).Masked()
}

// mask hides the call's secrets in text that derives from it.
func (h *hearing) mask(text string) string {
	if h.inArguments.Clean() && h.elsewhere.Clean() {
		return h.masker.mask(text)
	}
	return h.elsewhere.Mask(h.inArguments.Mask(text))
}

// safe makes text fit to store or to send.
func (h *hearing) safe(text string) string { return shorten(h.mask(text)) }
