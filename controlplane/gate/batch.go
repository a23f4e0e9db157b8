package gate

import (
	"github.com/agentgate-mcp/agentgate/controlplane/audit"
	pb "github.com/agentgate-mcp/agentgate/proto/agentgate/v1"
)

// batch gathers records, and the replies that may be sent only once those are committed.
type batch struct {
	records    []*pb.Record
	durability audit.Durability
	// Each is called in order, with the commit's error.
	steps    []func(failure error)
	messages []*pb.DaemonMessage
}

func (b *batch) add(record *pb.Record, durability audit.Durability) {
	b.records, b.durability = append(b.records, record), max(b.durability, durability)
}

func (b *batch) afterCommit(step func(failure error)) { b.steps = append(b.steps, step) }

func (b *batch) send(message *pb.DaemonMessage) { b.messages = append(b.messages, message) }

func (b *batch) sendVerdict(verdict *pb.Verdict) {
	b.send(&pb.DaemonMessage{Body: &pb.DaemonMessage_Verdict{Verdict: verdict}})
}

// inBatch is the one way in which a connection's state changes and its relay is answered.
func (c *connection) inBatch(fill func(*batch)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.closed {
		return
	}
	var b batch
	if c.rules == nil || c.rules.state != c.file.State() {
		c.bindRules()
		c.pushSettings(&b)
	}
	fill(&b)
	c.commit(&b)
	if len(b.messages) > 0 || len(c.unwritten) == 0 && c.agreed < c.outcomes {
		if len(c.unwritten) == 0 {
			c.agreed = c.outcomes
		}
		// A stream that has broken fails the next Recv too, which ends the connection.
		_ = c.stream.Send(&pb.AttachResponse{Messages: b.messages, CommittedOutcomes: c.agreed})
	}
}

// commit writes what the batch has gathered so far, and takes its steps.
func (c *connection) commit(b *batch) {
	var failure error
	if records := append(c.unwritten, b.records...); len(records) > 0 { //nolint:gocritic // unwritten keeps its length if this fails
		if failure = c.gate.Log.Append(b.durability, records...); failure == nil {
			c.unwritten = nil
		}
	}
	steps := b.steps
	b.records, b.durability, b.steps = nil, audit.Committed, nil
	for _, step := range steps {
		step(failure)
	}
}
