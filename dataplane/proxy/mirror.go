package proxy

import (
	"bytes"
	"encoding/base64"
	"errors"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/agentgate-mcp/agentgate/dataplane/relay"
	"github.com/agentgate-mcp/agentgate/internal/jsontree"
)

// In the modern era, headers mirror parts of the body for whatever routes requests. Only
// the body is judged, so a server must never get a header that says something else.
const (
	versionHeader = "Mcp-Protocol-Version"
	methodHeader  = "Mcp-Method"
	nameHeader    = "Mcp-Name"
	paramPrefix   = "Mcp-Param-"

	paramAnnotation    = "x-mcp-header"
	firstModernVersion = "2026-07-28"
	codeHeaderMismatch = -32020
)

// A mirror is a header, and the value in the body that it stands for.
type mirror struct {
	header string
	value  jsontree.Value
}

func modernHeader(header http.Header) bool { return header.Get(versionHeader) >= firstModernVersion }

func isParamMirror(name string) bool { return strings.HasPrefix(name, paramPrefix) }

func hasParamMirrors(header http.Header) bool {
	for name := range header {
		if isParamMirror(name) {
			return true
		}
	}
	return false
}

func dropMirrors(header http.Header) {
	for name := range header {
		if name == methodHeader || name == nameHeader || isParamMirror(name) {
			delete(header, name)
		}
	}
}

// mirrorsOf lists a message's mirrors; those of its arguments only if asked to.
func (p *post) mirrorsOf(message jsontree.Value, withArguments bool) []mirror {
	method, params := message.Get("method"), message.Get("params")
	mirrors := []mirror{{methodHeader, method}}
	switch name := method.Text(); {
	case name == "tools/call", name == "prompts/get":
		mirrors = append(mirrors, mirror{nameHeader, params.Get("name")})
	case name == "resources/read":
		mirrors = append(mirrors, mirror{nameHeader, params.Get("uri")})
	case strings.HasPrefix(name, "tasks/"):
		mirrors = append(mirrors, mirror{nameHeader, params.Get("taskId")})
	}
	if !withArguments || !method.Is("tools/call") {
		return mirrors
	}
	definition := p.conn.ToolDefinition(params.Get("name").Text())
	if !bytes.Contains(definition, []byte(paramAnnotation)) {
		return mirrors
	}
	tool, _ := jsontree.Parse(definition, len(definition)) // the relay has parsed it before
	return appendParams(mirrors, tool.Get("inputSchema"), params.Get("arguments"))
}

func appendParams(mirrors []mirror, schema, arguments jsontree.Value) []mirror {
	for name, property := range schema.Get("properties").Members() {
		value := arguments.Get(name.Text())
		if suffix := property.Get(paramAnnotation).Text(); httpguts.ValidHeaderFieldName(suffix) {
			mirrors = append(mirrors, mirror{http.CanonicalHeaderKey(paramPrefix + suffix), value})
		}
		mirrors = appendParams(mirrors, property, value)
	}
	return mirrors
}

// mismatch says which of the request's headers contradicts its body, if any does.
// One that is missing is for the server to complain of.
func (p *post) mismatch() string {
	message := p.frame.Sole()
	if !message.Get("method").Exists() {
		return ""
	}
	mirrors := p.mirrorsOf(message, hasParamMirrors(p.mirrors))
	if version := p.frame.ProtocolVersion(); version.Kind() == jsontree.String {
		mirrors = append(mirrors, mirror{versionHeader, version})
	}
	for _, m := range mirrors {
		if slices.ContainsFunc(p.mirrors[m.header], m.contradicts) {
			return "its " + m.header + " header does not match its body"
		}
	}
	return ""
}

// headerFor returns the headers with which a message goes to the server.
func (p *post) headerFor(m relay.Message) (http.Header, error) {
	if !m.Own && hasParamMirrors(p.mirrors) {
		// The tool's schema may not have been known when the call came.
		if mismatch := p.mismatch(); mismatch != "" {
			p.out.setHead(http.StatusBadRequest, nil)
			p.out.replaceBody(relay.FaultReply(m.ID, codeHeaderMismatch, mismatch), typeJSON)
			p.out.finish()
			return nil, relay.Undelivered{Cause: errors.New(mismatch)}
		}
	}
	if !m.Own && !m.Rewritten {
		return p.header, nil
	}
	header := p.header.Clone()
	dropMirrors(header)
	if p.mirrors[methodHeader] == nil && !p.isModern {
		return header, nil
	}
	message, err := jsontree.Parse(m.Data, len(m.Data))
	if message.Get("method").Is("tools/call") && p.conn.ToolDefinition(message.Get("params", "name").Text()) != nil {
		// The schema says that the rest mirror no argument, so none holds an old value.
		maps.Copy(header, p.header)
	}
	for _, mirror := range p.mirrorsOf(message, true) {
		header.Del(mirror.header)
		if text, isScalar := mirror.text(); isScalar {
			header.Set(mirror.header, encodeHeader(text))
		}
	}
	return header, err
}

func (m mirror) text() (text string, isScalar bool) {
	switch m.value.Kind() {
	case jsontree.String:
		return m.value.Text(), true
	case jsontree.Number, jsontree.Bool:
		return string(m.value.Raw()), true
	default:
		return "", false
	}
}

func (m mirror) contradicts(header string) bool {
	text, isScalar := m.text()
	if m.header != methodHeader && m.header != versionHeader {
		if encoded, isEncoded := unwrap(header); isEncoded {
			decoded, err := base64.StdEncoding.DecodeString(encoded)
			return !isScalar || err != nil || string(decoded) != text
		}
	}
	if m.value.Kind() == jsontree.Number && header != text {
		// 42 may be written 42.0, but past 2^53 floats no longer tell integers apart.
		inBody, _ := strconv.ParseFloat(text, 64)
		inHeader, err := strconv.ParseFloat(header, 64)
		return err != nil || inBody != inHeader || max(inBody, -inBody) >= 1<<53
	}
	return !isScalar || header != text
}

func unwrap(header string) (encoded string, isEncoded bool) {
	rest, opens := strings.CutPrefix(header, "=?base64?")
	encoded, closes := strings.CutSuffix(rest, "?=")
	return encoded, opens && closes
}

func encodeHeader(text string) string {
	_, looksEncoded := unwrap(text)
	if looksEncoded || strings.TrimSpace(text) != text || strings.ContainsFunc(text, func(r rune) bool { return r < ' ' || r > '~' }) {
		return "=?base64?" + base64.StdEncoding.EncodeToString([]byte(text)) + "?="
	}
	return text
}
