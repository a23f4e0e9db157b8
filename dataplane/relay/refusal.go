package relay

import (
	"errors"
	"strconv"
	"strings"

	"github.com/agentgate-mcp/agentgate/internal/jsontree"
	pb "github.com/agentgate-mcp/agentgate/proto/agentgate/v1"
)

// JSON-RPC error codes.
const (
	codeParse          = -32700
	codeInvalidRequest = -32600
	codeUnknownMethod  = -32601
	codeInvalidParams  = -32602
	CodeInternal       = -32603
	// CodeRefused lies outside the range that JSON-RPC and MCP keep for themselves.
	CodeRefused = -31001
)

const versionSkewText = pb.RefusalPrefix + "The call was not run: the daemon is newer than this agentgate, which cannot read its verdict. " +
	"Ask the user to restart this MCP server, or its client."

var errBadRewrite = errors.New("the daemon's rewrite of its arguments is not valid JSON")

func faultText(f *fault) string {
	return pb.RefusalPrefix + "The message was refused, and not passed on: " + f.reason + "."
}

func lostText(cause error) string {
	if _, ok := errors.AsType[Undelivered](cause); ok {
		return pb.RefusalPrefix + "The call was not run: " + cause.Error() + "."
	}
	return pb.RefusalPrefix + "No reply will come: " + cause.Error() + ". The request had been passed on, and may have taken effect."
}

func withheldText(cause string) string {
	return pb.RefusalPrefix + "The call did run, but its result was withheld: " + cause +
		". Do not repeat it if it changes anything; ask the user to look at `agentctl log`."
}

// unjudged is the refusal of a request for which there is no verdict to follow.
func (r *request) unjudged(cause error) *pb.Verdict {
	text := pb.RefusalPrefix + "The call was not run: " + cause.Error() + "."
	if r.ctx.Err() == nil {
		text += " Nothing is passed on without being judged and recorded. Ask the user to run `agentctl status`."
	}
	return &pb.Verdict{Message: text, Reason: cause.Error()}
}

// refusal is the answer to a request that its verdict stops.
func (r *request) refusal(verdict *pb.Verdict) []byte {
	var data []string
	if verdict.Rule != "" {
		data = append(data, "rule", quote(verdict.Rule))
	}
	if verdict.Reason != "" {
		data = append(data, "reason", quote(verdict.Reason))
	}
	if verdict.EventId != 0 {
		data = append(data, "event_id", strconv.FormatUint(verdict.EventId, 10))
	}
	return r.failure(verdict.Message, data)
}

// failure is a tool's error where that can be, because clients show it to the model.
// A caller that asked for a task could not read one.
func (r *request) failure(text string, data []string) []byte {
	if r.method != methodCallTool || r.fromServer || r.params.Get("task").Kind() > jsontree.Null {
		return errorReply(r.id, CodeRefused, text, data)
	}
	result := []string{"content", "[" + textBlock(text) + "]", "isError", "true"}
	if r.isModern() {
		result = append([]string{"resultType", `"complete"`}, result...)
	}
	return envelope("id", string(r.id), "result", object(result...))
}

func (m *message) isModern() bool { return m.params.Get("_meta", metaVersion).Exists() }

// ErrorReply is a transport's own answer to the request with this id, which may be nil.
func ErrorReply(id []byte, code int, text string) []byte { return errorReply(id, code, text, nil) }

// FaultReply is the answer that [Parsed.Refuse] leads to.
func FaultReply(id []byte, code int, reason string) []byte {
	return errorReply(id, code, faultText(&fault{code, reason}), nil)
}

// errorReply leaves out an id that is nil: MCP's schemas have no null id.
func errorReply(id []byte, code int, text string, data []string) []byte {
	body := []string{"code", strconv.Itoa(code), "message", quote(text)}
	if len(data) > 0 {
		body = append(body, "data", object(data...))
	}
	if id == nil {
		return envelope("error", object(body...))
	}
	return envelope("id", string(id), "error", object(body...))
}

func notification(method, params string) Message {
	return Message{Data: envelope("method", quote(method), "params", params), Method: method, Own: true}
}

func textBlock(text string) string { return object("type", `"text"`, "text", quote(text)) }

func envelope(members ...string) []byte {
	return []byte(object(append([]string{"jsonrpc", `"2.0"`}, members...)...))
}

// object joins names, each followed by the JSON of its value.
func object(members ...string) string {
	pairs := make([]string, 0, len(members)/2)
	for i := 0; i < len(members); i += 2 {
		pairs = append(pairs, quote(members[i])+":"+members[i+1])
	}
	return "{" + strings.Join(pairs, ",") + "}"
}

func quote(text string) string { return string(jsontree.Quote(text)) }
