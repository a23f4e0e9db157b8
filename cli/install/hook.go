package install

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/agentgate-mcp/agentgate/cli/configtext"
	"github.com/agentgate-mcp/agentgate/cli/survey"
)

// hookedTools are those of Claude Code's that run a command, read or write a file, or fetch a URL.
const hookedTools = "Bash|PowerShell|Read|Grep|Write|Edit|MultiEdit|NotebookEdit|WebFetch"

const (
	hooksMember  = "hooks"
	groupsMember = "PreToolUse"
)

// hook adds or mends the hook, and returns the file whose document has the edit.
func (in *Installation) hook(c *Change, f *survey.File) *survey.File {
	flags := in.options.Flags.forJudging()
	if hook := f.Hook(); hook != nil {
		shim, merged := hook.Shim, flags.Over(hook.Flags...)
		if isMissing(shim) {
			shim = in.options.Shim
		}
		if shim != hook.Shim || !slices.Equal(merged, hook.Flags) {
			f.Document.Replace(hook.Node.Get("command"), hookCommand(shim, f.Client, merged))
			c.step("update the hook")
		}
		return f
	}
	if f.Document.Root == nil {
		if strings.TrimSpace(strings.TrimPrefix(f.Text, "\ufeff")) != "" {
			f.Text += "\n" // it may end in a comment
		}
		f = survey.Parse(f.Source, survey.Content{Text: f.Text + "{}\n"})
	}
	d := f.Document
	group := fmt.Sprintf(`{"matcher":%q,"hooks":[{"type":"command","command":%s}]}`, hookedTools, hookCommand(in.options.Shim, f.Client, flags.Over()))
	switch hooks := d.Root.Get(hooksMember); {
	case hooks == nil:
		d.Append(d.Root, hooksMember, fmt.Appendf(nil, "{%q:[%s]}", groupsMember, group))
		c.added = append(c.added, hooksMember, groupsMember)
	case hooks.Get(groupsMember) == nil:
		d.Append(hooks, groupsMember, fmt.Appendf(nil, "[%s]", group))
		c.added = append(c.added, groupsMember)
	default:
		d.Append(hooks.Get(groupsMember), "", []byte(group))
	}
	c.step("add the hook for built-in tools")
	return f
}

// hookCommand is for a POSIX shell, which Claude Code uses on Windows too.
func hookCommand(shim, client string, flags []string) configtext.Literal {
	words := append([]string{filepath.ToSlash(shim), "hook", client}, flags...)
	for i, word := range words {
		words[i] = ShellWord(word)
	}
	return configtext.Quote(strings.Join(words, " ") + survey.BlockOnFailure)
}

// ShellWord quotes a word for any POSIX shell, if it needs that.
func ShellWord(word string) string {
	if word != "" && strings.Trim(strings.ToLower(word), "abcdefghijklmnopqrstuvwxyz0123456789/._-") == "" {
		return word
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}

// unhook takes out the hook, and with it whatever was added only to hold it.
func unhook(c *Change, f *survey.File, added []string) {
	hook := f.Hook()
	if hook == nil {
		return
	}
	hooks := f.Document.Root.Get(hooksMember)
	outermost := hook.Node
	if len(hook.Group.Get("hooks").Items()) == 1 {
		outermost = hook.Group
		for _, holder := range []*configtext.Value{hooks.Get(groupsMember), hooks} {
			if len(holder.Items()) > 1 || !slices.Contains(added, holder.Name) {
				break
			}
			outermost = holder
		}
	}
	f.Document.Remove(outermost)
	c.step("remove the hook")
}
