package relay

import (
	"crypto/sha256"
	"fmt"
	"slices"

	"github.com/agentgate-mcp/agentgate/internal/jsontree"
	pb "github.com/agentgate-mcp/agentgate/proto/agentgate/v1"
)

// A call can have a sequel: the result of a task that it started, or a second
// round that brings the input it asked for.

// A roundKey binds a continuation to the call, and the state, that it continues.
type roundKey [sha256.Size]byte

func keyOfRound(m *message, state jsontree.Value) (key roundKey) {
	hash := sha256.New()
	_, _ = fmt.Fprintf(hash, "%q %q %q %q ", m.method, m.params.Get("name").Text(), m.params.Get("uri").Text(), state.Text())
	hash.Write(m.params.Get("arguments").Raw())
	hash.Sum(key[:0])
	return key
}

// follow notes any sequel that a reply announces, and returns the call's outcome.
func (c *Connection) follow(r *request, about *call, reply jsontree.Value) (status string) {
	result := reply.Get("result")
	kind, taskID := result.Get("resultType"), result.Get("task", "taskId")
	if kind.Is("task") && !taskID.Exists() {
		taskID = result.Get("taskId")
	}
	switch {
	case reply.Get("error").Kind() > jsontree.Null:
		return pb.OutcomeError
	case about.verdict == nil || isAboutTask(r.method):
	case kind.Is("input_required"):
		key := keyOfRound(&r.message, result.Get("requestState"))
		c.mu.Lock()
		defer c.mu.Unlock()
		waiting, _ := c.rounds.take(key)
		c.rounds.put(key, append(waiting[max(0, len(waiting)-MaxRemembered):], about.verdict.Key))
		return pb.OutcomeInputRequired
	case taskID.Kind() == jsontree.String:
		c.mu.Lock()
		defer c.mu.Unlock()
		c.tasks.put(taskID.Text(), about)
		return pb.OutcomeTask
	case result.Get("isError").IsTrue():
		return pb.OutcomeToolError
	}
	return pb.OutcomeOK
}

// continued returns the key of the call whose input_required result m answers, or
// zero. Each such result can be continued once.
func (c *Connection) continued(m *message) uint64 {
	state := m.params.Get("requestState")
	if !state.Exists() && !m.params.Get("inputResponses").Exists() {
		return 0
	}
	key := keyOfRound(m, state)
	c.mu.Lock()
	defer c.mu.Unlock()
	waiting, found := c.rounds.take(key)
	if !found {
		return 0
	}
	if len(waiting) > 1 {
		c.rounds.put(key, slices.Clone(waiting[1:]))
	}
	return waiting[0]
}

// taskCall returns the call on whose terms a message is screened: for one about a
// task, the call that started it.
func (c *Connection) taskCall(method string, params jsontree.Value) *call {
	if !isAboutTask(method) || !params.Get("taskId").Exists() {
		return &call{method: method}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if about, found := c.tasks.get(params.Get("taskId").Text()); found {
		return about
	}
	return &call{method: methodCallTool}
}
