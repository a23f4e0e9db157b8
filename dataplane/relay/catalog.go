package relay

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/agentgate-mcp/agentgate/dataplane/gateclient"
	"github.com/agentgate-mcp/agentgate/internal/jsontree"
	pb "github.com/agentgate-mcp/agentgate/proto/agentgate/v1"
)

// ListTimeout is how long a call waits for the relay's own listing of the tools.
const ListTimeout = 15 * time.Second

// A catalog is what the daemon has been shown of the server's tools.
type catalog struct {
	mu          sync.Mutex
	changes     uint64 // how often the server has said that its tools changed
	complete    bool   // the daemon has seen every page since then
	nextCursor  cursor // of a listing that is unbroken so far
	definitions map[string][]byte

	fetching chan struct{} // closed when the relay's own listing ends; nil if there is none
	failure  error         // of its last one
	failedAt time.Time
}

// A cursor names a page of a list. The zero cursor is none: before the first page, or after the last.
type cursor struct {
	isSet bool
	text  string
}

// cursorOf takes the empty string for a cursor only in the modern era, which says
// that it is one. Older servers end their lists with it.
func (r *request) cursorOf(v jsontree.Value) cursor {
	return cursor{v.Text() != "" || v.Kind() == jsontree.String && r.isModern(), v.Text()}
}

// ToolDefinition returns a tool's JSON as the server last listed it, or nil.
func (c *Connection) ToolDefinition(name string) []byte {
	c.tools.mu.Lock()
	defer c.tools.mu.Unlock()
	return c.tools.definitions[name]
}

func (t *catalog) generation() uint64 {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.changes
}

func (t *catalog) expire() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.changes++
	t.complete, t.nextCursor = false, cursor{}
}

// addPage notes a page that was asked for in the given generation.
func (t *catalog) addPage(generation uint64, at, next cursor, entries []*pb.ListEntry) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if !at.isSet || t.definitions == nil {
		t.definitions = map[string][]byte{}
	}
	for _, entry := range entries {
		t.definitions[entry.Name] = entry.Definition
	}
	unbroken := generation == t.changes && (!at.isSet || at == t.nextCursor)
	t.complete, t.nextCursor = unbroken && !next.isSet, cursor{}
	if unbroken {
		t.nextCursor = next
	}
}

func (t *catalog) isComplete() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.complete
}

func (t *catalog) isFetching() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.fetching != nil
}

// claim reports whether the caller is to list the tools, and then call release.
// If not, it may have another caller's listing to wait for.
func (t *catalog) claim(arrived time.Time) (mine bool, other <-chan struct{}) {
	t.mu.Lock()
	defer t.mu.Unlock()
	// Calls that queued behind a failed listing do not each wait for another.
	if t.complete || arrived.Before(t.failedAt) {
		return false, nil
	}
	if t.fetching != nil {
		return false, t.fetching
	}
	t.fetching = make(chan struct{})
	return true, nil
}

func (t *catalog) release(failure error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	close(t.fetching)
	t.fetching, t.failure = nil, failure
	if failure != nil {
		t.failedAt = time.Now()
	}
}

func (t *catalog) lastFailure() error {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.complete {
		return nil
	}
	return t.failure
}

// ensureTools shows the daemon the server's present tools, so that a client that
// calls without listing gets no way round a pin.
func (r *request) ensureTools() error {
	tools := &r.x.conn.tools
	if tools.isComplete() {
		return nil
	}
	r.place.sending.wait() // the handshake may still be on its way
	mine, other := tools.claim(r.arrived)
	for ; other != nil; mine, other = tools.claim(r.arrived) {
		<-other
	}
	if !mine {
		return tools.lastFailure()
	}
	err := r.listTools()
	if r.ctx.Err() != nil {
		err = nil // the next call tries for itself
	}
	tools.release(err)
	return err
}

// listTools gathers all pages before it shows them, lest they mix with a client's.
func (r *request) listTools() error {
	c, l := r.x.conn, listOf(methodListTools)
	ctx, cancel := context.WithTimeoutCause(r.ctx, ListTimeout, fmt.Errorf("it did not answer within %d s", ListTimeout/time.Second))
	defer cancel()
	generation := c.tools.generation()
	listing := &pb.Listing{Kind: l.kind, FirstPage: true, LastPage: true}
	var next, first jsontree.Value
	for pages, size := 0, 0; pages == 0 || r.cursorOf(next).isSet; pages++ {
		result, err := r.fetchPage(ctx, next)
		if err != nil {
			return fmt.Errorf("the server's tools are pinned, and it would not list them: %w", err)
		}
		if pages == 0 {
			first = result.Get(l.member)
		} else if next.Is("") && bytes.Equal(first.Raw(), result.Get(l.member).Raw()) {
			break // the server meant the end by it, and has started over
		}
		if size += len(result.Raw()); pages == gateclient.MaxPages || size > c.MessageLimit() {
			return errors.New("the server's tools are pinned, and its list of them has no end")
		}
		listing.Entries, next = append(listing.Entries, c.entries(l, result)...), result.Get("nextCursor")
	}
	if _, err := c.choose(listing); err != nil {
		return err
	}
	c.tools.addPage(generation, cursor{}, cursor{}, listing.Entries)
	return nil
}

// fetchPage asks as the client would, under an id that the client cannot guess.
func (r *request) fetchPage(ctx context.Context, at jsontree.Value) (jsontree.Value, error) {
	var params, meta []string
	if at.Exists() {
		params = []string{"cursor", string(at.Raw())}
	}
	for _, name := range []string{metaVersion, metaCapabilities, metaClientInfo} {
		if value := r.params.Get("_meta", name); value.Exists() {
			meta = append(meta, name, string(value.Raw()))
		}
	}
	if r.isModern() {
		params = append(params, "_meta", object(meta...))
	}
	id := quote("agentgate-" + rand.Text())
	own := &request{replies: make(chan *reply, 1)}
	own.x, own.id = r.x, []byte(id)
	own.ctx, own.cancel = context.WithCancelCause(ctx)
	defer own.cancel(nil)
	r.x.mu.Lock()
	own.admit(&r.x.toServer)
	r.x.mu.Unlock()
	data := envelope("id", id, "method", quote(methodListTools), "params", object(params...))
	r.delivery.Onward(Message{Data: data, Method: methodListTools, Own: true, ID: own.id, Abandon: own.cancel})

	p, err := own.awaitReply()
	if err != nil {
		return jsontree.Value{}, err
	}
	p.settle()
	result := p.root.Get("result")
	switch problem := resultShape.check(result); {
	case p.fault != nil:
		err = errors.New(p.fault.reason)
	case problem != "":
		err = errors.New(problem)
	case result.Kind() != jsontree.Object:
		err = errors.New("it answered with an error")
	}
	return result, err
}
