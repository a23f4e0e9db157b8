package relay

import (
	"slices"
	"strings"

	pb "github.com/agentgate-mcp/agentgate/proto/agentgate/v1"
)

// The methods that the relay tells apart.
const (
	methodInitialize   = "initialize"
	methodDiscover     = "server/discover"
	methodPing         = "ping"
	methodCallTool     = "tools/call"
	methodListTools    = "tools/list"
	methodGetPrompt    = "prompts/get"
	methodRead         = "resources/read"
	methodSubscribe    = "resources/subscribe"
	methodUnsubscribe  = "resources/unsubscribe"
	methodComplete     = "completion/complete"
	methodListen       = "subscriptions/listen"
	methodListRoots    = "roots/list"
	methodInitialized  = "notifications/initialized"
	methodCancelled    = "notifications/cancelled"
	methodProgress     = "notifications/progress"
	methodAcknowledged = "notifications/subscriptions/acknowledged"
	methodToolsChanged = "notifications/tools/list_changed"
	methodUpdated      = "notifications/resources/updated"
)

// Members of _meta in the modern era.
const (
	metaVersion      = "io.modelcontextprotocol/protocolVersion"
	metaCapabilities = "io.modelcontextprotocol/clientCapabilities"
	metaClientInfo   = "io.modelcontextprotocol/clientInfo"
	metaSubscription = "io.modelcontextprotocol/subscriptionId"
)

// targeted are the methods that name a tool, prompt or resource.
var targeted = []string{
	methodCallTool, methodGetPrompt, methodRead, methodSubscribe, methodUnsubscribe, methodComplete, methodListen,
}

// A list is one of the four kinds of thing that a server offers.
type list struct {
	kind     pb.ListKind
	method   string
	member   string // of the result, which holds the entries
	identity string // the member that names an entry
	family   string // as in capabilities, and in list_changed
}

var lists = []list{
	{pb.ListKind_LIST_KIND_TOOLS, methodListTools, "tools", "name", "tools"},
	{pb.ListKind_LIST_KIND_PROMPTS, "prompts/list", "prompts", "name", "prompts"},
	{pb.ListKind_LIST_KIND_RESOURCES, "resources/list", "resources", "uri", "resources"},
	{pb.ListKind_LIST_KIND_RESOURCE_TEMPLATES, "resources/templates/list", "resourceTemplates", "uriTemplate", "resources"},
}

// listOf returns the list that a method asks for, or nil.
func listOf(method string) *list {
	for i := range lists {
		if lists[i].method == method {
			return &lists[i]
		}
	}
	return nil
}

func isHandshake(method string) bool { return method == methodInitialize || method == methodDiscover }

// isEssential reports whether a message passes even when nothing can be judged,
// so that the client connects and can be told what is wrong.
func isEssential(method string) bool {
	return isHandshake(method) || method == methodPing || method == methodInitialized || method == methodCancelled
}

func isAboutTask(method string) bool {
	return strings.HasPrefix(method, "tasks/") || strings.HasPrefix(method, "notifications/tasks")
}

// isRoutine reports whether a client's message is protocol housekeeping.
func isRoutine(m *message) bool {
	return isEssential(m.method) || listOf(m.method) != nil || m.method == "logging/setLevel" ||
		strings.HasPrefix(m.method, "tasks/") || m.id == nil && strings.HasPrefix(m.method, "notifications/")
}

// imitatedMethod returns the method for which a lax server could mistake this one.
func imitatedMethod(method string) string {
	imitates := func(known string) bool { return isVariant([]byte(strings.TrimSpace(method)), known) }
	if slices.Contains(targeted, method) || listOf(method) != nil {
		return ""
	}
	if i := slices.IndexFunc(targeted, imitates); i >= 0 {
		return targeted[i]
	}
	if i := slices.IndexFunc(lists, func(l list) bool { return imitates(l.method) }); i >= 0 {
		return lists[i].method
	}
	return ""
}
