package relay

import (
	"bytes"
	"encoding/json/jsontext"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/agentgate-mcp/agentgate/dataplane/framing"
	"github.com/agentgate-mcp/agentgate/internal/cores"
	"github.com/agentgate-mcp/agentgate/internal/jsontree"
)

// MaxBatch is how many messages one batch may hold.
const MaxBatch = 1000

// A message is one request, notification or reply.
type message struct {
	raw     []byte
	root    jsontree.Value // absent if it could not be parsed
	params  jsontree.Value
	id      []byte // as it was written; nil if there is none
	method  string
	isReply bool
	// mayAnswer marks a broken message that could have been meant as a reply.
	mayAnswer bool
	// unusableID marks a broken message whose id cannot be echoed.
	unusableID bool
	fault      *fault // why it can never be passed on
}

// A fault never quotes the message, which may hold a secret.
type fault struct {
	code   int
	reason string
}

// A parcel is what one frame held.
type parcel struct {
	messages []message
	isBatch  bool
	isNoise  bool // not meant as JSON-RPC at all
}

// parse reads a frame, once. A message that must not pass comes back with a fault,
// and with whatever is needed to answer it.
func parse(frame framing.Frame, maxDepth int, fromServer bool) parcel {
	if frame.Exceeded > 0 {
		reason := fmt.Sprintf("it is over the limit of %d bytes (the setting limits.message_bytes)", frame.Exceeded)
		return salvage(frame.Outlines, len(frame.Outlines) > 1, fault{codeInvalidRequest, reason})
	}
	defer cores.SpreadFor(len(frame.Data))()
	root, err := jsontree.Parse(frame.Data, maxDepth)
	// A server may drop a stray byte, and so act on other text than was judged.
	if err == nil && !fromServer && !utf8.Valid(frame.Data) {
		err = errNotUTF8
	}
	isBatch := bytes.HasPrefix(bytes.TrimSpace(frame.Data), []byte("["))
	switch {
	case err != nil:
		return salvage(framing.Skim(frame.Data), isBatch, describe(err, maxDepth))
	case isBatch:
		return parseBatch(root, fromServer)
	default:
		return parcel{messages: []message{read(root, frame.Data)}, isNoise: !looksLikeRPC(root)}
	}
}

var errNotUTF8 = errors.New("it is not valid UTF-8")

func describe(err error, maxDepth int) fault {
	switch {
	case errors.Is(err, errNotUTF8):
		return fault{codeParse, err.Error()}
	case errors.Is(err, jsontree.ErrTooDeep):
		return fault{codeInvalidRequest, fmt.Sprintf("it nests deeper than %d levels (the setting limits.depth)", maxDepth)}
	case errors.Is(err, jsontext.ErrDuplicateName):
		return fault{codeInvalidRequest, "an object in it has a duplicate member name"}
	}
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		return fault{codeParse, fmt.Sprintf("it is not valid JSON, at byte %d", syntax.ByteOffset)}
	}
	return fault{codeParse, "it is not valid JSON"}
}

func parseBatch(root jsontree.Value, fromServer bool) parcel {
	p := parcel{isBatch: true, isNoise: true}
	for position, element := range root.Elements() {
		if position == MaxBatch {
			return salvage(framing.Skim(root.Raw()), true, fault{codeInvalidRequest, fmt.Sprintf("its batch holds over %d messages", MaxBatch)})
		}
		if looksLikeRPC(element) {
			p.isNoise = false
		} else if fromServer {
			continue
		}
		p.messages = append(p.messages, read(element, element.Raw()))
	}
	if len(p.messages) == 0 {
		return salvage(nil, false, fault{codeInvalidRequest, "it is an empty batch"})
	}
	return p
}

// looksLikeRPC tells a message from a line of a JSON log.
func looksLikeRPC(v jsontree.Value) bool {
	return v.Get("jsonrpc").Exists() || v.Get("id").Exists() && (v.Get("result").Exists() || v.Get("error").Exists())
}

func salvage(outlines []framing.Outline, isBatch bool, f fault) parcel {
	if len(outlines) == 0 {
		return parcel{messages: []message{{fault: &f}}, isNoise: true}
	}
	p := parcel{isBatch: isBatch}
	for _, outline := range outlines {
		p.messages = append(p.messages, outlined(outline, f))
	}
	return p
}

func outlined(outline framing.Outline, f fault) message {
	return message{
		id: outline.ID, method: outline.Method, fault: &f, unusableID: outline.HasID && outline.ID == nil,
		isReply: outline.HasAnswer && !outline.HasMethod, mayAnswer: outline.HasAnswer || !outline.HasMethod,
	}
}

func read(root jsontree.Value, raw []byte) message {
	method, id := root.Get("method"), root.Get("id")
	if reason := checkEnvelope(root, method, id); reason != "" {
		var outline framing.Outline
		if outlines := framing.Skim(raw); root.Kind() == jsontree.Object && len(outlines) > 0 {
			outline = outlines[0]
		}
		return outlined(outline, fault{codeInvalidRequest, reason})
	}
	m := message{raw: raw, root: root, params: root.Get("params"), method: method.Text(), isReply: !method.Exists()}
	if id.Kind() != jsontree.Null {
		m.id = id.Raw()
	}
	if m.isReply {
		return m
	}
	if imitated := imitatedMethod(m.method); imitated != "" {
		m.fault = &fault{codeInvalidRequest, fmt.Sprintf("its method is a variant of %q", imitated)}
	} else if reason := checkParams(m.method, m.params); reason != "" {
		m.fault = &fault{codeInvalidParams, reason}
		if (m.method == methodSubscribe || m.method == methodUnsubscribe) && m.params.Get("_meta", metaVersion).Exists() {
			m.fault = &fault{codeUnknownMethod, "its revision of MCP has no " + m.method}
		}
	}
	return m
}

func checkEnvelope(root, method, id jsontree.Value) string {
	if root.Kind() != jsontree.Object {
		return "it is not a JSON object"
	}
	if problem := envelopeShape.check(root); problem != "" {
		return problem
	}
	result, failure := root.Get("result"), root.Get("error")
	validID := (id.Kind() == jsontree.String || id.Kind() == jsontree.Number) && len(id.Raw()) <= framing.MaxIDBytes
	switch {
	case !method.Exists() && !result.Exists() && !failure.Exists():
		return "it has no method, result or error"
	case !method.Exists() && result.Kind() > jsontree.Null && failure.Kind() > jsontree.Null:
		return "it has both a result and an error"
	case !method.Exists() && id.Kind() <= jsontree.Null && !result.Exists():
		return "" // the error for a message whose id could not be read
	case method.Exists() && (result.Exists() || failure.Exists()):
		return "it is both a request and a response"
	case method.Exists() && (method.Kind() != jsontree.String || method.Is("") || len(method.Raw()) > framing.MaxIDBytes):
		return fmt.Sprintf("its method is not a name of at most %d bytes", framing.MaxIDBytes)
	case !validID && (id.Exists() || !method.Exists()):
		return fmt.Sprintf("its id is not a string or a number of at most %d bytes", framing.MaxIDBytes)
	}
	return ""
}

// checkParams makes sure that what is judged has the type that it is judged as:
// a JavaScript server would look up the tool ["x"] as "x".
func checkParams(method string, params jsontree.Value) string {
	if !isDefined(method) {
		return ""
	}
	if problem := paramsShape.check(params); problem != "" || !slices.Contains(targeted, method) {
		return problem
	}
	is := func(v jsontree.Value, kind jsontree.Kind) bool { return v.Kind() == kind || v.Kind() <= jsontree.Null }
	switch method {
	case methodCallTool, methodGetPrompt:
		if params.Get("name").Kind() != jsontree.String || !is(params.Get("arguments"), jsontree.Object) {
			return "params.name must be a string, and params.arguments an object"
		}
	case methodComplete:
		name, uri := params.Get("ref", "name"), params.Get("ref", "uri")
		if params.Get("ref").Kind() != jsontree.Object || !is(name, jsontree.String) || !is(uri, jsontree.String) {
			return "params.ref must be an object whose name or uri is a string"
		}
	case methodListen:
		filter := params.Get("notifications")
		valid := is(params, jsontree.Object) && is(filter, jsontree.Object) && is(filter.Get("resourceSubscriptions"), jsontree.Array)
		for _, uri := range filter.Get("resourceSubscriptions").Elements() {
			valid = valid && uri.Kind() == jsontree.String
		}
		if !valid {
			return "params.notifications.resourceSubscriptions must be an array of strings"
		}
	default:
		if params.Get("uri").Kind() != jsontree.String {
			return "params.uri must be a string"
		}
	}
	return ""
}

// An idKey is the type and value of an id or a progress token, however it is
// spelled: 1 is 1.0 and "a" is "\u0061", but 1 is not "1".
type idKey struct {
	isString bool
	text     string // of a number, its sign and significant digits
	exponent int
}

// keyOf takes JSON. All that is neither a string nor a number has the zero key, which no id has.
func keyOf(id []byte) idKey {
	if bytes.HasPrefix(id, []byte(`"`)) {
		text, _ := jsontext.AppendUnquote(nil, id) // broken text becomes U+FFFD
		return idKey{isString: true, text: string(text)}
	}
	if len(id) == 0 || id[0] > '9' {
		return idKey{}
	}
	mantissa, power, hasPower := strings.Cut(strings.ToLower(string(id)), "e")
	var exponent int64
	if hasPower {
		exponent, _ = strconv.ParseInt(power, 10, 24) // out of range, it is clamped
	}
	unsigned := strings.TrimPrefix(mantissa, "-")
	whole, fraction, _ := strings.Cut(unsigned, ".")
	digits := strings.TrimLeft(whole+fraction, "0")
	significant := strings.TrimRight(digits, "0")
	if significant == "" {
		return idKey{text: "0"}
	}
	return idKey{
		text:     mantissa[:len(mantissa)-len(unsigned)] + significant,
		exponent: int(exponent) - len(fraction) + len(digits) - len(significant),
	}
}

func text(v jsontree.Value) string { return validText(v.Text()) }

// validText makes a server's text fit for a protobuf string.
func validText(text string) string { return strings.ToValidUTF8(text, "\uFFFD") }
