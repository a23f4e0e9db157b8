package inspect

import (
	"bytes"
	"encoding/base64"
	"hash/maphash"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/agentgate-mcp/agentgate/internal/injection"
	"github.com/agentgate-mcp/agentgate/internal/jsontree"
)

// This file is all that the package knows of MCP's message shapes. Every string
// is text to be scanned, unless a function here says otherwise.

// entriesOf returns the array of a list's entries, if the message is a list.
func entriesOf(root jsontree.Value, method string) jsontree.Value {
	var entries jsontree.Value
	switch method {
	case "tools/list", "prompts/list", "resources/list":
		entries = root.Get("result", strings.TrimSuffix(method, "/list"))
	case "resources/templates/list":
		entries = root.Get("result", "resourceTemplates")
	}
	if entries.Kind() != jsontree.Array {
		return jsontree.Value{}
	}
	return entries
}

func sourceOf(method string) injection.Source {
	switch method {
	case "resources/read":
		return injection.Resource
	case "prompts/get", "sampling/createMessage":
		return injection.Prompt
	case "initialize", "server/discover":
		return injection.Description
	}
	return injection.ToolResult
}

// isWorthClassifying leaves out housekeeping, and the notifications that the relay must keep in order.
func isWorthClassifying(root jsontree.Value, method string) bool {
	if !root.Get("id").Exists() {
		return root.Get("method").Is("notifications/tasks")
	}
	return !slices.Contains([]string{"ping", "roots/list", "logging/setLevel", "completion/complete"}, method)
}

// bodies returns the objects that hold a message's content: its result or
// parameters, a task's result within those, and the requests that they embed.
func bodies(root jsontree.Value) []jsontree.Value {
	outer := []jsontree.Value{root.Get("result"), root.Get("result", "result"), root.Get("params"), root.Get("params", "result")}
	all := outer
	for _, body := range outer {
		for _, request := range body.Get("inputRequests").Members() {
			all = append(all, request.Get("params"))
		}
	}
	return all
}

// samplingRequests returns the sampling requests that a message embeds. They are
// prompts, even though they arrive in a tool's result.
func samplingRequests(root jsontree.Value) (requests []jsontree.Value) {
	for _, body := range bodies(root) {
		for _, request := range body.Get("inputRequests").Members() {
			if request.Get("method").Is("sampling/createMessage") {
				requests = append(requests, request)
			}
		}
	}
	return requests
}

// protocolTokens returns the strings that the client must send back, or match,
// exactly. They are opaque, often look like keys, and are not shown to a model.
func protocolTokens(root jsontree.Value) map[jsontree.Value]bool {
	tokens := map[jsontree.Value]bool{root.Get("id"): true}
	for _, body := range bodies(root) {
		for _, path := range [][]string{
			{"nextCursor"},
			{"requestState"},
			{"taskId"},
			{"task", "taskId"},
			{"progressToken"},
			{"requestId"},
			{"elicitationId"},
			{"_meta", "progressToken"},
			{"_meta", "io.modelcontextprotocol/related-task", "taskId"},
			{"_meta", "io.modelcontextprotocol/subscriptionId"},
		} {
			tokens[body.Get(path...)] = true
		}
		for key := range body.Get("inputRequests").Members() {
			tokens[key] = true
		}
		for _, task := range body.Get("tasks").Elements() {
			tokens[task.Get("taskId")] = true
		}
	}
	for _, elicitation := range root.Get("error", "data", "elicitations").Elements() {
		tokens[elicitation.Get("elicitationId")] = true
	}
	return tokens
}

// A payload is base64 at a place where the protocol puts it.
type payload struct {
	// text is its decoded content, if that is text.
	text []byte
}

// payloads are keyed by a hash of their JSON, because servers repeat a result's
// images in its structured content, and the copy is no more text than the original.
type payloads struct {
	seed   maphash.Seed
	byHash map[uint64]payload
}

func mayNamePayload(name []byte) bool { return string(name) == "data" || string(name) == "blob" }

func findPayloads(root jsontree.Value) *payloads {
	p := &payloads{maphash.MakeSeed(), map[uint64]payload{}}
	for _, body := range bodies(root) {
		p.addBlocks(body.Get("content"))
		for _, resource := range body.Get("contents").Elements() {
			p.addResource(resource)
		}
		for _, message := range body.Get("messages").Elements() {
			p.addBlocks(message.Get("content"))
		}
	}
	return p
}

func (p *payloads) get(value jsontree.Value) (found payload, ok bool) {
	if len(p.byHash) > 0 {
		found, ok = p.byHash[maphash.Bytes(p.seed, value.Raw())]
	}
	return found, ok
}

// addBlocks takes one content block or a list of them.
func (p *payloads) addBlocks(content jsontree.Value) {
	for _, block := range content.Elements() {
		p.addBlocks(block)
	}
	switch kind := content.Get("type"); {
	case kind.Is("image"), kind.Is("audio"):
		p.add(content.Get("data"), false)
	case kind.Is("resource"):
		p.addResource(content.Get("resource"))
	case kind.Is("tool_result"):
		p.addBlocks(content.Get("content"))
	}
}

func (p *payloads) addResource(resource jsontree.Value) {
	family, _, _ := strings.Cut(resource.Get("mimeType").Text(), "/")
	// Servers label any file that they do not know, such as .env, as application/octet-stream.
	p.add(resource.Get("blob"), family != "image" && family != "audio" && family != "video")
}

func (p *payloads) add(value jsontree.Value, mayBeText bool) {
	var scratch []byte
	encoded := value.Decode(&scratch)
	// Words are not base64, whatever the member is called.
	if len(encoded) == 0 || bytes.IndexByte(encoded, ' ') >= 0 {
		return
	}
	decoded, err := decodeBase64(encoded)
	if err != nil {
		return
	}
	if !mayBeText || bytes.IndexByte(decoded, 0) >= 0 || !isMostlyUTF8(decoded) {
		decoded = nil
	}
	p.byHash[maphash.Bytes(p.seed, value.Raw())] = payload{decoded}
}

// decodeBase64 does not insist on padding, and neither do clients.
func decodeBase64(encoded []byte) ([]byte, error) {
	return base64.RawStdEncoding.AppendDecode(nil, bytes.TrimRight(encoded, "=\r\n"))
}

// isMostlyUTF8 lets through text with a few letters in an older encoding.
func isMostlyUTF8(text []byte) bool {
	return utf8.Valid(text) || len(bytes.ToValidUTF8(text, nil)) >= len(text)*9/10
}
