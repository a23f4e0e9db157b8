// Package hook brings a client's built-in tools, which never speak MCP, before the daemon.
package hook

import (
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/agentgate-mcp/agentgate/dataplane/gateclient"
	"github.com/agentgate-mcp/agentgate/dataplane/vault"
	"github.com/agentgate-mcp/agentgate/internal/jsontree"
	pb "github.com/agentgate-mcp/agentgate/proto/agentgate/v1"
)

// MaxEventBytes is the size of the largest event that is judged.
const MaxEventBytes = 64 << 20

const preToolUse = "PreToolUse"

// opinion is Claude Code's hookSpecificOutput. Its decision is never "allow",
// which would skip the client's own permission check.
type opinion struct {
	Event    string         `json:"hookEventName"`
	Decision string         `json:"permissionDecision"`
	Reason   string         `json:"permissionDecisionReason"`
	Input    jsontext.Value `json:"updatedInput,omitzero"`
}

// ClaudeCode answers one PreToolUse event. It writes nothing for a call that the
// client may decide as usual. After an error, the call must be blocked.
func ClaudeCode(ctx context.Context, daemon *gateclient.Daemon, hello *pb.Hello, in io.Reader, out io.Writer) error {
	event, err := readEvent(in)
	if err != nil {
		return err
	}
	tool, input := event.Get("tool_name").Text(), event.Get("tool_input")
	if strings.HasPrefix(tool, "mcp__") {
		return nil // its shim judges it, and knows its schema and its placeholders
	}
	if folder := event.Get("cwd"); folder.Kind() == jsontree.String {
		hello.WorkingFolder = folder.Text()
	}
	// The stream is left to end with the process: the record is committed before the answer comes.
	stream := daemon.Attach(hello, deaf{})
	// No value is known here, so no placeholder can be restored.
	call := &pb.Call{Method: "tools/call", Name: tool, Arguments: input.Raw(), Placeholders: vault.New(nil).Uses(input)}
	o, err := ask(ctx, stream, call)
	if o == nil {
		return err
	}
	return json.MarshalWrite(out, map[string]*opinion{"hookSpecificOutput": o}, jsontext.AllowInvalidUTF8(true))
}

func readEvent(in io.Reader) (jsontree.Value, error) {
	text, err := io.ReadAll(io.LimitReader(in, MaxEventBytes+1))
	if err != nil {
		return jsontree.Value{}, fmt.Errorf("the event cannot be read: %w", err)
	}
	if len(text) > MaxEventBytes {
		return jsontree.Value{}, fmt.Errorf("the event is over the limit of %d MiB", MaxEventBytes>>20)
	}
	event, err := jsontree.Parse(text, jsontree.DefaultDepth)
	switch {
	case err != nil:
		err = fmt.Errorf("the event is not valid JSON: %w", err)
	case !event.Get("hook_event_name").Is(preToolUse):
		err = errors.New("the event's hook_event_name is not " + preToolUse)
	case event.Get("tool_name").Kind() != jsontree.String || event.Get("tool_input").Kind() != jsontree.Object:
		err = errors.New("the event needs a tool_name that is a string and a tool_input that is an object")
	}
	return event, err
}

// ask returns no opinion on a call that may go on as it is.
func ask(ctx context.Context, stream *gateclient.Stream, call *pb.Call) (*opinion, error) {
	ctx, stopWaiting := context.WithCancel(ctx)
	defer stopWaiting()
	var hold *pb.Hold
	answer, err := stream.Judge(call).Wait(ctx, func(last *pb.Hold) { hold = last; stopWaiting() })
	switch verdict := answer.GetVerdict(); {
	case hold != nil:
		return &opinion{preToolUse, "ask", hold.GetMessage(), hold.GetArguments()}, nil
	case err != nil:
		return nil, err
	case verdict.GetAction() == pb.Action_ACTION_REFUSE:
		return &opinion{preToolUse, "deny", verdict.GetMessage(), nil}, nil
	case verdict.GetAction() != pb.Action_ACTION_FORWARD:
		return nil, errors.New("the daemon's verdict is of a kind that this version does not know; run `agentctl daemon stop`")
	case verdict.GetArguments() != nil:
		// Claude Code takes a new input only along with "allow" or "ask".
		return &opinion{preToolUse, "ask", fmt.Sprintf("%sRule %q changed this call's input. (event %d)", pb.RefusalPrefix, verdict.GetRule(), verdict.GetEventId()), verdict.GetArguments()}, nil
	}
	return nil, nil
}

// deaf ignores settings and lists, which are about results. A hook sees none.
type deaf struct{}

func (deaf) ApplySettings(*pb.Settings) {}
func (deaf) ListsChanged([]pb.ListKind) {}
