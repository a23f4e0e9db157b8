package pins

import (
	"encoding/json/jsontext"
	"fmt"
	"maps"
	"strings"
	"sync"

	"github.com/agentgate-mcp/agentgate/controlplane/audit"
	"github.com/agentgate-mcp/agentgate/controlplane/statefile"
	pb "github.com/agentgate-mcp/agentgate/proto/agentgate/v1"
)

// States of a tool.
const (
	Trusted  = pb.ToolTrusted
	Changed  = pb.ToolChanged
	New      = pb.ToolNew
	Flagged  = pb.ToolFlagged
	Rejected = pb.ToolRejected
)

// MaxTools is how many tools of one server are pinned.
const MaxTools = 20_000

// ErrTooMany means that a server is past MaxTools.
var ErrTooMany = fmt.Errorf("the server has more than %d tools", MaxTools)

// definition is a tool as a server once described it.
type definition struct {
	// Digest is of the JSON as it was sent, whatever its spacing and member order.
	Digest string `json:"digest"`
	// JSON has its secrets masked.
	JSON     string        `json:"json"`
	Findings []*pb.Finding `json:"findings"`
}

type tool struct {
	Pinned definition `json:"pinned"`
	// Offered is the last definition seen, if that is not the pinned one.
	Offered definition `json:"offered"`
	// Rejected is the digest that a person turned down.
	Rejected string `json:"rejected"`
	// FirstSight says that only its findings kept Offered from being pinned.
	FirstSight bool `json:"first_sight"`
}

func (t tool) latest() definition {
	if t.Offered.Digest != "" {
		return t.Offered
	}
	return t.Pinned
}

func (t tool) stateOf(digest string) string {
	switch {
	case digest == t.Rejected:
		return Rejected
	case digest == t.Pinned.Digest:
		return Trusted
	case t.Pinned.Digest != "":
		return Changed
	case len(t.Offered.Findings) > 0:
		return Flagged
	}
	return New
}

func (t tool) state() string { return t.stateOf(t.latest().Digest) }

type serverState struct {
	Name     string `json:"name"`
	Identity string `json:"identity"`
	// Complete says that first sight is over.
	Complete bool            `json:"complete"`
	Tools    map[string]tool `json:"tools"`
}

// Server is the pins of one server.
type Server struct {
	ID string

	store *Store
	path  string

	mu    sync.RWMutex
	state serverState
	// unsaved counts the tools that differ from the file.
	unsaved int
}

// Name is the name under which the server was last seen.
func (s *Server) Name() string {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.state.Name
}

// HasPins reports whether the server has ever listed its tools.
func (s *Server) HasPins() bool {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.state.Complete || len(s.state.Tools) > 0
}

// Offer is one tool in a listing.
type Offer struct {
	// Name has its secrets masked.
	Name, Digest string
	Findings     []*pb.Finding
	// Masked returns the definition with its secrets masked.
	Masked func() string
}

// DigestOf names a definition, whatever its spacing, escapes and member order.
func DigestOf(definition []byte) string {
	canonical, err := jsontext.AppendFormat(nil, definition, jsontext.ReorderRawObjects(true), jsontext.AllowInvalidUTF8(true))
	if err != nil {
		return digest(definition)
	}
	return digest(canonical)
}

// See takes in one page of a listing. After the last page of a whole listing,
// stillOffered says which tools were in it; otherwise it is nil.
func (s *Server) See(offers []Offer, stillOffered func(name string) bool) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	seen, records, added := map[string]tool{}, []*pb.Record(nil), 0
	for _, offer := range offers {
		before, known := seen[offer.Name]
		if !known {
			before, known = s.state.Tools[offer.Name]
		}
		if before.latest().Digest == offer.Digest && (before.Offered.Digest == "" || len(before.Offered.Findings) == len(offer.Findings)) {
			continue
		}
		if !known {
			added++
		}
		seen[offer.Name] = before.seeing(offer, !s.state.Complete)
		if state := seen[offer.Name].state(); state != Trusted {
			records = append(records, s.notice(offer, state))
		}
	}
	if stillOffered == nil && len(seen) == 0 {
		return nil
	}
	if size := len(s.state.Tools) + added; stillOffered == nil && len(s.state.Tools) > manyTools && size <= MaxTools && s.unsaved+len(seen) < size/4 {
		return s.keepUnsaved(seen, records)
	}
	next, edited := s.draft(), len(seen)+s.unsaved > 0
	maps.Copy(next.Tools, seen)
	if stillOffered != nil {
		// A tool that came and went without being pinned needs no review.
		maps.DeleteFunc(next.Tools, func(name string, t tool) bool {
			gone := t.Pinned.Digest == "" && t.Rejected == "" && !stillOffered(name)
			edited = edited || gone
			return gone
		})
		next.Complete, edited = true, edited || !next.Complete
	}
	if len(next.Tools) > MaxTools {
		return ErrTooMany
	}
	if !edited {
		return nil
	}
	return s.commit(next, records)
}

// Past manyTools, saving the whole file for each page would make a listing take
// quadratic time. It is saved when a quarter of it is new, and at the last page.
const manyTools = 256

func (s *Server) keepUnsaved(seen map[string]tool, records []*pb.Record) error {
	if err := s.record(records); err != nil {
		return err
	}
	maps.Copy(s.state.Tools, seen)
	s.unsaved += len(seen)
	s.store.changed()
	return nil
}

func (s *Server) record(records []*pb.Record) error {
	if len(records) == 0 {
		return nil
	}
	return s.store.log.Append(audit.Synced, records...)
}

func (t tool) seeing(offer Offer, firstSight bool) tool {
	seen := definition{offer.Digest, offer.Masked(), offer.Findings}
	t.FirstSight = t.Pinned.Digest == "" && (firstSight || t.FirstSight && t.Offered.Digest == offer.Digest)
	switch {
	case offer.Digest == t.Pinned.Digest:
		t.Offered = definition{}
	case t.FirstSight && len(offer.Findings) == 0:
		t.Pinned, t.Offered, t.FirstSight = seen, definition{}, false
	default:
		t.Offered = seen
	}
	return t
}

func (s *Server) notice(offer Offer, state string) *pb.Record {
	record := &pb.Record{Kind: pb.KindTrust, Server: s.state.Name, Method: "tools/list", Tool: offer.Name, Status: state, Findings: offer.Findings}
	record.Reason = fmt.Sprintf("The tool %q %s.", offer.Name, Explain(state))
	if len(offer.Findings) > 0 {
		record.Kind = pb.KindFinding
	}
	return record
}

// Explain completes the sentence "The tool …" for one that is not trusted.
func Explain(state string) string {
	switch state {
	case Changed:
		return "has changed since its definition was pinned"
	case Flagged:
		return "has a description that looks like a prompt injection"
	case Rejected:
		return "has a definition that the user rejected"
	}
	return "is new since the server's tools were pinned"
}

func (s *Server) draft() serverState {
	next := s.state
	next.Tools = make(map[string]tool, len(s.state.Tools))
	maps.Copy(next.Tools, s.state.Tools)
	return next
}

// commit makes a draft the state, once it is recorded and on disk.
func (s *Server) commit(next serverState, records []*pb.Record) error {
	if err := s.record(records); err != nil {
		return err
	}
	if err := statefile.Save(s.path, next); err != nil {
		return err
	}
	s.state, s.unsaved = next, 0
	s.store.changed()
	return nil
}

// Standing is how a tool's offered definition compares with its pin.
type Standing struct {
	State string
	// Digest is that of the offered definition.
	Digest string
	// Pinned is the pinned definition, if there is one.
	Pinned string
}

// Check judges the definition with this digest; with none, the last one seen.
// A tool that was never listed has no definition to distrust.
func (s *Server) Check(name, digest string) Standing {
	s.mu.RLock()
	defer s.mu.RUnlock()
	t, known := s.state.Tools[name]
	if !known {
		// A server may well ignore case.
		for other, twin := range s.state.Tools {
			if strings.EqualFold(other, name) && twin.state() != Trusted {
				return Standing{State: New}
			}
		}
		return Standing{State: Trusted}
	}
	if digest == "" {
		digest = t.latest().Digest
	}
	return Standing{t.stateOf(digest), digest, t.Pinned.JSON}
}
