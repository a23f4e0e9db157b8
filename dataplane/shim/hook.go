package shim

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"runtime"
	"slices"

	"github.com/agentgate-mcp/agentgate/dataplane/gateclient"
	"github.com/agentgate-mcp/agentgate/dataplane/hook"
	"github.com/agentgate-mcp/agentgate/internal/home"
	"github.com/agentgate-mcp/agentgate/internal/termtext"
	pb "github.com/agentgate-mcp/agentgate/proto/agentgate/v1"
)

const claudeCode = "claude-code"

// blockingExit makes Claude Code block the call; with any other, the call runs. Wrong usage exits so too.
const blockingExit = 2

func runHook(args []string) (int, error) {
	o := newOptions()
	switch done, err := o.parse(args); {
	case err != nil:
		return 0, usageError{err}
	case done:
		return 0, nil
	case !slices.Equal(o.flags.Args(), []string{claudeCode}):
		return 0, usagef("write 'agentgate hook %s'; no other client's hooks are known", claudeCode)
	}
	if err := o.answerHook(); err != nil {
		fmt.Fprintf(os.Stderr, "%sThe call was blocked because it cannot be judged: %s. Ask the user to run `agentctl doctor`.\n", pb.RefusalPrefix, termtext.Block(err.Error()))
		return blockingExit, nil
	}
	return 0, nil
}

func (o *options) answerHook() error {
	runtime.GOMAXPROCS(1) // no hand-off between goroutines has to wake a thread
	dir, err := home.Locate()
	if err != nil {
		return err
	}
	hello := o.hello(pb.TransportHook)
	hello.Server, hello.Agent = cmp.Or(hello.Server, claudeCode), cmp.Or(hello.Agent, claudeCode)
	hello.ClientFolder = valid(os.Getenv("CLAUDE_PROJECT_DIR"))
	return hook.ClaudeCode(context.Background(), gateclient.NewDaemon(dir), hello, os.Stdin, os.Stdout)
}
