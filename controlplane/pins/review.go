package pins

import (
	"encoding/json/jsontext"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"github.com/agentgate-mcp/agentgate/controlplane/audit"
	"github.com/agentgate-mcp/agentgate/controlplane/facts"
	"github.com/agentgate-mcp/agentgate/internal/jsontree"
	"github.com/agentgate-mcp/agentgate/internal/termtext"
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

// Changes is how one connection's tools differ from their pins, as a person is shown it.
type Changes struct {
	Diff string

	changed map[string]definition
}

// Changes compares the tools that a connection is offered with their pins. Other
// connections may be running another version of the server.
func (s *Server) Changes(offers map[string]Offer) *Changes {
	s.mu.RLock()
	defer s.mu.RUnlock()
	changes := &Changes{changed: map[string]definition{}}
	var changed, hidden strings.Builder
	var gone []string
	for _, name := range slices.Sorted(maps.Keys(s.state.Tools)) {
		t := s.state.Tools[name]
		offer, offered := offers[name]
		if offered && offer.Digest != t.latest().Digest {
			t = t.seeing(offer, false)
		}
		switch state := t.state(); {
		case state == Changed:
			changes.changed[name] = t.Offered
			if len(t.Offered.Findings) > 0 {
				fmt.Fprintf(&changed, "# Warning: the tool %q now %s.\n", name, Explain(Flagged))
			}
			changed.WriteString(t.diff(name))
		case offered && (state == New || state == Flagged):
			fmt.Fprintf(&hidden, "# The tool %q %s. It stays hidden until `agentctl tools trust`.\n%s", name, Explain(state), t.diff(name))
		case !offered && state == Trusted:
			gone = append(gone, name)
		}
	}
	if len(gone) > 0 {
		fmt.Fprintf(&hidden, "# No longer offered: %q\n", gone)
	}
	changes.Diff = strings.ToValidUTF8(changed.String()+hidden.String(), "\uFFFD")
	return changes
}

// Accept pins the changed definitions that were shown, even if the server has moved on since.
func (s *Server) Accept(changes *Changes, by audit.Actor) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	next := s.draft()
	var records []*pb.Record
	for _, name := range slices.Sorted(maps.Keys(changes.changed)) {
		shown, t := changes.changed[name], next.Tools[name]
		if t.stateOf(shown.Digest) != Changed {
			continue // a person has reviewed it meanwhile
		}
		if t.Pinned = shown; t.Offered.Digest == shown.Digest {
			t.Offered = definition{}
		}
		next.Tools[name], records = t, append(records, s.reviewed(name, shown.Digest, Trusted, by))
	}
	return s.commit(next, records)
}

func (t tool) diff(name string) string {
	if t.Offered.Digest == "" {
		return ""
	}
	name = termtext.Line(name) // a line break in it could pass for part of the diff
	diff := udiff.Unified(name+" (pinned)", name+" (offered)", indent(t.Pinned.JSON), indent(t.Offered.JSON))
	if diff == "" {
		return name + ": only a masked secret has changed\n"
	}
	return strings.ToValidUTF8(diff, "\uFFFD")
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
			if t.Offered.Digest == "" {
				// It must not be shown again as the pinned one when the tool changes.
				t = tool{Offered: t.Pinned}
			}
			t.Rejected, t.FirstSight = digests[name], false
		}
		next.Tools[name], records = t, append(records, s.reviewed(name, digests[name], t.state(), by))
	}
	return s.commit(next, records)
}

func (s *Server) reviewed(name, digest, state string, by audit.Actor) *pb.Record {
	return &pb.Record{
		Kind: pb.KindTrust, Server: s.state.Name, Tool: name, Status: state, Actor: by.Name, Via: by.Via,
		Reason: fmt.Sprintf("The definition %.12s of the tool %q was %s.", digest, name, state),
	}
}
