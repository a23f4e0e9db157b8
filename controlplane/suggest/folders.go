package suggest

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/agentgate-mcp/agentgate/controlplane/facts"
	"github.com/agentgate-mcp/agentgate/controlplane/facts/paths"
	"github.com/agentgate-mcp/agentgate/controlplane/policy"
	pb "github.com/agentgate-mcp/agentgate/proto/agentgate/v1"
)

const (
	projectRoot = "${PROJECT_ROOT}"
	// A rule's folders give way to their parents until no more than this many are left.
	readableFolders = 8
	// Outside the project, a wildcard starts no nearer than this to ~ or /.
	leastDepth = 2
)

// A reach is a path, and how much around it a rule lets in.
type reach struct {
	// anchor is ${PROJECT_ROOT}, ~ or nothing, and path follows it, escaped.
	anchor, path string
	// wildcard is "/**", "/*" or nothing.
	wildcard string
}

func (r reach) pattern() string { return r.anchor + r.path + r.wildcard }

func (r reach) depth() int { return strings.Count(r.path, "/") }

func (r reach) leastDepth() int {
	if r.anchor == projectRoot {
		return 0
	}
	return leastDepth
}

// reachOf widens a file to its folder, unless that takes in too much. root is the resolved project root.
func reachOf(name string, target *pb.Target, place *facts.Place, root string) reach {
	r := reach{path: policy.PathPattern(place, name, target.GetRemote())}
	if root != "" && !target.GetRemote() && paths.Within(name, root) {
		r = reach{anchor: projectRoot, path: policy.Literal(name[len(root):])}
	} else if rest, inHome := strings.CutPrefix(r.path, "~"); inHome {
		r = reach{anchor: "~", path: rest}
	}
	folder := r
	if r.path != "" && (target.GetRemote() || !paths.IsFolder(name)) {
		folder.path = strings.TrimSuffix(path.Dir(r.path), "/")
	}
	switch {
	case folder.depth() < r.leastDepth() || r.path == "" && r.anchor == projectRoot:
		return r
	case folder.path == "":
		folder.wildcard = "/*"
	default:
		folder.wildcard = "/**"
	}
	return folder
}

// generalise returns few patterns that take in all the reaches.
func generalise(reaches []reach) []string {
	depth := 0
	for _, r := range reaches {
		depth = max(depth, r.depth())
	}
	for reaches = dropCovered(reaches); len(reaches) > readableFolders && depth > 0; reaches = dropCovered(reaches) {
		depth--
		for i, r := range reaches {
			for r.depth() > max(depth, r.leastDepth()) {
				r.path, r.wildcard = r.path[:strings.LastIndex(r.path, "/")], "/**"
			}
			reaches[i] = r
		}
	}
	var patterns []string
	for _, r := range reaches {
		patterns = append(patterns, r.pattern())
	}
	return patterns
}

// dropCovered removes repeats, and whatever lies beneath a folder that is taken in whole.
func dropCovered(reaches []reach) []reach {
	start := func(r reach) string { return r.anchor + r.path + "/" }
	slices.SortFunc(reaches, func(a, b reach) int {
		return cmp.Or(strings.Compare(start(a), start(b)), strings.Compare(b.wildcard, a.wildcard))
	})
	var kept []reach
	for _, r := range reaches {
		if last := len(kept) - 1; last < 0 || kept[last] != r && (kept[last].wildcard != "/**" || !strings.HasPrefix(start(r), start(kept[last]))) {
			kept = append(kept, r)
		}
	}
	return kept
}
