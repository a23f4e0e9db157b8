package relay

import (
	"context"
	"slices"
	"time"

	"github.com/agentgate-mcp/agentgate/dataplane/gateclient"
	"github.com/agentgate-mcp/agentgate/internal/jsontree"
	pb "github.com/agentgate-mcp/agentgate/proto/agentgate/v1"
)

// A call is what must be known of a request to screen what comes back for it.
type call struct {
	method  string
	name    string
	verdict *pb.Verdict // nil if the daemon was not asked
}

// carryCall takes one message from the client to the server, and its reply back.
// It runs on a goroutine of its own; its place in the lanes keeps it in order.
func (r *request) carryCall() {
	growStack(0)
	defer r.settle()

	r.place.asking.wait()
	question, err := r.ask()
	r.place.asking.leave()
	verdict := r.awaitVerdict(question, err) // a held call steps aside meanwhile

	r.place.sending.wait()
	r.logVerdict(verdict)
	if refuses(verdict) {
		r.answer(r.refusal(verdict))
		return
	}
	toolsSeen := r.x.conn.tools.generation()
	data, err := r.rewrite(verdict)
	if err == nil {
		err = r.forward(data)
	}
	if err != nil {
		r.withdraw(question, err)
		return
	}
	if !r.expectsReply() {
		return
	}

	reply, err := r.awaitReply()
	if err != nil {
		r.conclude(verdict, r.abandon(err), 0, time.Since(r.forwarded))
		return
	}
	defer reply.settle()
	took := time.Since(r.forwarded)
	data, status := r.screenReply(reply, verdict, toolsSeen)
	r.conclude(verdict, status, len(reply.raw), took)
	r.deliver(reply, data)
	r.afterHandshake(reply)
}

// carryFromServer does the same for a server's request or notification, and for an
// error that names no request.
func (r *request) carryFromServer() {
	defer r.settle()

	r.place.asking.wait()
	s := r.beginScreening(r.x.conn.taskCall(r.method, r.params))
	question, err := r.ask()
	r.place.asking.leave()
	verdict := r.awaitVerdict(question, err)
	if !refuses(verdict) {
		if cause := s.finish(); cause != "" {
			verdict = &pb.Verdict{Message: pb.RefusalPrefix + "This message was withheld from the client: " + cause + ".", Reason: cause}
		}
	}

	r.place.sending.wait()
	if !s.hidden {
		r.logVerdict(verdict)
	}
	if refuses(verdict) {
		r.answer(r.refusal(verdict))
		return
	}
	if err := r.forward(r.edited(append(s.edits, r.offsetProgress()...))); err != nil {
		r.withdraw(question, err)
		return
	}
	r.afterAcknowledgement()
	if !r.expectsReply() {
		return
	}

	reply, err := r.awaitReply()
	if err != nil {
		r.abandon(err)
		return
	}
	defer reply.settle()
	r.deliver(reply, r.checkClientReply(reply))
}

// refuses is true of any verdict but a plain yes. No verdict means that none was needed.
func refuses(verdict *pb.Verdict) bool {
	return verdict != nil && verdict.Action != pb.Action_ACTION_FORWARD
}

// ask puts the request to the daemon. It returns nil if no verdict is needed.
func (r *request) ask() (*gateclient.Question, error) {
	c := r.x.conn
	if !r.fromServer {
		r.noteClient()
	}
	if r.isReply || isEssential(r.method) && !c.screensEssentials() {
		return nil, nil
	}
	if r.fromServer && !c.settings.Load().GetScreenMethods() {
		return nil, nil
	}
	settings, err := r.greet()
	if err != nil {
		return nil, err
	}
	routine := r.fromServer || isRoutine(&r.message)
	if routine && !settings.ScreenMethods && (settings.PolicyError == "" || r.id == nil) {
		return nil, nil
	}
	if r.method == methodCallTool && (settings.HasPins || r.delivery.NeedsTools) && !r.fromServer {
		if err := r.ensureTools(); err != nil && settings.HasPins && !settings.Observe {
			c.gate.Fault(&pb.Call{Method: r.method, Name: r.params.Get("name").Text(), Fault: validText(err.Error())})
			return nil, err
		}
	}
	if err := context.Cause(r.ctx); err != nil {
		return nil, err
	}
	if routine {
		return c.gate.Judge(&pb.Call{Method: validText(r.method), FromServer: r.fromServer, Routine: true}), nil
	}
	return c.gate.Judge(r.describe()), nil
}

func (c *Connection) screensEssentials() bool {
	settings := c.settings.Load()
	return settings.GetScreenMethods() && settings.GetPolicyError() == ""
}

// greet waits for Settings out of turn, so that many calls wait for a missing
// daemon side by side, not one after another.
func (r *request) greet() (*pb.Settings, error) {
	if r.x.conn.settings.Load() == nil {
		r.place.asking.leave()
	}
	return r.x.conn.Greet(r.ctx)
}

func (r *request) noteClient() {
	if r.method == methodInitialize {
		r.x.conn.declare(r.params.Get("clientInfo"))
	} else if info := r.params.Get("_meta", metaClientInfo); info.Exists() {
		r.x.conn.declare(info)
	}
	for _, response := range r.params.Get("inputResponses").Members() {
		r.x.conn.declareRoots(response)
	}
}

// describe says what the request would do, in the daemon's terms.
func (r *request) describe() *pb.Call {
	c := &pb.Call{Method: r.method, Arguments: r.arguments().Raw(), Inputs: r.params.Get("inputResponses").Raw()}
	switch r.method {
	case methodCallTool, methodGetPrompt:
		c.Name = r.params.Get("name").Text()
	case methodRead, methodSubscribe, methodUnsubscribe:
		c.Uris = []string{r.params.Get("uri").Text()}
	case methodComplete:
		c.Name, c.Inputs = r.params.Get("ref", "name").Text(), r.params.Get("argument").Raw()
		if uri := r.params.Get("ref", "uri"); uri.Kind() == jsontree.String {
			c.Uris = []string{uri.Text()}
		}
	case methodListen:
		for _, uri := range r.params.Get("notifications", "resourceSubscriptions").Elements() {
			c.Uris = append(c.Uris, uri.Text())
		}
	}
	c.ContinuesKey = r.x.conn.continued(&r.message)
	if arguments := r.arguments(); arguments.Exists() {
		c.Placeholders = r.x.conn.inspector.Placeholders(arguments)
	}
	return c
}

func (m *message) arguments() jsontree.Value {
	if slices.Contains(targeted, m.method) {
		return m.params.Get("arguments")
	}
	return m.params
}

// awaitVerdict turns every way of getting no verdict into a refusal.
func (r *request) awaitVerdict(question *gateclient.Question, err error) *pb.Verdict {
	var answer *pb.DaemonMessage
	if question != nil {
		h := hold{request: r}
		answer, err = question.Wait(r.ctx, h.begin)
		h.end()
	}
	verdict := answer.GetVerdict()
	switch {
	case err != nil && isEssential(r.method) && r.ctx.Err() == nil:
		return nil
	case err != nil:
		return r.unjudged(err)
	case question == nil, verdict.GetAction() == pb.Action_ACTION_FORWARD, verdict.GetAction() == pb.Action_ACTION_REFUSE:
		return verdict
	default:
		return &pb.Verdict{Message: versionSkewText, Reason: "the verdict was not understood", EventId: verdict.GetEventId()}
	}
}

// rewrite returns the request as its verdict says that it must go out.
func (r *request) rewrite(verdict *pb.Verdict) ([]byte, error) {
	arguments := r.arguments()
	if len(verdict.GetArguments()) == 0 && !verdict.GetRestore() || !arguments.Exists() {
		return r.raw, nil
	}
	final := arguments
	if len(verdict.Arguments) > 0 {
		var err error
		if final, err = jsontree.Parse(verdict.Arguments, r.x.conn.maxDepth()); err != nil {
			return nil, errBadRewrite
		}
	}
	var restores []jsontree.Edit
	if verdict.Restore {
		restores = r.x.conn.inspector.Restore(final, verdict.Origin)
	}
	return r.edited([]jsontree.Edit{arguments.Replace(final.Apply(restores))}), nil
}

func (m *message) edited(edits []jsontree.Edit) []byte {
	if len(edits) == 0 {
		return m.raw
	}
	return m.root.Apply(edits)
}

// withdraw settles a request that was allowed, but cannot be forwarded after all.
func (r *request) withdraw(question *gateclient.Question, cause error) {
	if question != nil {
		question.Withdraw()
	}
	r.answer(r.refusal(r.unjudged(cause)))
}

func (r *request) conclude(verdict *pb.Verdict, status string, size int, took time.Duration) {
	if verdict.GetEventId() != 0 {
		r.x.conn.gate.Conclude(&pb.Outcome{
			Key: verdict.Key, EventId: verdict.EventId, Status: status,
			DurationUs: uint64(took.Microseconds()), ResultBytes: uint64(size),
		})
	}
}

// checkClientReply returns what the server gets for the client's reply.
func (r *request) checkClientReply(p *reply) []byte {
	if r.x.conn.tools.isFetching() {
		// The server may need this reply to list its tools, for which a call ahead waits.
		p.place.leave()
	}
	result := p.root.Get("result")
	if p.fault == nil && r.method == methodListRoots {
		if problem := rootsShape.check(result); problem != "" {
			p.fault = &fault{codeInvalidRequest, problem}
		}
	}
	if p.fault != nil {
		p.recordFault(r.method, p.fault.reason)
		return errorReply(r.id, CodeInternal, pb.RefusalPrefix+"The client's reply was refused: "+p.fault.reason+".", nil)
	}
	if r.method == methodListRoots {
		p.place.asking.wait()
		r.x.conn.declareRoots(result)
	}
	return p.edited(r.respell(p))
}

// respell gives a reply the number that was asked with, as it was written: some
// servers answer 0 with 0.0, which a strict client does not take for the same.
func (r *request) respell(p *reply) []jsontree.Edit {
	if r.key.isString || string(p.id) == string(r.id) {
		return nil
	}
	return []jsontree.Edit{p.root.Get("id").Replace(r.id)}
}
