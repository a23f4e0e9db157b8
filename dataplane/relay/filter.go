package relay

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/agentgate-mcp/agentgate/internal/jsontree"
	pb "github.com/agentgate-mcp/agentgate/proto/agentgate/v1"
)

// How long a client may cache a list that the policy had a hand in.
const filteredTTLms = 5000

const leftOutText = pb.RefusalPrefix + "A resource was left out here, because the policy does not allow its URI."

// choose asks the daemon which entries the client may see.
func (c *Connection) choose(listing *pb.Listing) (*pb.Selection, error) {
	answer, err := c.gate.Select(listing).Wait(context.Background(), nil)
	switch selection := answer.GetSelection(); {
	case err != nil:
		return nil, err
	case selection == nil:
		return nil, errUnreadable
	case selection.Refusal != "":
		return nil, errors.New(strings.TrimSuffix(strings.TrimPrefix(selection.Refusal, pb.RefusalPrefix), "."))
	default:
		return selection, nil
	}
}

func (c *Connection) entries(l *list, result jsontree.Value) (entries []*pb.ListEntry) {
	page := result.Get(l.member)
	findings := c.inspector.ScanEntries(page)
	for position, value := range page.Elements() {
		entry := &pb.ListEntry{Name: text(value.Get(l.identity)), Findings: findings[position]}
		if l.kind == pb.ListKind_LIST_KIND_TOOLS {
			entry.Definition = value.Raw()
		}
		entries = append(entries, entry)
	}
	return entries
}

// filterList leaves out of one page what the client may not see. It returns the
// text to answer with if the page must be withheld.
func (s *screening) filterList(l *list, r *request, toolsSeen uint64) (refusal string) {
	c, result := s.x.conn, s.root.Get("result")
	if s.withheld != "" {
		return ""
	}
	page := result.Get(l.member)
	if page.Kind() != jsontree.Array && page.Kind() > jsontree.Null {
		return withheldText("its " + l.member + " are not an array")
	}
	at, next := r.cursorOf(r.params.Get("cursor")), r.cursorOf(result.Get("nextCursor"))
	listing := &pb.Listing{Kind: l.kind, Entries: c.entries(l, result), FirstPage: !at.isSet, LastPage: !next.isSet}
	selection, err := c.choose(listing)
	switch {
	case err != nil && s.observe:
		return ""
	case err != nil:
		return pb.RefusalPrefix + "The list cannot be shown: " + err.Error() + ". Ask the user to run `agentctl status`."
	}
	if l.kind == pb.ListKind_LIST_KIND_TOOLS {
		c.tools.addPage(toolsSeen, at, next, listing.Entries)
	}
	for position, value := range page.Elements() {
		entry := listing.Entries[position]
		s.logFindings(&call{method: l.method, name: entry.Name}, entry.Findings)
		if replacement, ok := selection.Replaced[uint32(position)]; ok {
			s.edits = append(s.edits, value.Replace(replacement))
		}
	}
	s.edits = append(s.edits, page.Remove(func(position int, _ jsontree.Value) bool { return has(selection.Dropped, position) })...)
	// All pages of a list must agree on their scope, and another one may be filtered.
	paged := !s.observe && (at.isSet || next.isSet)
	if paged || len(selection.Dropped)+len(selection.Replaced) > 0 {
		s.limitCaching(result)
	}
	return ""
}

func has(ascending []uint32, position int) bool {
	_, found := slices.BinarySearch(ascending, uint32(position))
	return found
}

func (s *screening) limitCaching(result jsontree.Value) {
	if scope := result.Get("cacheScope"); scope.Exists() {
		s.edits = append(s.edits, scope.Replace([]byte(`"private"`)))
	}
	ttl := result.Get("ttlMs")
	if ms, _ := strconv.ParseFloat(string(ttl.Raw()), 64); ms > filteredTTLms {
		s.edits = append(s.edits, ttl.Replace([]byte(strconv.Itoa(filteredTTLms))))
	}
}

// embedded gathers the resources in a message, each with the URI that it claims.
type embedded struct {
	values []jsontree.Value
	uris   []string
}

func (e *embedded) add(value, uri jsontree.Value) {
	if uri.Exists() {
		e.values, e.uris = append(e.values, value), append(e.uris, text(uri))
	}
}

// addBlocks takes one content block, or an array of them.
func (e *embedded) addBlocks(content jsontree.Value) {
	for _, block := range content.Elements() {
		e.addBlocks(block)
	}
	if content.Kind() == jsontree.Object {
		e.add(content, content.Get("resource", "uri"))
		e.add(content, content.Get("uri"))
		e.addBlocks(content.Get("content"))
	}
}

// addMessages takes a prompt, or a request for sampling.
func (e *embedded) addMessages(body jsontree.Value) {
	for _, message := range body.Get("messages").Elements() {
		e.addBlocks(message.Get("content"))
	}
}

// filterResources leaves out the resources, embedded or linked, that the policy
// hides. Contents under the URI that was judged need no second look.
func (s *screening) filterResources(body jsontree.Value, judged string) {
	if s.withheld != "" {
		return
	}
	var found embedded
	found.addBlocks(body.Get("content"))
	found.addBlocks(body.Get("result", "content")) // of a task
	found.addMessages(body)
	for _, request := range body.Get("inputRequests").Members() {
		found.addMessages(request.Get("params"))
	}
	blocks, contents := len(found.values), body.Get("contents")
	for _, content := range contents.Elements() {
		if uri := content.Get("uri"); judged == "" || !uri.Is(judged) {
			found.add(content, uri)
		}
	}
	dropped := s.hiddenResources(found.uris)
	if len(dropped) == 0 {
		return
	}
	removed := map[jsontree.Value]bool{}
	for position, value := range found.values {
		if removed[value] = has(dropped, position); removed[value] && position < blocks {
			s.edits = append(s.edits, value.Replace([]byte(textBlock(leftOutText))))
		}
	}
	s.edits = append(s.edits, contents.Remove(func(_ int, value jsontree.Value) bool { return removed[value] })...)
	s.limitCaching(body)
}

// hiddenResources returns the positions of the URIs that the client may not see.
// If that cannot be known, the message is withheld.
func (s *screening) hiddenResources(uris []string) []uint32 {
	if len(uris) == 0 {
		return nil
	}
	listing := &pb.Listing{Kind: pb.ListKind_LIST_KIND_EMBEDDED, EventId: s.about.verdict.GetEventId(), FirstPage: true, LastPage: true}
	for _, uri := range uris {
		listing.Entries = append(listing.Entries, &pb.ListEntry{Name: uri})
	}
	selection, err := s.x.conn.choose(listing)
	if s.observe {
		return nil
	}
	if err != nil {
		s.withheld = "the resources in it could not be checked: " + err.Error()
	}
	return selection.GetDropped()
}
