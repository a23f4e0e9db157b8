package install

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/agentgate-mcp/agentgate/cli/survey"
	"github.com/agentgate-mcp/agentgate/internal/launch"
)

// LastingPath is the absolute path of one of AgentGate's programs that is most
// likely to outlive an upgrade: a link, where a package manager keeps one.
func LastingPath(name string) (string, error) {
	beside, err := launch.Sibling(name)
	if err != nil {
		return "", err
	}
	folders := filepath.SplitList(os.Getenv("PATH"))
	if invoked, err := exec.LookPath(os.Args[0]); err == nil {
		invoked, _ = filepath.Abs(invoked) // on failure it is not absolute, and is passed over
		folders = slices.Insert(folders, 0, filepath.Dir(invoked))
	}
	for _, folder := range folders {
		path := filepath.Join(folder, filepath.Base(beside))
		if target := survey.Resolve(path); filepath.IsAbs(path) && target != path && target == survey.Resolve(beside) {
			return path, nil
		}
	}
	return beside, nil
}

// Flag is one flag of the shim. A switch has no values; any other is written once for each.
type Flag struct {
	Name   string
	Values []string
}

// Flags are given to each wrapped server.
type Flags []Flag

// Value is that of a flag which takes one, or "".
func (flags Flags) Value(name string) string {
	for _, flag := range flags {
		if flag.Name == name {
			return flag.Values[0]
		}
	}
	return ""
}

// Over lays the flags over a command line's. Those that they do not name stay.
func (flags Flags) Over(existing ...string) (merged []string) {
	placed := map[string]bool{}
	place := func(flag Flag) {
		if placed[flag.Name] {
			return
		}
		if placed[flag.Name] = true; len(flag.Values) == 0 {
			merged = append(merged, "--"+flag.Name)
		}
		for _, value := range flag.Values {
			merged = append(merged, "--"+flag.Name, value)
		}
	}
	for i := 0; i < len(existing); i++ {
		name, _, joined := strings.Cut(existing[i], "=")
		given := slices.IndexFunc(flags, func(flag Flag) bool { return "--"+flag.Name == name })
		if given < 0 {
			merged = append(merged, existing[i])
			continue
		}
		if place(flags[given]); !joined && len(flags[given].Values) > 0 {
			i++
		}
	}
	for _, flag := range flags {
		place(flag)
	}
	return merged
}

// forJudging leaves out the sandbox, which only a server that is started here can have.
func (flags Flags) forJudging() Flags {
	return slices.DeleteFunc(slices.Clone(flags), func(flag Flag) bool { return !slices.Contains([]string{"home", "policy", "mode"}, flag.Name) })
}
