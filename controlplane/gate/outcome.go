package gate

import (
	"cmp"
	"slices"
	"unicode/utf8"

	"github.com/agentgate-mcp/agentgate/controlplane/audit"
	"github.com/agentgate-mcp/agentgate/controlplane/facts"
	"github.com/agentgate-mcp/agentgate/controlplane/session"
	pb "github.com/agentgate-mcp/agentgate/proto/agentgate/v1"
)

// MaxRounds is how many calls of one connection may wait for their next round,
// and still be spared a second approval or a second count against a rate limit.
const MaxRounds = 1024

// MaxWatchedPerCall is how many of the files that one call names can be watched for it.
const MaxWatchedPerCall = 64

// localFiles lists the files that a result's secrets may have come from.
func (h *hearing) localFiles() (files []string) {
	for _, target := range h.found.Facts.GetTargets() {
		if target.GetKind() == pb.TargetPath && !target.GetRemote() {
			files = append(files, facts.Resolved(target)...)
		}
	}
	files = slices.DeleteFunc(files, func(file string) bool { return !utf8.ValidString(file) })
	return files[:min(len(files), MaxWatchedPerCall)]
}

// forwardedCall is what is kept of a call until it ends.
type forwardedCall struct {
	eventID      uint64
	method, name string
	// identity is set if a next round is to be recognised.
	identity, approvalID string
}

func (c *connection) remember(h *hearing, eventID uint64) forwardedCall {
	call := forwardedCall{eventID: eventID, method: h.safe(h.call.GetMethod()), name: h.name, approvalID: h.approvalID}
	if h.approvalID != "" || len(h.verdict.Limits) > 0 {
		call.identity = c.identity(h)
	}
	return call
}

func (c *connection) noteOutcome(outcome *pb.Outcome) {
	c.outcomes++
	key := outcome.GetKey()
	call, known := c.forwarded[key]
	if outcome.GetStatus() != pb.OutcomeInputRequired || call.identity == "" || len(c.forwarded) > MaxRounds {
		delete(c.forwarded, key)
	}
	if c.earlier[recordKey{key, pb.KindOutcome}] != nil {
		return
	}
	if earlier := c.earlier[recordKey{key, pb.KindCall}]; !known {
		call = forwardedCall{method: earlier.GetMethod(), name: earlier.GetTool()}
	}
	c.unwritten = append(c.unwritten, c.outcomeRecord(outcome, call))
}

func (c *connection) outcomeRecord(outcome *pb.Outcome, call forwardedCall) *pb.Record {
	r := c.record(pb.KindOutcome, outcome.GetKey())
	r.CallId, r.Method, r.Tool = outcome.GetEventId(), call.method, call.name
	r.Status, r.DurationUs, r.ResultBytes = outcome.GetStatus(), outcome.GetDurationUs(), outcome.GetResultBytes()
	return r
}

// noteReport records findings, a restore or a sandbox event. The labels that
// findings give are set before the receipt lets the relay release the message.
func (c *connection) noteReport(b *batch, report *pb.Report) {
	r := c.earlier[recordKey{report.GetKey(), report.GetKind()}]
	if r == nil {
		r = c.record(report.GetKind(), report.GetKey())
		r.CallId, r.Method, r.Tool = report.GetEventId(), c.gate.label(report.GetMethod()), c.gate.label(report.GetName())
		r.Reason, r.Findings, r.Containment = c.gate.label(report.GetReason()), report.GetFindings(), report.GetContainment()
		r.Observed = r.Kind == pb.KindFinding && c.mode() == pb.ModeObserve
		b.add(r, audit.Committed)
	}
	if report.GetContainment() != nil {
		c.containment = report.GetContainment()
		c.publish()
	}
	b.afterCommit(func(failure error) {
		receipt := &pb.Receipt{Key: report.GetKey(), EventId: r.GetId()}
		if failure != nil {
			receipt.EventId, receipt.Failure = 0, c.gate.label(failure.Error())
		}
		c.labelFindings(r)
		b.send(&pb.DaemonMessage{Body: &pb.DaemonMessage_Receipt{Receipt: receipt}})
	})
	c.commit(b) // the next call of this batch must be judged with the labels
}

var findingLabels = map[string]string{pb.FindingSecret: pb.LabelPrivate, pb.FindingInjection: pb.LabelInjection}

func (c *connection) labelFindings(r *pb.Record) {
	for _, finding := range r.GetFindings() {
		if label, ok := findingLabels[finding.GetKind()]; ok {
			c.session.Label([]string{label}, session.Cause{
				EventID: cmp.Or(r.GetCallId(), r.GetId()), Server: c.who.Server, Tool: cmp.Or(r.GetTool(), r.GetMethod()),
			})
		}
	}
}
