// Package offer asks a stdio server of either era what it offers.
package offer

import (
	"cmp"
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"
	"strconv"

	"github.com/agentgate-mcp/agentgate/dataplane/framing"
	"github.com/agentgate-mcp/agentgate/internal/jsontree"
	"github.com/agentgate-mcp/agentgate/internal/version"
)

const (
	// MaxPages is how many pages one list may have.
	MaxPages = 1000
	// MaxBytes is how much a server may send in all.
	MaxBytes = 64 << 20

	lastLegacy  = "2025-11-25"
	firstModern = "2026-07-28"

	methodNotFound = -32601
)

type object = map[string]any

// A serverError is a JSON-RPC error. Its text is left out, as nothing here can mask a secret in it.
type serverError struct {
	method string
	code   int
}

func (e serverError) Error() string {
	return fmt.Sprintf("the server answered %s with the error %d", e.method, e.code)
}

// Ask returns the names in the lists tools, prompts, resources and
// resourceTemplates. An empty revision means whichever the server speaks.
func Ask(ctx context.Context, input io.WriteCloser, output io.ReadCloser, format framing.Format, revision string) (map[string][]string, error) {
	hangUp := func() { _, _ = input.Close(), output.Close() }
	defer hangUp()
	defer context.AfterFunc(ctx, hangUp)()
	c := &client{reader: framing.NewReader(output, format, func() int { return MaxBytes })}
	c.writer = framing.NewWriter(input, c.reader.Format)
	names, err := c.everything(revision)
	return names, cmp.Or(context.Cause(ctx), err)
}

type client struct {
	reader *framing.Reader
	writer *framing.Writer
	// meta goes with each request of the modern era.
	meta          object
	lastID, bytes int
}

func (c *client) everything(revision string) (map[string][]string, error) {
	greeting, err := c.greet(revision)
	if err != nil {
		return nil, err
	}
	names := map[string][]string{}
	for _, list := range []struct{ capability, method, member, identity string }{
		{"tools", "tools/list", "tools", "name"},
		{"prompts", "prompts/list", "prompts", "name"},
		{"resources", "resources/list", "resources", "uri"},
		{"resources", "resources/templates/list", "resourceTemplates", "uriTemplate"},
	} {
		if greeting.Get("capabilities", list.capability).Kind() != jsontree.Object {
			continue
		}
		if names[list.member], err = c.list(list.method, list.member, list.identity); err != nil {
			return nil, err
		}
	}
	return names, nil
}

// greet tries the handshake first: a modern server refuses it at once, while
// some legacy ones exit, or stay silent, at any other opening.
func (c *client) greet(revision string) (jsontree.Value, error) {
	self := object{"name": "agentgate", "version": version.String()}
	var refused error
	if revision < firstModern {
		result, err := c.request("initialize", object{"protocolVersion": cmp.Or(revision, lastLegacy), "capabilities": object{}, "clientInfo": self})
		if err == nil {
			return result, c.send(object{"method": "notifications/initialized"})
		}
		if _, answered := errors.AsType[serverError](err); !answered || revision != "" {
			return result, err
		}
		refused = err
	}
	c.meta = object{
		"io.modelcontextprotocol/protocolVersion":    cmp.Or(revision, firstModern),
		"io.modelcontextprotocol/clientCapabilities": object{},
		"io.modelcontextprotocol/clientInfo":         self,
	}
	result, err := c.request("server/discover", object{})
	if err != nil {
		err = errors.Join(refused, err)
	}
	return result, err
}

func (c *client) list(method, member, identity string) ([]string, error) {
	var names []string
	params := object{}
	for page := range MaxPages {
		result, err := c.request(method, params)
		if page == 0 && errors.Is(err, serverError{method, methodNotFound}) {
			return nil, nil
		}
		if err != nil {
			return nil, err
		}
		if result.Get(member).Kind() != jsontree.Array && string(result.Get(member).Raw()) != "null" {
			return nil, fmt.Errorf("the server's answer to %s holds no list of %s", method, member)
		}
		for _, entry := range result.Get(member).Elements() {
			names = append(names, entry.Get(identity).Text())
		}
		cursor := result.Get("nextCursor")
		// An empty cursor is one in the modern era, but older servers end their lists with it.
		if cursor.Kind() != jsontree.String || cursor.Text() == "" && c.meta == nil {
			return names, nil
		}
		params["cursor"] = jsontext.Value(cursor.Raw())
	}
	return nil, fmt.Errorf("the server's answer to %s has more than %d pages", method, MaxPages)
}

func (c *client) send(message object) error {
	message["jsonrpc"] = "2.0"
	data, err := json.Marshal(message, jsontext.AllowInvalidUTF8(true))
	if err != nil {
		return err
	}
	if c.writer.Write(data); c.writer.Flush() != nil {
		return errGone
	}
	return nil
}

var errGone = errors.New("the server stopped before it had answered")

func (c *client) request(method string, params object) (jsontree.Value, error) {
	if c.meta != nil {
		params["_meta"] = c.meta
	}
	c.lastID++
	err := c.send(object{"id": c.lastID, "method": method, "params": params})
	for err == nil {
		var message jsontree.Value
		message, err = c.next()
		switch id := message.Get("id"); {
		case !id.Exists():
		case message.Get("method").Is("ping"):
			err = c.send(object{"id": jsontext.Value(id.Raw()), "result": object{}})
		case message.Get("method").Exists():
			err = c.send(object{"id": jsontext.Value(id.Raw()), "error": object{"code": methodNotFound, "message": "Method not found"}})
		case string(id.Raw()) != strconv.Itoa(c.lastID):
		case message.Get("error").Kind() == jsontree.Object:
			code, _ := strconv.Atoi(string(message.Get("error", "code").Raw()))
			err = serverError{method, code}
		default:
			return message.Get("result"), nil
		}
	}
	return jsontree.Value{}, err
}

// next returns no value for a line that is not JSON, such as a banner.
func (c *client) next() (jsontree.Value, error) {
	frame, err := c.reader.Next()
	if err != nil {
		return jsontree.Value{}, errGone
	}
	if c.bytes += len(frame.Data); frame.Exceeded > 0 || c.bytes > MaxBytes {
		return jsontree.Value{}, fmt.Errorf("the server sent more than %d MiB", MaxBytes>>20)
	}
	message, _ := jsontree.Parse(frame.Data, jsontree.DefaultDepth)
	return message, nil
}
