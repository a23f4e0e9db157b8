package gate

import (
	"bytes"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/agentgate-mcp/agentgate/controlplane/audit"
	"github.com/agentgate-mcp/agentgate/controlplane/facts"
	"github.com/agentgate-mcp/agentgate/controlplane/pins"
	"github.com/agentgate-mcp/agentgate/internal/jsontree"
	pb "github.com/agentgate-mcp/agentgate/proto/agentgate/v1"
)

// MaxRememberedEntries is how many entries of each list are remembered, to tell
// the client when a change of policy alters it.
const MaxRememberedEntries = pins.MaxTools

// catalog is what a connection's server has listed.
type catalog struct {
	tools map[string]*offeredTool
	// shown is how each entry last came out: "" if it was left out.
	shown map[pb.ListKind]map[string]string
	// listing names the tools of the listing that is under way, if its first page was seen.
	listing map[string]bool
	// reported holds the entries whose findings have been recorded.
	reported map[string]bool
}

type offeredTool struct {
	pins.Offer
	definition []byte
	// trusted says that the definition was the pinned one when this connection last
	// looked. It stays good here when a person trusts a newer version that runs elsewhere.
	trusted bool
	// parsed is made from the definition that the client sees, which is parsedFrom if it is pinned.
	parsed     *facts.Tool
	parsedFrom string
}

// standingOf returns how a tool compares with its pin, and the definition to judge it by.
func (c *connection) standingOf(name string) (pins.Standing, *facts.Tool) {
	offered := c.catalog.tools[name]
	if offered == nil {
		offered = &offeredTool{Name: c.gate.label(name)}
	}
	standing := pins.Standing{State: pins.Trusted, Digest: offered.Digest}
	if c.rules.Pins(c.who.Server) {
		if standing = c.pins.Check(offered.Name, offered.Digest); standing.State == pins.Changed && offered.trusted {
			standing.State = pins.Trusted
		}
		offered.trusted = standing.State == pins.Trusted
	}
	pinned := ""
	if standing.State == pins.Changed || offered.definition == nil {
		pinned = standing.Pinned
	}
	if offered.parsed == nil || offered.parsedFrom != pinned {
		definition := offered.definition
		if pinned != "" {
			definition = []byte(pinned)
		}
		offered.parsed, offered.parsedFrom = facts.ParseTool(name, definition), pinned
	}
	return standing, offered.parsed
}

// selectEntries tells the relay which entries of a page the client may see.
func (c *connection) selectEntries(b *batch, listing *pb.Listing) {
	selection := &pb.Selection{Key: listing.GetKey()}
	defer b.send(&pb.DaemonMessage{Body: &pb.DaemonMessage_Selection{Selection: selection}})
	kind, observe := listing.GetKind(), c.mode() == pb.ModeObserve
	if kind == pb.ListKind_LIST_KIND_TOOLS {
		if err := c.takeTools(listing); err != nil {
			selection.Refusal = pb.RefusalPrefix + c.gate.label(fmt.Sprintf("The list of tools is withheld because they cannot be pinned: %v.", err))
			return
		}
		c.pushSettings(b)
	}
	var withheld []string
	for i, entry := range listing.GetEntries() {
		shown, pinned := c.showing(kind, entry.GetName())
		c.catalog.remember(kind, entry.GetName(), shown, observe)
		if kind == pb.ListKind_LIST_KIND_TOOLS && c.rules.Pins(c.who.Server) {
			// Of two entries with one name, the last stands, and the other is no way round its pin.
			if !bytes.Equal(entry.GetDefinition(), c.catalog.tools[entry.GetName()].definition) {
				shown = ""
			}
		} else if shown != "" && !c.noteEntryFindings(b, entry, observe) {
			shown = ""
		}
		switch {
		case shown == "":
			selection.Dropped, withheld = append(selection.Dropped, uint32(i)), append(withheld, entry.GetName())
		case pinned != "":
			if selection.Replaced == nil {
				selection.Replaced = map[uint32][]byte{}
			}
			selection.Replaced[uint32(i)] = []byte(pinned)
		}
	}
	if kind == pb.ListKind_LIST_KIND_EMBEDDED && len(withheld) > 0 {
		r := c.record(pb.KindFinding, listing.GetKey())
		r.CallId, r.Uri, r.Decision, r.Observed = listing.GetEventId(), c.gate.label(withheld[0]), pb.DecisionDeny, observe
		r.Reason = fmt.Sprintf("The policy does not allow %d of the resources that the server's message held or linked to.", len(withheld))
		b.add(r, audit.Committed)
	}
	if observe {
		selection.Dropped, selection.Replaced = nil, nil
	}
}

// showing says how an entry comes out. shown is empty if it is left out, and
// differs whenever what the client sees does; pinned, if set, replaces it.
func (c *connection) showing(kind pb.ListKind, name string) (shown, pinned string) {
	if kind != pb.ListKind_LIST_KIND_TOOLS {
		if !c.rules.Shows(c.who, kind, name) {
			return "", ""
		}
		return asOffered, ""
	}
	standing, tool := c.standingOf(name)
	switch {
	case !c.rules.ShowsTool(c.who, tool):
		return "", ""
	case standing.State == pins.Changed:
		return pins.Changed, standing.Pinned
	case standing.State == pins.Trusted:
		return asOffered, ""
	}
	return "", ""
}

const asOffered = "offered"

func (cat *catalog) remember(kind pb.ListKind, name, shown string, observe bool) {
	if kind == pb.ListKind_LIST_KIND_EMBEDDED || len(cat.shown[kind]) >= MaxRememberedEntries {
		return
	}
	if cat.shown == nil {
		cat.shown = map[pb.ListKind]map[string]string{}
	}
	if cat.shown[kind] == nil {
		cat.shown[kind] = map[string]string{}
	}
	if observe {
		shown = asOffered
	}
	cat.shown[kind][name] = shown
}

// takeTools notes a page of definitions, and compares them with their pins.
func (c *connection) takeTools(listing *pb.Listing) error {
	cat := &c.catalog
	if cat.tools == nil {
		cat.tools = map[string]*offeredTool{}
	}
	if listing.GetFirstPage() {
		cat.listing = map[string]bool{}
	}
	var offers []pins.Offer
	for _, entry := range listing.GetEntries() {
		offered := cat.tools[entry.GetName()]
		if offered == nil || !bytes.Equal(offered.definition, entry.GetDefinition()) {
			if offered == nil && len(cat.tools) >= 2*pins.MaxTools { // the last listing's, and this one's
				return pins.ErrTooMany
			}
			offered = c.newOfferedTool(entry, offered)
			cat.tools[entry.GetName()] = offered
		}
		offered.Findings = entry.GetFindings()
		if cat.listing != nil {
			cat.listing[offered.Name] = true
		}
		if !c.isSuperseded(offered) {
			offers = append(offers, offered.Offer)
		}
	}
	var stillOffered func(name string) bool
	if whole := cat.listing; whole != nil && listing.GetLastPage() {
		cat.listing, stillOffered = nil, func(name string) bool { return whole[name] }
		maps.DeleteFunc(cat.tools, func(_ string, offered *offeredTool) bool { return !whole[offered.Name] })
		maps.DeleteFunc(cat.shown[pb.ListKind_LIST_KIND_TOOLS], func(name, _ string) bool { return cat.tools[name] == nil })
	}
	if !c.rules.Pins(c.who.Server) {
		return nil
	}
	return c.pins.See(offers, stillOffered)
}

func (c *connection) newOfferedTool(entry *pb.ListEntry, before *offeredTool) *offeredTool {
	offered := &offeredTool{definition: entry.GetDefinition()}
	offered.Offer = pins.Offer{Name: c.gate.label(entry.GetName()), Digest: pins.DigestOf(offered.definition), Masked: func() string {
		definition, _ := jsontree.Parse(offered.definition, math.MaxInt) // the relay has parsed it
		return string(c.gate.Detector.ScanArguments(definition).Masked())
	}}
	offered.trusted = before != nil && before.trusted && before.Digest == offered.Digest
	return offered
}

// isSuperseded reports whether the pin has moved on from a definition that is trusted here.
func (c *connection) isSuperseded(offered *offeredTool) bool {
	return offered.trusted && c.pins.Check(offered.Name, offered.Digest).State == pins.Changed
}

// toolChanges is what a person is shown, and accepts, on approving a changed tool's call.
func (c *connection) toolChanges() *pins.Changes {
	offers := make(map[string]pins.Offer, len(c.catalog.tools))
	for _, offered := range c.catalog.tools {
		offers[offered.Name] = offered.Offer
	}
	return c.pins.Changes(offers)
}

// noteEntryFindings records what was found in an entry that no pin covers, and
// reports whether the entry may be shown all the same.
func (c *connection) noteEntryFindings(b *batch, entry *pb.ListEntry, observe bool) (show bool) {
	if len(entry.GetFindings()) == 0 {
		return true
	}
	show = !slices.ContainsFunc(entry.GetFindings(), func(f *pb.Finding) bool { return f.GetAction() != pb.HandlingFlag })
	key := entry.GetName() + "\x00" + entry.GetFindings()[0].GetExcerpt()
	if c.catalog.reported[key] || len(c.catalog.reported) >= MaxRememberedEntries {
		return show
	}
	if c.catalog.reported == nil {
		c.catalog.reported = map[string]bool{}
	}
	c.catalog.reported[key] = true
	r := c.record(pb.KindFinding, 0)
	r.Tool, r.Findings, r.Observed = c.gate.label(entry.GetName()), entry.GetFindings(), observe
	r.Reason = "A description in one of the server's lists looks like a prompt injection."
	b.add(r, audit.Committed)
	if show || observe {
		b.afterCommit(func(error) { c.labelFindings(r) })
	}
	return show
}

// announceLists tells the relay which of the lists it has passed on would now come out differently.
func (c *connection) announceLists(b *batch) {
	var kinds []pb.ListKind
	observe := c.mode() == pb.ModeObserve
	for _, kind := range slices.Sorted(maps.Keys(c.catalog.shown)) {
		for name, before := range c.catalog.shown[kind] {
			now := asOffered
			if !observe {
				now, _ = c.showing(kind, name)
			}
			if now != before {
				c.catalog.shown[kind][name], kinds = now, append(kinds, kind)
			}
		}
	}
	if len(kinds) > 0 {
		b.send(&pb.DaemonMessage{Body: &pb.DaemonMessage_ListsChanged{ListsChanged: &pb.ListsChanged{Kinds: slices.Compact(kinds)}}})
	}
}
