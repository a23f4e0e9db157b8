package pins

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/agentgate-mcp/agentgate/controlplane/audit"
	"github.com/agentgate-mcp/agentgate/controlplane/facts"
	"github.com/agentgate-mcp/agentgate/internal/jsontree"
	pb "github.com/agentgate-mcp/agentgate/proto/agentgate/v1"
)

// ErrStale means that a review was of a definition that the server no longer offers.
var ErrStale = errors.New("has changed again since it was shown; look at it once more")

// Describe returns the server and its tools, by name.
func (s *Server) Describe() *pb.PinnedServer {
	s.mu.RLock()
	defer s.mu.RUnlock()
	view := &pb.PinnedServer{Id: s.ID, Name: s.state.Name, Identity: s.state.Identity}
	for _, name := range slices.Sorted(maps.Keys(s.state.Tools)) {
		t := s.state.Tools[name]
		latest := t.latest()
		parsed, _ := jsontree.Parse([]byte(latest.JSON), jsontree.DefaultDepth) // an absent value has no description
		view.Tools = append(view.Tools, &pb.PinnedTool{
			Name: name, State: t.state(), Digest: latest.Digest, Findings: latest.Findings, Diff: t.diff(name),
			Description: strings.ToValidUTF8(parsed.Get("description").Text(), "\uFFFD"),
			Risk:        facts.ParseTool(name, []byte(latest.JSON)).Risk(nil),
		})
	}
	return view
}

// Awaiting names the tools that wait for a review, by state.
func (s *Server) Awaiting() map[string][]string {
	s.mu.RLock()
	defer s.mu.RUnlock()
	awaiting := map[string][]string{}
	for name, t := range s.state.Tools {
		if state := t.state(); state != Trusted && state != Rejected {
			awaiting[state] = append(awaiting[state], name)
		}
	}
	return awaiting
}

// Changes returns the digests of all changed tools, by name, and their diff.
func (s *Server) Changes() (digests map[string]string, diff string) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	digests = map[string]string{}
	var all strings.Builder
	for _, name := range slices.Sorted(maps.Keys(s.state.Tools)) {
		if t := s.state.Tools[name]; t.state() == Changed {
			digests[name] = t.Offered.Digest
			all.WriteString(t.diff(name))
		}
	}
	return digests, all.String()
}

func (t tool) diff(name string) string {
	if t.Offered.Digest == "" {
		return ""
	}
	diff := udiff.Unified(name+" (pinned)", name+" (offered)", indent(t.Pinned.JSON), indent(t.Offered.JSON))
	if diff == "" {
		return name + ": only a masked secret has changed\n"
	}
	return diff
}

func indent(definition string) string {
	text, err := jsontext.AppendFormat(nil, []byte(definition),
		jsontext.WithIndent("  "), jsontext.ReorderRawObjects(true), jsontext.AllowInvalidUTF8(true))
	if err != nil {
		return definition
	}
	return string(text) + "\n"
}

// Review trusts or rejects the definitions with these digests, all or none.
func (s *Server) Review(digests map[string]string, trust bool, by audit.Actor) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	next := s.draft()
	var records []*pb.Record
	for _, name := range slices.Sorted(maps.Keys(digests)) {
		t, known := next.Tools[name]
		if !known || t.latest().Digest != digests[name] {
			return fmt.Errorf("the tool %q %w", name, ErrStale)
		}
		if trust {
			t = tool{Pinned: t.latest()}
		} else {
			t.Rejected = digests[name]
		}
		next.Tools[name] = t
		records = append(records, &pb.Record{
			Kind: pb.KindTrust, Server: next.Name, Tool: name, Status: t.state(), Actor: by.Name, Via: by.Via,
			Reason: fmt.Sprintf("The definition %.12s of the tool %q was %s.", digests[name], name, t.state()),
		})
	}
	return s.commit(next, records)
}
