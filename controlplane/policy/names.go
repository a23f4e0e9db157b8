package policy

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/agentgate-mcp/agentgate/controlplane/facts/hosts"
	"github.com/agentgate-mcp/agentgate/controlplane/policy/glob"
	pb "github.com/agentgate-mcp/agentgate/proto/agentgate/v1"
)

const (
	// MaxPatternBytes is the length of the longest pattern.
	MaxPatternBytes = 4096
	// MaxPatterns is how many patterns a policy may hold, with their braces expanded.
	MaxPatterns = 200_000
)

// A pattern is one alternative of an entry as it was written.
type pattern struct {
	glob.Glob
	written string
}

// names is a list of patterns, less those that start with "!".
type names struct{ some, not []pattern }

// alternatives checks an entry, and returns what its braces stand for.
func (c *compiler) alternatives(entry text, body string) []string {
	if len(body) > MaxPatternBytes {
		c.Error(entry.At, fmt.Sprintf("the pattern is longer than %d bytes", MaxPatternBytes), "Use a wildcard for part of it.")
		return nil
	}
	if c.patterns > MaxPatterns {
		return nil
	}
	alternatives, err := glob.Expand(body)
	if err != nil {
		c.Error(entry.At, fmt.Sprintf("bad pattern %q: %v", entry.Is, err), `Write a backslash before a character that stands for itself, as in '\['.`)
	}
	if c.patterns += len(alternatives); c.patterns > MaxPatterns {
		c.Error(entry.At, fmt.Sprintf("the policy holds more than %d patterns", MaxPatterns), "Use wildcards in place of long lists.")
	}
	if open := strings.Index(body, "("); open >= 0 && strings.Contains(body[open:], "|") && !strings.Contains(body, " ") || strings.Contains(body, "[[:") {
		c.Warn(entry.At, fmt.Sprintf("in %q, (a|b) and [[:class:]] are not special", entry.Is), "Write a choice as {a,b}, and a class as [a-z].")
	}
	return alternatives
}

// names compiles patterns in which * matches anything. It returns nil for none.
func (c *compiler) names(entries []text) *names {
	return c.namesAs(entries, func(alternative string) []glob.Glob { return []glob.Glob{glob.Compile(alternative, glob.Flat)} })
}

func (c *compiler) namesAs(entries []text, compile func(alternative string) []glob.Glob) *names {
	if len(entries) == 0 {
		return nil
	}
	n := new(names)
	for _, entry := range entries {
		body, negated := strings.CutPrefix(strings.TrimSpace(entry.Is), "!")
		if name, found := variableIn(body); found && (name == projectVariable || name == homeVariable) {
			c.Error(entry.At, fmt.Sprintf("${%s} is only expanded in paths", name), "Use a paths condition, which also sees file URIs and the operands of commands.")
		} else if found {
			c.unsetVariable(entry, name)
		}
		into := &n.some
		if negated {
			into = &n.not
		}
		for _, alternative := range c.alternatives(entry, body) {
			for _, g := range compile(alternative) {
				*into = append(*into, pattern{g, entry.Is})
			}
		}
	}
	return n
}

func first(patterns []pattern, name string) (written string, found bool) {
	for i := range patterns {
		if patterns[i].Match(name) {
			return patterns[i].written, true
		}
	}
	return "", false
}

// find returns the entry that takes a name in.
func (n *names) find(name string) (written string, found bool) {
	if _, excluded := first(n.not, name); excluded {
		return "", false
	}
	return n.findIgnoringExceptions(name)
}

func (n *names) findIgnoringExceptions(name string) (written string, found bool) {
	if len(n.some) == 0 {
		return n.not[0].written, true
	}
	return first(n.some, name)
}

// admits is true for a condition that is absent.
func (n *names) admits(name string) bool {
	if n == nil {
		return true
	}
	_, found := n.find(name)
	return found
}

// admitsLabels needs one of the labels that are named, and none that is subtracted.
func (n *names) admitsLabels(labels []string) bool {
	among := func(patterns []pattern) bool {
		return slices.ContainsFunc(labels, func(label string) bool { _, found := first(patterns, label); return found })
	}
	return n == nil || (len(n.some) == 0 || among(n.some)) && !among(n.not)
}

func (n *names) matchCommand(target *pb.Target, tightens bool) (written string, found bool) {
	if !tightens {
		if target.Opaque || slices.ContainsFunc(target.Forms, func(form string) bool { _, excluded := first(n.not, form); return excluded }) {
			return "", false
		}
		return n.find(target.Value)
	}
	for i := -1; i < len(target.Forms) && !found; i++ {
		form := target.Value
		if i >= 0 {
			form = target.Forms[i]
		}
		switch {
		case target.Operand:
			written, found = n.matchWhole(form)
		case target.Opaque:
			written, found = n.findIgnoringExceptions(form)
		default:
			written, found = n.find(form)
		}
	}
	return written, found
}

// matchWhole tries a pipeline or an "sh -c" only on patterns that are about it,
// since its parts are judged by themselves.
func (n *names) matchWhole(form string) (written string, found bool) {
	for i := range n.some {
		p := &n.some[i]
		shell, _, _ := strings.Cut(p.Head, " ")
		about := strings.Contains(p.written, "|") || strings.HasSuffix(shell, "sh")
		if about && p.Match(form) && n.admits(form) {
			return p.written, true
		}
	}
	return "", false
}

// A hostSet is names, with address ranges among them.
type hostSet struct {
	names
	ranges, notRanges []addressRange
}

type addressRange struct {
	netip.Prefix
	written string
}

func (c *compiler) hosts(entries []text) *hostSet {
	if len(entries) == 0 {
		return nil
	}
	set := new(hostSet)
	var globs []text
	for _, entry := range entries {
		body, negated := strings.CutPrefix(strings.TrimSpace(entry.Is), "!")
		prefix, err := netip.ParsePrefix(body)
		if address, ok := hosts.Address(hosts.Canonical(strings.Trim(body, "[]"))); ok {
			prefix, err = netip.PrefixFrom(address, address.BitLen()), nil
		}
		if err == nil && prefix.Addr().Is4In6() && prefix.Bits() >= 96 {
			prefix = netip.PrefixFrom(prefix.Addr().Unmap(), prefix.Bits()-96)
		}
		switch {
		case err == nil && negated:
			set.notRanges = append(set.notRanges, addressRange{prefix, entry.Is})
		case err == nil:
			set.ranges = append(set.ranges, addressRange{prefix, entry.Is})
		case strings.ContainsAny(body, "/:@"):
			c.Error(entry.At, fmt.Sprintf("%q is neither a host nor a CIDR range", entry.Is),
				"Leave out the scheme, port and path, as in example.com, *.example.com or 10.0.0.0/8.")
		default:
			globs = append(globs, entry)
		}
	}
	if n := c.namesAs(globs, compileHost); n != nil {
		set.names = *n
	}
	return set
}

func compileHost(alternative string) []glob.Glob {
	labels := strings.Split(strings.TrimRight(strings.ToLower(alternative), "."), ".")
	for i, label := range labels {
		if !hosts.Plausible(label) && !strings.ContainsAny(label, `*?[\`) {
			labels[i] = hosts.Canonical(label)
		}
	}
	return []glob.Glob{glob.Compile(strings.Join(labels, "."), glob.Flat)}
}

func (h *hostSet) match(target *pb.Target, tightens bool) (written string, found bool) {
	if target.Opaque && !tightens {
		return "", false
	}
	address, _ := hosts.Address(target.Value)
	among := func(patterns []pattern, ranges []addressRange) (string, bool) {
		for _, r := range ranges {
			if r.Contains(address) {
				return r.written, true
			}
		}
		return first(patterns, target.Value)
	}
	switch _, excluded := among(h.not, h.notRanges); {
	case excluded && !target.Opaque:
		return "", false
	case len(h.some)+len(h.ranges) > 0:
		return among(h.some, h.ranges)
	case len(h.not) > 0:
		return h.not[0].written, true
	}
	return h.notRanges[0].written, true
}
