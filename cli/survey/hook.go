package survey

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/shell"

	"github.com/agentgate-mcp/agentgate/cli/configtext"
)

// BlockOnFailure ends the hook's command. Without it, Claude Code would run the
// call when the hook is missing or killed.
const BlockOnFailure = " || exit 2"

// Hook is AgentGate's hook in Claude Code's settings.
type Hook struct {
	// Node is one of the hooks of Group, which is an element of hooks.PreToolUse.
	Group, Node *configtext.Value
	Shim        string
	Flags       []string
}

// Hook returns the hook that the file holds, or nil.
func (f *File) Hook() *Hook {
	if f.Err != nil || !f.TakesHook {
		return nil
	}
	for _, group := range f.Document.Root.Get("hooks", "PreToolUse").Items() {
		for _, node := range group.Get("hooks").Items() {
			words, _ := shell.Fields(strings.TrimSuffix(node.Get("command").Text(), BlockOnFailure), nil) // ours always splits
			if len(words) >= 3 && isShim(words[0]) && slices.Equal(words[1:3], []string{"hook", f.Client}) {
				return &Hook{group, node, words[0], words[3:]}
			}
		}
	}
	return nil
}

// HookObstacle says why the file should not be given the hook, if so.
func (f *File) HookObstacle() Obstacle {
	root := f.Document.Root
	switch hooks, groups := root.Get("hooks"), root.Get("hooks", "PreToolUse"); {
	case root != nil && root.Kind() != configtext.Object, hooks != nil && hooks.Kind() != configtext.Object, groups != nil && groups.Kind() != configtext.Array:
		return Obstacle{Why: "the file's hooks.PreToolUse is not a list"}
	case root.Get("disableAllHooks").Text() == "true":
		return Obstacle{Why: "disableAllHooks is set in the file"}
	}
	return f.Obstacle()
}
