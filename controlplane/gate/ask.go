package gate

import (
	"cmp"
	"encoding/json/jsontext"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/agentgate-mcp/agentgate/controlplane/approval"
	"github.com/agentgate-mcp/agentgate/controlplane/audit"
	"github.com/agentgate-mcp/agentgate/controlplane/facts"
	"github.com/agentgate-mcp/agentgate/controlplane/pins"
	"github.com/agentgate-mcp/agentgate/controlplane/policy"
	"github.com/agentgate-mcp/agentgate/controlplane/policystore"
	"github.com/agentgate-mcp/agentgate/controlplane/session"
	pb "github.com/agentgate-mcp/agentgate/proto/agentgate/v1"
)

// identity names a call exactly: client process, server, tool definition,
// arguments, and where its paths lead now. A model that repeats a call may order
// and space its members differently.
func (c *connection) identity(h *hearing) string {
	arguments, err := jsontext.AppendFormat(nil, h.call.GetArguments(),
		jsontext.ReorderRawObjects(true), jsontext.PreserveRawStrings(true), jsontext.AllowInvalidUTF8(true))
	if err != nil {
		arguments = h.call.GetArguments()
	}
	var resolved []string
	for _, target := range h.found.Facts.GetTargets() {
		resolved = append(resolved, facts.Resolved(target)...)
	}
	slices.Sort(resolved)
	return c.gate.digest("call", arguments, fmt.Appendf(nil, "%q %v", [][]string{
		{c.session.ID, c.pins.ID, c.who.Server, c.who.Agent, c.file.Path, h.call.GetMethod(), h.call.GetName(), h.pin.Digest},
		h.call.GetUris(), resolved,
	}, h.call.GetFromServer()))
}

func (c *connection) binding(h *hearing) string {
	return c.gate.digest("approval", []byte(c.identity(h)), h.call.GetInputs())
}

// excuse spares a call the question if a person has already answered it: for an
// earlier round of the same call, or for like calls in this session.
func (c *connection) excuse(h *hearing) {
	if earlier, ok := c.forwarded[h.call.GetContinuesKey()]; ok {
		delete(c.forwarded, h.call.GetContinuesKey())
		h.continues = earlier.identity != "" && earlier.identity == c.identity(h)
		if h.continues && h.asks() && earlier.approvalID != "" {
			h.approve(earlier.approvalID, "It continues a call that was approved.")
		}
	}
	if h.asks() {
		if id := c.session.Granted(c.likeness(h)); id != "" {
			h.approve(id, "A person allowed calls like it for this session.")
		}
	}
}

func (h *hearing) approve(approvalID, reason string) {
	h.approvalID, h.verdict.Decision, h.verdict.Reason = approvalID, pb.DecisionAllow, reason
	if h.rewritten != nil {
		h.verdict.Decision = pb.DecisionTransform
	}
}

// likeness is nil unless only the policy's own rules ask about the call. A guard,
// a changed tool and self-protection are answered one call at a time.
func (c *connection) likeness(h *hearing) *session.Likeness {
	if h.firm || h.pin.State == pins.Changed || len(h.verdict.Guards) > 0 {
		return nil
	}
	return c.ruleLikeness(h)
}

func (c *connection) ruleLikeness(h *hearing) *session.Likeness {
	var asking []string
	for _, step := range h.verdict.Trace {
		if step.GetDecision() == pb.DecisionApproval && step.GetRule() != rulePins && !slices.Contains(h.verdict.Guards, step.GetRule()) {
			asking = append(asking, step.GetRule())
		}
	}
	if len(asking) == 0 {
		asking = []string{h.verdict.Rule}
	}
	return session.LikenessOf(c.pins.ID+" "+c.who.Server, cmp.Or(h.call.GetName(), h.call.GetMethod()), h.found.Facts, asking)
}

// ticketFor prepares all that the person sees of a call, and what each answer would do.
func (c *connection) ticketFor(h *hearing) *approval.Ticket {
	view := &pb.Approval{
		Id: h.approvalID, Session: c.session.ID, Agent: c.who.Agent, Client: c.who.Client, Server: c.who.Server,
		Method: h.safe(h.call.GetMethod()), Tool: h.name, Uri: h.uri, Facts: facts.Mask(h.found.Facts, h.mask),
		Arguments: approval.Arguments(h.maskedArguments()), Diff: approval.Diff(h.found.File, h.request.Arguments, h.found.Bodies, h.mask),
		Rule: h.verdict.Rule, Reason: h.safe(h.verdict.Reason), Story: c.session.Story(), PolicyFile: c.rules.policyFile,
		OffersFalseAlarm: slices.Contains(h.verdict.GuardLabels, pb.LabelInjection),
	}
	e := &effects{c: c, view: view, place: c.place, request: h.request, destinations: h.verdict.Destinations}
	if h.pin.State == pins.Changed {
		e.tools = c.toolChanges()
		view.ToolDiff = e.tools.Diff
	}
	// A guard asks once for each destination, so a scope is about the rules alone.
	if !h.firm && cmp.Or(h.verdict.Unguarded, h.verdict.Decision) == pb.DecisionApproval && h.verdict.Rule != rulePins {
		if e.likeness = c.ruleLikeness(h); e.likeness != nil {
			view.SessionScope = h.safe(e.likeness.Describe(c.who.Server))
		}
		e.request.Cleared = func(string) bool { return true }
		e.note = "Approved on " + time.Now().Format(time.DateOnly) + "."
		if draft, err := e.draft(c.rules.state.Source); err == nil && h.mask(draft.Rule) == draft.Rule {
			view.AlwaysRule = draft.Rule
		}
	}
	return &approval.Ticket{View: view, Call: h.call, Binding: c.binding(h), Effects: e.apply}
}

// effects is what approving a call does besides releasing it. It runs outside the
// connection's lock, so it uses only those parts of the connection that never change.
type effects struct {
	c            *connection
	view         *pb.Approval
	place        *facts.Place
	request      policy.Request
	note         string
	likeness     *session.Likeness
	destinations []string
	tools        *pins.Changes
}

func (e *effects) draft(source []byte) (*policy.Draft, error) {
	return policy.DraftRule(source, e.place, &e.request, pb.DecisionAllow, e.note)
}

func (e *effects) apply(answer *pb.AnswerApprovalRequest, by audit.Actor) error {
	if answer.GetScope() == pb.ScopeAlways {
		if err := e.writeRule(by); err != nil {
			return err
		}
	}
	if e.tools != nil {
		if err := e.c.pins.Accept(e.tools, by); err != nil {
			return err
		}
	}
	if answer.GetFalseAlarm() && e.view.GetOffersFalseAlarm() {
		record := &pb.Record{
			Kind: pb.KindSession, Session: e.view.GetSession(), Status: "false_alarm", Actor: by.Name, Via: by.Via,
			Reason: "A suspected prompt injection was called a false alarm.",
		}
		if err := e.c.gate.Log.Append(audit.Committed, record); err != nil {
			return err
		}
		e.c.session.Unlabel(pb.LabelInjection)
	}
	if answer.GetScope() == pb.ScopeSession {
		e.c.session.Grant(e.view.GetId(), e.view.GetSessionScope(), e.likeness)
	}
	e.c.session.Clear(e.destinations)
	e.c.gate.RulesChanged.Fire() // other held calls may need no answer now
	return nil
}

// writeRule adds the rule that was shown to the policy as it now is on disk.
func (e *effects) writeRule(by audit.Actor) error {
	source, err := e.c.file.Read()
	if err != nil {
		return err
	}
	draft, err := e.draft(source)
	if err != nil {
		return fmt.Errorf("the rule cannot be added to the policy: %w", err)
	}
	if conditionsOf(draft.Rule) != conditionsOf(e.view.GetAlwaysRule()) {
		return errors.New("the policy has changed, and the rule would not be the one that was shown; approve with another scope")
	}
	return e.c.file.Save(draft.Source, policystore.Digest(source), by)
}

// conditionsOf is a drafted rule less its id, which depends on the ids already in use.
func conditionsOf(rule string) string {
	return strings.Join(slices.DeleteFunc(strings.Split(rule, "\n"), func(line string) bool { return strings.Contains(line, "- id: ") }), "\n")
}
