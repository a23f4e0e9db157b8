// Package approval keeps the calls that wait for a person. It holds them in
// memory only, so no restart can turn a question into a grant.
package approval

import (
	"cmp"
	"crypto/rand"
	"encoding/hex"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/agentgate-mcp/agentgate/controlplane/audit"
	pb "github.com/agentgate-mcp/agentgate/proto/agentgate/v1"
)

// MaxOpen is how many approvals one session may have open.
const MaxOpen = 256

// How an approval ends, as its record says.
const (
	Approved = "approved"
	Denied   = "denied"
	Expired  = "expired"
	// Withdrawn means that the call was cancelled, or its client has gone.
	Withdrawn = "withdrawn"
	// Superseded means that the policy, or a grant, settled the call first.
	Superseded = "superseded"
	// Released follows Approved or Superseded, when the call goes to its server.
	Released = "released"
)

// ErrGone answers for an approval that is not, or no longer, pending.
var ErrGone = errors.New("is not pending: it was answered, withdrawn or has expired")

// ErrScope answers for a scope that an approval does not offer.
var ErrScope = errors.New("cannot be approved with that scope")

// Ticket is one approval. It is used at most once, by the call that holds it.
type Ticket struct {
	// View is what the person sees. It does not change once the ticket is filed.
	View *pb.Approval
	// Call is the first try, secrets and all. It is for judging again, never for showing.
	Call *pb.Call
	// Binding names the client process, server, tool definition and exact
	// arguments. Only a call with the same one may take the ticket up again.
	Binding string
	// Effects makes an approval's scope and trust take hold. If it fails, the
	// approval stays pending.
	Effects func(answer *pb.AnswerApprovalRequest, by audit.Actor) error

	decided chan struct{}
	timer   *time.Timer

	// The desk's lock guards these.
	status, reason string
	owner          any  // the connection that last held it
	held           bool // a call is waiting on it now
}

// Decided is closed once the ticket is no longer pending.
func (t *Ticket) Decided() <-chan struct{} { return t.decided }

// Desk holds the open approvals.
type Desk struct {
	log      *audit.Log
	changed  func()
	watchers atomic.Int32

	mu      sync.Mutex
	tickets []*Ticket // oldest first
}

// NewDesk returns an empty desk. changed is called when what List returns changes.
func NewDesk(log *audit.Log, changed func()) *Desk { return &Desk{log: log, changed: changed} }

// NewID returns an id that is short enough to type. It is no secret: answering
// takes the control socket or a token.
func NewID() string {
	id := make([]byte, 4)
	_, _ = rand.Read(id) // it never fails
	return hex.EncodeToString(id)
}

// HasRoom reports whether a session may open another approval.
func (d *Desk) HasRoom(session string) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	open := 0
	for _, t := range d.tickets {
		if t.View.GetSession() == session {
			open++
		}
	}
	return open < MaxOpen
}

// File opens a ticket, held by a call of its owner's.
func (d *Desk) File(t *Ticket, owner any, ttl time.Duration) {
	now := time.Now()
	t.View.Created, t.View.Expires = pb.FormatTime(now), pb.FormatTime(now.Add(ttl))
	d.mu.Lock()
	defer d.mu.Unlock()
	t.decided, t.owner, t.held = make(chan struct{}), owner, true
	t.timer = time.AfterFunc(ttl, func() { d.Close(t, Expired) })
	d.tickets = append(d.tickets, t)
	d.changed()
}

// Rejoin gives a repeated call the ticket that an earlier try left open, if any.
func (d *Desk) Rejoin(binding string, owner any) *Ticket {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.expireOverdue()
	for _, t := range d.tickets {
		if t.Binding == binding && !t.held {
			t.owner, t.held = owner, true
			d.changed()
			return t
		}
	}
	return nil
}

// Leave lets go of a ticket. A pending one stays open for a retry, and status is
// empty. One that was decided is used up.
func (d *Desk) Leave(t *Ticket) (status, reason string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	t.held = false
	if t.status != "" {
		d.remove(t)
	}
	d.changed()
	return t.status, t.reason
}

// Close ends a ticket that nobody is going to use.
func (d *Desk) Close(t *Ticket, status string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.close(t, status)
}

// Supersede ends a ticket whose question has become moot, unless it is decided already.
func (d *Desk) Supersede(t *Ticket) (wasPending bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if t.status != "" {
		return false
	}
	d.close(t, Superseded)
	return true
}

// AwaitingRetry returns the open tickets of an owner's that no call holds.
func (d *Desk) AwaitingRetry(owner any) []*Ticket {
	d.mu.Lock()
	defer d.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(d.tickets), func(t *Ticket) bool { return t.owner != owner || t.held })
}

// Retire ends a ticket that a retry would not need, unless one has taken it up meanwhile.
func (d *Desk) Retire(t *Ticket) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if !t.held {
		d.close(t, Superseded)
	}
}

// Withdraw ends every ticket of a connection that has gone.
func (d *Desk) Withdraw(owner any) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, t := range slices.Clone(d.tickets) {
		if t.owner == owner {
			d.close(t, Withdrawn)
		}
	}
}

func (d *Desk) close(t *Ticket, status string) {
	if !d.remove(t) || t.status == Denied {
		return
	}
	if err := d.log.Append(audit.Committed, RecordOf(t.View, status)); err != nil {
		slog.Error("cannot record the end of an approval", "id", t.View.GetId(), "cause", err)
	}
	if t.status == "" {
		close(t.decided)
	}
	t.status = status
	d.changed()
}

func (d *Desk) remove(t *Ticket) (wasOpen bool) {
	i := slices.Index(d.tickets, t)
	if i >= 0 {
		d.tickets = slices.Delete(d.tickets, i, i+1)
		t.timer.Stop()
	}
	return i >= 0
}

// expireOverdue goes by the wall clock, since timers stand still while a laptop sleeps.
func (d *Desk) expireOverdue() {
	now := pb.FormatTime(time.Now())
	for _, t := range slices.Clone(d.tickets) {
		if t.View.GetExpires() < now {
			d.close(t, Expired)
		}
	}
}

// List returns the pending approvals, oldest first.
func (d *Desk) List() []*pb.Approval {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.expireOverdue()
	var pending []*pb.Approval
	for _, t := range d.tickets {
		if t.status == "" {
			view := proto.CloneOf(t.View)
			view.Waiting = t.held
			pending = append(pending, view)
		}
	}
	return pending
}

// Pending counts what List would return.
func (d *Desk) Pending() (count int) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, t := range d.tickets {
		if t.status == "" {
			count++
		}
	}
	return count
}

// Answer decides a pending approval. Of two answers at once, one gets ErrGone.
func (d *Desk) Answer(answer *pb.AnswerApprovalRequest, by audit.Actor) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.expireOverdue()
	i := slices.IndexFunc(d.tickets, func(t *Ticket) bool { return t.View.GetId() == answer.GetId() && t.status == "" })
	if i < 0 {
		return fmt.Errorf("approval %q %w", answer.GetId(), ErrGone)
	}
	t, record := d.tickets[i], RecordOf(d.tickets[i].View, Denied)
	record.Actor, record.Via, record.Reason = by.Name, by.Via, answer.GetReason()
	if answer.GetApprove() {
		record.Status, record.Scope = Approved, cmp.Or(answer.GetScope(), pb.ScopeOnce)
		if !offers(t.View, record.Scope) {
			return fmt.Errorf("approval %q %w; scope once always works", answer.GetId(), ErrScope)
		}
		if err := t.Effects(answer, by); err != nil {
			return err
		}
	} else {
		record.Decision = pb.DecisionDeny
	}
	if err := d.log.Append(audit.Synced, record); err != nil && answer.GetApprove() {
		return fmt.Errorf("the approval cannot be recorded: %w", err)
	}
	t.status, t.reason = record.Status, record.Reason
	close(t.decided)
	d.changed()
	return nil
}

func offers(view *pb.Approval, scope string) bool {
	return scope == pb.ScopeOnce ||
		scope == pb.ScopeSession && view.GetSessionScope() != "" ||
		scope == pb.ScopeAlways && view.GetAlwaysRule() != ""
}

// RecordOf starts the record of a step in an approval's life.
func RecordOf(view *pb.Approval, status string) *pb.Record {
	return &pb.Record{
		Kind: pb.KindApproval, Status: status, ApprovalId: view.GetId(), CallId: view.GetEventId(),
		Session: view.GetSession(), Agent: view.GetAgent(), Client: view.GetClient(), Server: view.GetServer(),
		Method: view.GetMethod(), Tool: view.GetTool(), Uri: view.GetUri(), Rule: view.GetRule(),
	}
}

// Watch notes that a person is being shown approvals, until stop is called.
func (d *Desk) Watch() (stop func()) {
	d.watchers.Add(1)
	return func() { d.watchers.Add(-1) }
}

// Watched reports whether a person is being shown approvals.
func (d *Desk) Watched() bool { return d.watchers.Load() > 0 }
