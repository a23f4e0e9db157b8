package gate

import (
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/agentgate-mcp/agentgate/controlplane/approval"
	"github.com/agentgate-mcp/agentgate/controlplane/audit"
	"github.com/agentgate-mcp/agentgate/controlplane/facts"
	"github.com/agentgate-mcp/agentgate/controlplane/policy"
	"github.com/agentgate-mcp/agentgate/controlplane/session"
	pb "github.com/agentgate-mcp/agentgate/proto/agentgate/v1"
)

// judge settles one call, or holds it for a person.
func (c *connection) judge(b *batch, call *pb.Call) {
	if call.GetFault() != "" {
		c.noteFault(b, call)
		return
	}
	h := c.hear(call)
	c.excuse(h)
	if h.asks() && c.hold(b, h) {
		return
	}
	c.limit(h)
	if call.GetRoutine() && h.verdict.Decision == pb.DecisionAllow {
		b.sendVerdict(c.verdictOf(h, 0))
		return
	}
	record := c.recordCall(b, h)
	b.afterCommit(func(failure error) { c.settle(b, h, record.GetId(), failure) })
	if h.forwards() && c.gainsLabel(h) {
		c.commit(b) // the next call of this batch must be judged with the label
	}
}

// limit counts a call that is about to go out against its rules' rate limits.
func (c *connection) limit(h *hearing) {
	if len(h.verdict.Limits) == 0 || h.verdict.Decision == pb.DecisionDeny || h.continues {
		return
	}
	if over := c.gate.limiter.Take(c.file.Path, h.verdict.Limits, time.Now()); over != nil {
		h.overrule(*over)
	}
}

// recordCall adds the call's record to the batch, unless a daemon already made
// the same one before the relay reconnected.
func (c *connection) recordCall(b *batch, h *hearing) *pb.Record {
	if earlier := c.earlier[recordKey{h.call.GetKey(), pb.KindCall}]; earlier != nil && earlier.GetDecision() == h.verdict.Decision &&
		earlier.GetObserved() == h.observed() {
		return earlier
	}
	r := c.record(pb.KindCall, h.call.GetKey())
	r.Method, r.FromServer, r.Tool, r.Uri = h.safe(h.call.GetMethod()), h.call.GetFromServer(), h.name, h.uri
	if len(h.call.GetArguments()) > 0 {
		r.Arguments, r.ArgumentsDigest = string(h.maskedArguments()), c.gate.digest("arguments", h.call.GetArguments())
	}
	r.Facts, r.Trace = facts.Mask(h.found.Facts, h.mask), facts.MaskTrace(h.verdict.Trace, h.mask)
	r.Decision, r.Observed, r.Rule, r.Reason = h.verdict.Decision, h.observed(), h.verdict.Rule, h.safe(h.verdict.Reason)
	r.Changes, r.ApprovalId, r.Hook = h.changes(), h.approvalID, h.request.Hook
	r.PolicyFile, r.PolicyDigest, r.ProjectRoot = c.rules.policyFile, c.rules.state.Digest, c.rules.projectRoot
	b.add(r, h.durability())
	return r
}

// durability is Synced for a call that goes out and may change something.
func (h *hearing) durability() audit.Durability {
	if h.forwards() && !h.onlyReads() {
		return audit.Synced
	}
	return audit.Committed
}

// settle answers a call whose record has been committed, or has failed to be.
func (c *connection) settle(b *batch, h *hearing, eventID uint64, failure error) {
	if failure != nil {
		eventID = 0
		h.refuse("audit-log", fmt.Sprintf("The call was refused because it cannot be recorded: %v.", failure), "Ask the user to run `agentctl status`.")
	}
	if h.forwards() {
		c.forwarded[h.call.GetKey()] = c.remember(h, eventID)
		c.labelSession(h, eventID)
	}
	b.sendVerdict(c.verdictOf(h, eventID))
}

func (c *connection) verdictOf(h *hearing, eventID uint64) *pb.Verdict {
	v := &pb.Verdict{
		Key: h.call.GetKey(), Action: pb.Action_ACTION_REFUSE, EventId: eventID, Observe: h.observe, WouldRefuse: h.observed() && h.stops(),
		Rule: h.verdict.Rule, Pattern: h.safe(h.verdict.Pattern), Reason: h.safe(h.verdict.Reason),
		Normalized: h.safe(h.verdict.Normalized), SafeName: h.name, SafeUri: h.uri,
	}
	if !h.forwards() {
		v.Message = h.explain(eventID)
		return v
	}
	v.Action, v.SecretAction = pb.Action_ACTION_FORWARD, c.rules.SecretAction(c.who.Server, h.call.GetName())
	v.Restore = h.restores
	if !h.observe {
		v.Arguments = h.rewritten
	}
	if h.found.File != "" && utf8.ValidString(h.found.File) {
		v.Origin, v.OriginFile = c.origin(h), h.found.File
	} else {
		v.Files = h.localFiles()
	}
	return v
}

// explain is the text that the model reads in place of a result.
func (h *hearing) explain(eventID uint64) string {
	parts := []string{h.safe(h.verdict.Reason), h.safe(h.verdict.Advice)}
	if eventID != 0 {
		parts = append(parts, fmt.Sprintf("(event %d)", eventID))
	}
	return pb.RefusalPrefix + strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), " ")
}

func (c *connection) gainsLabel(h *hearing) bool {
	return slices.ContainsFunc(h.found.Gives, func(label string) bool { return !slices.Contains(h.found.Facts.GetLabels(), label) })
}

// labelSession runs before the verdict is sent, so no call that has seen this
// one's result can be judged without its labels.
func (c *connection) labelSession(h *hearing, eventID uint64) {
	if len(h.found.Gives) > 0 {
		c.session.Label(h.found.Gives, session.Cause{
			EventID: eventID, Server: c.who.Server, Tool: h.action(), Target: h.safe(facts.Main(h.found.Facts).GetValue()),
		})
	}
}

// noteFault records a message that the relay refused by itself.
func (c *connection) noteFault(b *batch, call *pb.Call) {
	if c.earlier[recordKey{call.GetKey(), pb.KindCall}] != nil {
		return
	}
	r := c.record(pb.KindCall, call.GetKey())
	r.Method, r.FromServer, r.Tool = c.gate.label(call.GetMethod()), call.GetFromServer(), c.gate.label(call.GetName())
	r.Decision, r.Rule, r.Reason = pb.DecisionDeny, "protocol", c.gate.label(call.GetFault())
	b.add(r, audit.Committed)
}

// withdraw ends a call that the relay will never forward.
func (c *connection) withdraw(b *batch, key uint64) {
	c.commit(b) // the call may be earlier in this very batch
	if held := c.held[key]; held != nil {
		c.gate.Approvals.Close(held.ticket, approval.Withdrawn)
		c.unhold(held)
	}
	if call, ok := c.forwarded[key]; ok {
		delete(c.forwarded, key)
		b.add(c.outcomeRecord(&pb.Outcome{Key: key, EventId: call.eventID, Status: pb.OutcomeCancelled}, call), audit.Committed)
	}
}

// denial is a refusal that comes from the gate rather than from a rule of the policy.
func denial(rule, reason, advice string) policy.Verdict {
	return policy.Verdict{Decision: pb.DecisionDeny, Rule: rule, Reason: reason, Advice: advice}
}
