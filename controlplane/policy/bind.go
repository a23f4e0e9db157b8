package policy

import (
	"slices"

	"github.com/agentgate-mcp/agentgate/controlplane/facts"
	"github.com/agentgate-mcp/agentgate/controlplane/facts/paths"
	"github.com/agentgate-mcp/agentgate/controlplane/policy/glob"
	pb "github.com/agentgate-mcp/agentgate/proto/agentgate/v1"
)

// indexFrom is the number of rules from which looking them up beats trying each.
const indexFrom = 24

// Bound is a policy in one place: its variables are expanded and the literal
// starts of its paths are resolved. It is safe for concurrent use.
type Bound struct {
	*Policy
	place *facts.Place
	paths []*pathSet // by the rule's position
	index *ruleIndex // nil for a short policy
}

// Bind ties the policy to a place. It looks at the disk.
func (p *Policy) Bind(place *facts.Place) *Bound {
	b := &Bound{Policy: p, place: place}
	binder := newBinder(place)
	for _, r := range slices.Concat(p.rules, p.guards) {
		b.paths = append(b.paths, binder.bind(r.paths, r.tightens()))
	}
	if len(p.rules) >= indexFrom {
		b.index = b.newIndex()
	}
	return b
}

// A ruleIndex rules out, by the literal parts of their patterns, most rules that cannot match a call.
type ruleIndex struct {
	all                                            glob.Bits
	agents, servers, tools, commands, hosts, paths *glob.Index
}

func (b *Bound) newIndex() *ruleIndex {
	x := &ruleIndex{all: glob.NewBits(len(b.rules))}
	indexes := []**glob.Index{&x.agents, &x.servers, &x.tools, &x.commands, &x.hosts, &x.paths}
	for _, index := range indexes {
		*index = glob.NewIndex(len(b.rules))
	}
	for i, r := range b.rules {
		x.all.Add(i)
		var hostNames *names
		if r.hosts != nil && len(r.hosts.ranges) == 0 {
			hostNames = &r.hosts.names
		}
		for k, condition := range []*names{r.agents, r.servers, r.tools, r.commands, hostNames} {
			addNames(*indexes[k], i, condition)
		}
		addPaths(x.paths, i, b.paths[i])
	}
	for _, index := range indexes {
		(*index).Seal()
	}
	return x
}

func addNames(index *glob.Index, owner int, condition *names) {
	if condition == nil || len(condition.some) == 0 {
		index.AddAlways(owner)
		return
	}
	for _, p := range condition.some {
		index.Add(owner, p.Head, p.Tail, p.Word)
	}
}

// addPaths files each pattern as it is, and as a case-insensitive file system sees it.
func addPaths(index *glob.Index, owner int, set *pathSet) {
	if set == nil || set.subtracts != "" {
		index.AddAlways(owner)
		return
	}
	for _, g := range slices.Concat(set.some, set.folded().some) {
		index.Add(owner, g.Head, g.Tail, g.Word)
	}
}

// candidates returns a superset of the rules whose conditions on names and targets hold.
func (x *ruleIndex) candidates(r *Request) glob.Bits {
	size := len(x.all)
	space := make(glob.Bits, 3*size)
	found, scratch := space[:size], space[size:]
	copy(found, x.all)
	byName := func(index *glob.Index, names ...string) {
		if search, useful := index.Search(scratch); useful {
			for _, name := range names {
				search.Text(name)
			}
			search.Narrow(found)
		}
	}
	byName(x.agents, r.Agent, r.Client)
	byName(x.servers, r.Server)
	if !r.hides(r.Name) {
		byName(x.tools, r.Name)
	}
	narrowByTargets(x.commands, pb.TargetCommand, r, found, scratch)
	narrowByTargets(x.hosts, pb.TargetHost, r, found, scratch)
	narrowByTargets(x.paths, pb.TargetPath, r, found, scratch)
	return found
}

func narrowByTargets(index *glob.Index, kind string, r *Request, found, scratch glob.Bits) {
	search, useful := index.Search(scratch)
	if !useful {
		return
	}
	for _, target := range r.Facts.GetTargets() {
		if target.Kind != kind {
			continue
		}
		if target.Masked {
			return
		}
		for form := range formsOf(target) {
			if target.Folded {
				form = paths.Fold(form)
			}
			if search.Text(form); target.Folder {
				search.Beneath(form)
			}
		}
	}
	search.Narrow(found)
}
