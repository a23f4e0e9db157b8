package relay

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/agentgate-mcp/agentgate/dataplane/gateclient"
	"github.com/agentgate-mcp/agentgate/dataplane/inspect"
	"github.com/agentgate-mcp/agentgate/internal/cores"
	"github.com/agentgate-mcp/agentgate/internal/jsontree"
	pb "github.com/agentgate-mcp/agentgate/proto/agentgate/v1"
)

// A screening is the check of one message from the server.
type screening struct {
	*transit
	about   *call
	observe bool

	edits    []jsontree.Edit
	findings []*pb.Finding
	withheld string // why the message must not pass
	hidden   bool   // it is about something that the policy hides, so nobody is told
}

// screenReply returns what the client gets for the server's reply, and the call's outcome.
func (r *request) screenReply(p *reply, verdict *pb.Verdict, toolsSeen uint64) (data []byte, status string) {
	about := &call{method: r.method, name: r.params.Get("name").Text(), verdict: verdict}
	if isAboutTask(r.method) {
		about = r.x.conn.taskCall(r.method, r.params)
	}
	result := p.root.Get("result")
	if p.fault == nil && isDefined(r.method) {
		if problem := resultShape.check(result); problem != "" {
			p.fault = &fault{codeInvalidRequest, problem}
		}
	}
	if p.fault != nil {
		p.recordFault(r.method, p.fault.reason)
		return r.failure(withheldText(p.fault.reason), nil), pb.OutcomeWithheld
	}

	// A poll for the task may follow on the heels of this reply.
	status = r.x.conn.follow(r, about, p.root)
	p.place.asking.wait()
	s := p.beginScreening(about)
	p.place.asking.leave()
	if l := listOf(r.method); l != nil && result.Kind() == jsontree.Object {
		if refusal := s.filterList(l, r, toolsSeen); refusal != "" {
			return r.failure(refusal, nil), pb.OutcomeWithheld
		}
	}
	s.filterResources(result, r.params.Get("uri").Text())
	s.commit()
	if isHandshake(r.method) {
		s.spareHandshake(result)
	}
	if s.withheld != "" {
		return r.failure(withheldText(s.withheld), nil), pb.OutcomeWithheld
	}
	return p.edited(append(s.edits, r.respell(p)...)), status
}

// beginScreening scans the message. That is done in its turn, since a secret that
// one message gives away stays hidden in the next.
func (t *transit) beginScreening(about *call) *screening {
	c := t.x.conn
	s := &screening{transit: t, about: about}
	settings := c.settings.Load()
	if settings == nil {
		if !isEssential(about.method) && about.method != "" || t.root.Get("result", "instructions").Exists() {
			s.withheld = "it cannot be scanned while there is no daemon"
		}
		return s
	}
	s.observe = settings.Observe
	if about.verdict != nil {
		s.observe = about.verdict.Observe
	}
	if t.id != nil && c.inspector.Classifies() {
		// A slow classifier may stall this message, but none behind it.
		t.place.asking.leave()
		t.place.sending.wait()
		t.place.leave()
	}
	defer cores.SpreadFor(len(t.raw))()
	found := c.inspector.Scan(t.root, inspect.Subject{
		Method: about.method, SecretAction: about.verdict.GetSecretAction(), Observe: s.observe,
		Origin: about.verdict.GetOrigin(), OriginFile: about.verdict.GetOriginFile(), Files: about.verdict.GetFiles(),
		Tool: c.ToolDefinition(about.name),
	})
	s.edits, s.findings, s.withheld = found.Edits, found.Findings, found.Blocked
	return s
}

// finish completes the screening of a request or notification, and says why it is withheld.
func (s *screening) finish() string {
	if s.method == methodUpdated && s.withheld == "" {
		if dropped := s.hiddenResources([]string{text(s.params.Get("uri"))}); len(dropped) > 0 {
			s.withheld, s.hidden = "the policy hides its resource", true
			return s.withheld
		}
	}
	if isDefined(s.method) {
		s.filterResources(s.params, "")
	}
	s.commit()
	return s.withheld
}

// commit has the findings recorded, and the session labelled, before anything is released.
func (s *screening) commit() {
	if len(s.findings) == 0 {
		return
	}
	s.logFindings(s.about, s.findings)
	eventID, err := awaitReceipt(s.x.conn.gate.Report(&pb.Report{
		Kind: pb.KindFinding, EventId: s.about.verdict.GetEventId(), Method: validText(s.about.method),
		Name: s.about.name, Reason: s.withheld, Findings: s.findings,
	}))
	switch {
	case err == nil && s.withheld != "":
		s.withheld += fmt.Sprintf(" (event %d)", eventID)
	case err != nil && s.withheld == "" && !s.observe:
		s.withheld = "what was found in it could not be recorded: " + err.Error()
	}
}

func awaitReceipt(question *gateclient.Question) (eventID uint64, err error) {
	answer, err := question.Wait(context.Background(), nil)
	switch receipt := answer.GetReceipt(); {
	case err != nil:
		return 0, err
	case receipt == nil:
		return 0, errUnreadable
	case receipt.Failure != "":
		return 0, errors.New(receipt.Failure)
	default:
		return receipt.EventId, nil
	}
}

var errUnreadable = errors.New("the daemon's answer could not be read; restart this MCP server")

// spareHandshake drops the instructions, rather than the connection, if only they are at fault.
func (s *screening) spareHandshake(result jsontree.Value) {
	elsewhere := func(f *pb.Finding) bool { return !strings.HasSuffix(f.Location, "instructions") }
	instructions := result.Get("instructions")
	if s.withheld == "" || !instructions.Exists() || slices.ContainsFunc(s.findings, elsewhere) {
		return
	}
	s.x.conn.log.Say("the server's instructions were left out: " + s.withheld)
	s.edits = append(s.edits, result.Remove(func(_ int, value jsontree.Value) bool { return value == instructions })...)
	s.withheld = ""
}
