package relay

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/agentgate-mcp/agentgate/dataplane/eventlog"
	pb "github.com/agentgate-mcp/agentgate/proto/agentgate/v1"
)

// event starts a log line about the message, free of secrets.
func (t *transit) event(decision, method string) eventlog.Event {
	e := eventlog.Event{Direction: eventlog.ToServer, Decision: decision, Method: method, ID: string(t.id)}
	if t.fromServer {
		e.Direction = eventlog.ToClient
	}
	if !slices.Contains(targeted, method) && listOf(method) == nil && !isEssential(method) {
		e.Method = t.x.conn.Mask(method)
	}
	if key := keyOf(t.id); key.isString {
		e.ID = t.x.conn.Mask(key.text)
	}
	return e
}

func (r *request) logVerdict(verdict *pb.Verdict) {
	decision := eventlog.Allowed
	switch {
	case refuses(verdict):
		decision = eventlog.Blocked
	case verdict.GetWouldRefuse():
		decision = eventlog.WouldBlock
	}
	if !r.x.conn.log.Wants(decision) || errors.Is(context.Cause(r.ctx), errCancelled) {
		return
	}
	e := r.event(decision, r.method)
	e.Reason, e.PolicyRule, e.PolicyPattern = verdict.GetReason(), verdict.GetRule(), verdict.GetPattern()
	e.Name, e.URI, e.Normalized, e.EventID = verdict.GetSafeName(), verdict.GetSafeUri(), verdict.GetNormalized(), verdict.GetEventId()
	r.x.conn.log.Write(e)
}

// recordFault notes, here and in the audit log, a message that the relay refused.
func (t *transit) recordFault(method, reason string) {
	c := t.x.conn
	c.gate.Fault(&pb.Call{Method: validText(method), FromServer: t.fromServer, Name: text(t.params.Get("name")), Fault: reason})
	e := t.event(eventlog.Blocked, method)
	e.Reason = reason
	c.log.Write(e)
}

func (t *transit) logFindings(about *call, findings []*pb.Finding) {
	for _, f := range findings {
		e := t.event(eventlog.Flagged, about.method)
		e.Name, e.URI, e.EventID = t.x.conn.Mask(about.name), about.verdict.GetSafeUri(), about.verdict.GetEventId()
		e.Reason = f.Kind + " in " + cmp.Or(f.Location, "the message") + ": " + f.Action
		e.SuspicionScore, e.SuspicionFlags, e.SuspicionExcerpt = f.Score, f.Flags, f.Excerpt
		e.PolicyRule, e.Classifier, e.ClassifierScore = f.Rule, f.Classifier, f.ClassifierScore
		t.x.conn.log.Write(e)
	}
}
