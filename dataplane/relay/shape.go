package relay

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/agentgate-mcp/agentgate/internal/jsontree"
)

// A shape names the protocol members of an object, or of each object in an array.
//
// The relay reads members by their exact names, but the parser at the other end
// may ignore case. "Name" beside "name" would then be obeyed without having been
// judged, so a variant of any member that the relay reads is refused.
type shape []member

type member struct {
	name  string
	inner shape
}

var (
	envelopeShape = shape{{name: "jsonrpc"}, {name: "id"}, {name: "method"}, {name: "params"}, {name: "result"}, {name: "error"}}

	metaShape     = shape{{name: "progressToken"}, {name: metaVersion}, {name: metaClientInfo}, {name: metaSubscription}}
	rootsShape    = shape{{"roots", shape{{name: "uri"}}}}
	resourceShape = shape{{name: "uri"}, {name: "text"}, {name: "blob"}, {name: "mimeType"}}
	leafShape     = shape{{name: "type"}, {name: "text"}, {name: "data"}, {name: "mimeType"}, {name: "uri"}, {"resource", resourceShape}}
	// A tool_result block, in a sampling request, holds more blocks.
	blockShape = shape{
		{name: "type"}, {name: "text"}, {name: "data"}, {name: "mimeType"}, {name: "uri"}, {"resource", resourceShape}, {"content", leafShape},
	}
	toolResultShape = shape{{"content", blockShape}, {name: "structuredContent"}, {name: "isError"}}

	paramsShape = shape{
		{name: "name"},
		{name: "arguments"},
		{name: "uri"},
		{name: "cursor"},
		{"_meta", metaShape},
		{"ref", shape{{name: "type"}, {name: "name"}, {name: "uri"}}},
		{name: "argument"},
		{"notifications", shape{{name: "resourceSubscriptions"}}},
		{name: "inputResponses"},
		{name: "requestState"},
		{name: "requestId"},
		{name: "progressToken"},
		{name: "task"},
		{name: "taskId"},
		{"result", toolResultShape},
		{"messages", shape{{"content", blockShape}}},
	}
	resultShape = shape{
		{"content", blockShape},
		{name: "structuredContent"},
		{name: "isError"},
		{name: "resultType"},
		{"contents", resourceShape},
		{"messages", shape{{"content", blockShape}}},
		{"tools", shape{
			{name: "name"}, {name: "title"}, {name: "description"}, {name: "inputSchema"}, {name: "outputSchema"}, {name: "annotations"},
		}},
		{"prompts", shape{{name: "name"}}},
		{"resources", shape{{name: "uri"}}},
		{"resourceTemplates", shape{{name: "uriTemplate"}}},
		{name: "nextCursor"},
		{name: "instructions"},
		{name: "inputRequests"},
		{name: "requestState"},
		{"task", shape{{name: "taskId"}}},
		{name: "taskId"},
		{"result", toolResultShape},
	}
)

// check returns what is wrong with the names in v, or "".
func (s shape) check(v jsontree.Value) string {
	for _, element := range v.Elements() {
		if problem := s.check(element); problem != "" {
			return problem
		}
	}
	var scratch []byte
	for name, value := range v.Members() {
		if problem := s.checkMember(name.Decode(&scratch), value); problem != "" {
			return problem
		}
	}
	return ""
}

func (s shape) checkMember(name []byte, value jsontree.Value) string {
	for _, known := range s {
		if string(name) != known.name {
			continue
		}
		if known.inner == nil {
			return ""
		}
		return known.inner.check(value)
	}
	for _, known := range s {
		if isVariant(name, known.name) {
			return fmt.Sprintf("a member's name differs only in case from %q", known.name)
		}
	}
	return ""
}

// isVariant reports whether some parser would take name for the ASCII name known.
// Going through upper case joins ſ with s, K with k, and ı with i; and a parser
// written in C stops at a NUL.
func isVariant(name []byte, known string) bool {
	for _, want := range known {
		got, width := utf8.DecodeRune(name)
		if width == 0 || unicode.ToLower(unicode.ToUpper(got)) != unicode.ToLower(want) {
			return false
		}
		name = name[width:]
	}
	return len(name) == 0 || name[0] == 0
}

// isDefined reports whether MCP says what a method's params and result hold. An
// extension may spell its own members as it likes.
func isDefined(method string) bool {
	family, _, _ := strings.Cut(strings.TrimPrefix(method, "notifications/"), "/")
	switch family {
	case "initialize", "server", "tools", "prompts", "resources", "completion", "subscriptions", "tasks",
		"sampling", "elicitation", "cancelled", "progress":
		return true
	}
	return false
}
