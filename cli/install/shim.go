package install

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/agentgate-mcp/agentgate/cli/survey"
	"github.com/agentgate-mcp/agentgate/internal/home"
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
	// Off takes the flag away.
	Off bool
}

// Flags are given to each wrapped server.
type Flags []Flag

// ReadFlags takes the flags that were given, and makes their paths absolute. An empty
// value, or false, takes a flag away. A home that is not the usual one becomes a flag,
// since clients strip the environment.
func ReadFlags(set *pflag.FlagSet, dir home.Dir, userHome string) (flags Flags, err error) {
	if string(dir) != filepath.Join(userHome, ".agentgate") {
		flags = append(flags, Flag{Name: "home", Values: []string{string(dir)}})
	}
	set.VisitAll(func(given *pflag.Flag) {
		if !given.Changed {
			return
		}
		flag := Flag{Name: given.Name, Values: []string{given.Value.String()}}
		if list, ok := given.Value.(pflag.SliceValue); ok {
			flag.Values = append(list.GetSlice(), "")[:max(len(list.GetSlice()), 1)]
		}
		if flag.Off = flag.Values[0] == ""; given.Value.Type() == "bool" {
			flag.Values, flag.Off = nil, flag.Values[0] == "false"
		}
		for i, value := range flag.Values {
			isPath := slices.Contains([]string{"policy", "allow-read", "allow-write"}, flag.Name)
			if rest, inHome := strings.CutPrefix(filepath.ToSlash(value)+"/", "~/"); isPath && inHome {
				flag.Values[i] = filepath.Join(userHome, rest)
			} else if isPath && value != "" && err == nil {
				flag.Values[i], err = filepath.Abs(value)
			}
		}
		flags = append(flags, flag)
	})
	return flags, err
}

// Value is that of a flag which takes one, or "".
func (flags Flags) Value(name string) string { return flags.valueOr(name, "") }

func (flags Flags) valueOr(name, otherwise string) string {
	for _, flag := range flags {
		if flag.Name == name {
			return flag.Values[0]
		}
	}
	return otherwise
}

// Over lays the flags over a command line's. Those that they do not name stay.
func (flags Flags) Over(existing ...string) (merged []string) {
	placed := map[string]bool{}
	place := func(flag Flag) {
		if placed[flag.Name] || flag.Off {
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
