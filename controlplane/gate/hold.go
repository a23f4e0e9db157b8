package gate

import (
	"cmp"
	"fmt"
	"log/slog"
	"strings"
	"time"

	"github.com/agentgate-mcp/agentgate/controlplane/approval"
	"github.com/agentgate-mcp/agentgate/controlplane/audit"
	"github.com/agentgate-mcp/agentgate/controlplane/facts"
	"github.com/agentgate-mcp/agentgate/controlplane/notify"
	"github.com/agentgate-mcp/agentgate/controlplane/policy"
	"github.com/agentgate-mcp/agentgate/internal/memory"
	pb "github.com/agentgate-mcp/agentgate/proto/agentgate/v1"
)

// UnannouncedHold is the longest that a call waits when nobody can be told of it.
const UnannouncedHold = 10 * time.Second

// heldCall is a call that waits on its ticket.
type heldCall struct {
	hearing *hearing
	ticket  *approval.Ticket
	eventID uint64
	// ended is closed when the call is no longer held.
	ended chan struct{}
}

// hold makes a call wait for a person. If it cannot, it overrules the verdict and returns false.
func (c *connection) hold(b *batch, h *hearing) bool {
	desk := c.gate.Approvals
	switch {
	case c.hello.GetUnattended():
		why := policy.WhyHeld(h.verdict.Rule, h.verdict.Reason)
		h.refuse(h.verdict.Rule, fmt.Sprintf("Denied by rule %q: %s It needs a person's approval, and this server runs unattended.", h.verdict.Rule, why),
			"Do not retry; ask the user to allow it in the policy.")
		return false
	case c.hello.GetTransport() == pb.TransportHook:
		c.askThroughClient(b, h)
		return true
	}
	ticket := desk.Rejoin(c.binding(h), c)
	isNew := ticket == nil
	switch {
	case !isNew:
		h.approvalID = ticket.View.GetId()
	case !desk.HasRoom(c.session.ID):
		h.refuse("approvals", fmt.Sprintf("The call needs approval, but %d of this client's calls are waiting already.", approval.MaxOpen),
			"Ask the user to run `agentctl approvals watch`.")
		return false
	default:
		// A call that was held when the daemon restarted is asked about under the same id.
		h.approvalID = cmp.Or(c.earlier[recordKey{h.call.GetKey(), pb.KindCall}].GetApprovalId(), approval.NewID())
		ticket = c.ticketFor(h)
	}
	record := c.recordCall(b, h)
	b.afterCommit(func(failure error) {
		if failure != nil {
			if !isNew {
				desk.Leave(ticket)
			}
			c.settle(b, h, 0, failure)
			return
		}
		if isNew {
			ticket.View.EventId = record.GetId()
			desk.File(ticket, c, cmp.Or(h.verdict.TTL, c.gate.Settings.TTL))
		}
		held := &heldCall{h, ticket, record.GetId(), make(chan struct{})}
		c.held[h.call.GetKey()] = held
		wait := max(c.holdTime()-time.Duration(h.call.GetWaitedMs())*time.Millisecond, 0)
		b.sendHold(h, wait, fmt.Sprintf("%sWaiting for the user to answer approval %s.", pb.RefusalPrefix, h.approvalID))
		go c.await(held, wait)
	})
	c.commit(b) // so that the next call of this batch counts this one's ticket
	return true
}

// askThroughClient leaves the question to the client whose hook this is. For a
// hook, a Hold is the last word.
func (c *connection) askThroughClient(b *batch, h *hearing) {
	record := c.recordCall(b, h)
	b.durability = audit.Synced
	b.afterCommit(func(failure error) {
		if failure != nil {
			c.settle(b, h, 0, failure)
			return
		}
		c.labelSession(h, record.GetId()) // the answer is never heard, and may well be yes
		b.send(&pb.DaemonMessage{Body: &pb.DaemonMessage_Hold{Hold: &pb.Hold{
			Key: h.call.GetKey(), Message: h.explain(record.GetId()), Arguments: h.rewritten,
		}}})
	})
}

func (b *batch) sendHold(h *hearing, wait time.Duration, message string) {
	b.send(&pb.DaemonMessage{Body: &pb.DaemonMessage_Hold{Hold: &pb.Hold{
		Key: h.call.GetKey(), ApprovalId: h.approvalID, WaitMs: uint32(wait.Milliseconds()), Message: message,
	}}})
}

func (c *connection) holdTime() time.Duration {
	if hold, ok := c.gate.Settings.HoldByAgent[strings.ToLower(c.who.Agent)]; ok {
		return hold
	}
	return c.gate.Settings.Hold
}

// await ends a hold when its ticket is decided, or its time is up.
func (c *connection) await(held *heldCall, wait time.Duration) {
	announced := make(chan struct{})
	go c.announce(held.ticket, announced)
	reachable := func() bool {
		select {
		case <-announced:
			return true
		default:
			return c.gate.Approvals.Watched()
		}
	}
	waitFor := func(d time.Duration) (timedOut bool) {
		select {
		case <-held.ticket.Decided():
		case <-held.ended:
		case <-time.After(d):
			return true
		}
		return false
	}
	if waitFor(min(wait, UnannouncedHold)) && reachable() {
		waitFor(wait - UnannouncedHold)
	}
	c.inBatch(func(b *batch) {
		if c.held[held.hearing.call.GetKey()] == held {
			c.conclude(b, held, reachable())
		}
	})
}

// announce closes announced once the desktop has shown a pending approval.
func (c *connection) announce(ticket *approval.Ticket, announced chan<- struct{}) {
	select {
	case <-ticket.Decided():
		return
	default:
	}
	if !c.gate.Settings.Notify {
		return
	}
	view := ticket.View
	text := fmt.Sprintf("%s on %s %s", cmp.Or(view.GetTool(), view.GetMethod()), view.GetServer(), facts.Main(view.GetFacts()).GetValue())
	if err := notify.Show(c.stream.Context(), c.gate.Settings.Notifier, "AgentGate: approval "+view.GetId()+" is waiting", text); err != nil {
		slog.Warn("cannot show a notification", "cause", err)
		return
	}
	close(announced)
}

func (c *connection) unhold(held *heldCall) {
	delete(c.held, held.hearing.call.GetKey())
	close(held.ended)
	memory.Done(len(held.hearing.call.GetArguments()))
}

// conclude answers a held call according to how its ticket stands.
func (c *connection) conclude(b *batch, held *heldCall, reachable bool) {
	c.unhold(held)
	h, id := held.hearing, held.ticket.View.GetId()
	switch status, why := c.gate.Approvals.Leave(held.ticket); status {
	case approval.Approved:
		c.release(b, held, c.rehear(held))
		return
	case approval.Denied:
		reason := fmt.Sprintf("Denied by rule %q: the user denied approval %s.", h.verdict.Rule, id)
		if why != "" {
			reason += fmt.Sprintf(" Their reason: “%s”.", why)
		}
		h.refuse(h.verdict.Rule, reason, "Do not retry it, or try another way, unless the user says so.")
	case "":
		advice := "Make exactly the same call again to keep waiting."
		if !reachable {
			advice = fmt.Sprintf("Nobody has been notified, so tell the user to run `agentctl approvals approve %s`, or `agentctl open`, in a terminal of their own. Then make exactly the same call again.", id)
		}
		h.refuse(h.verdict.Rule, fmt.Sprintf("Approval %s is still pending, and the call has not run. %s", id, h.verdict.Reason), advice)
	default:
		h.refuse(h.verdict.Rule, fmt.Sprintf("Approval %s has %s, and the call has not run. %s", id, status, h.verdict.Reason), "Ask the user before making the call again.")
	}
	c.settle(b, h, held.eventID, nil)
}

// rehear judges an approved call again, since the policy and the disk may have changed.
func (c *connection) rehear(held *heldCall) *hearing {
	h, id := c.hear(held.hearing.call), held.ticket.View.GetId()
	switch {
	case h.verdict.Decision == pb.DecisionDeny:
	case c.binding(h) != held.ticket.Binding:
		h.refuse("approvals", fmt.Sprintf("The call has not run: its tool, or where its paths lead, changed while approval %s was pending.", id),
			"Make the call again, and the user will be asked afresh.")
	default:
		h.approve(id, "A person approved it.")
	}
	return h
}

// release settles a held call that needs no more answer.
func (c *connection) release(b *batch, held *heldCall, h *hearing) {
	h.continues = held.hearing.continues
	c.limit(h)
	record := approval.RecordOf(held.ticket.View, approval.Released)
	if !h.forwards() {
		record.Status, record.Decision, record.Rule = "refused", pb.DecisionDeny, h.verdict.Rule
	}
	record.CallId, record.Reason, record.Changes, record.PolicyDigest = held.eventID, h.safe(h.verdict.Reason), h.changes(), c.rules.state.Digest
	b.add(record, h.durability())
	b.afterCommit(func(failure error) { c.settle(b, h, held.eventID, failure) })
}

// reconsiderHeld settles the held calls that a new policy, a lockdown or a grant has
// answered, and ends the approvals that a retry would no longer need.
func (c *connection) reconsiderHeld(b *batch) {
	desk := c.gate.Approvals
	for _, held := range c.held {
		if h := c.reconsider(held.hearing.call); !h.asks() && desk.Supersede(held.ticket) {
			c.unhold(held)
			c.release(b, held, h)
		}
	}
	for _, ticket := range desk.AwaitingRetry(c) {
		if !c.reconsider(ticket.Call).asks() {
			desk.Retire(ticket)
		}
	}
}

func (c *connection) reconsider(call *pb.Call) *hearing {
	h := c.hear(call)
	h.observe = false // disabling is no answer to a question already asked
	c.excuse(h)
	return h
}
