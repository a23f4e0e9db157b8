// Package shim is the agentgate command: its flags, and the wiring of its parts.
package shim

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/agentgate-mcp/agentgate/dataplane/keeper"
	"github.com/agentgate-mcp/agentgate/internal/cores"
	"github.com/agentgate-mcp/agentgate/internal/launch"
	"github.com/agentgate-mcp/agentgate/internal/termtext"
	"github.com/agentgate-mcp/agentgate/internal/version"
)

const synopsis = `agentgate is a firewall between an MCP client and a server.

Usage:
  agentgate [flags] -- COMMAND [ARG...]   wrap a stdio server
  agentgate [flags] --listen ADDR (--upstream URL | --routes FILE)
                                          serve remote servers over HTTP
  agentgate start [flags] [agentgate.yml] wrap the server that a gateway config names
  agentgate hook claude-code [flags]      judge a call of Claude Code's own tools
  agentgate validate [FILE]               check a policy
  agentgate audit verify                  check the audit log

Everything else is done with agentctl.
`

// A usageError is a mistake on the command line.
type usageError struct{ error }

func usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

// Main runs the command, and returns its exit code.
func Main(args []string) int {
	cores.UseOne()
	code, err := run(args)
	if err == nil {
		return code
	}
	fmt.Fprintln(os.Stderr, "agentgate:", termtext.Block(err.Error()))
	if _, ok := errors.AsType[usageError](err); ok {
		fmt.Fprintln(os.Stderr, "Run 'agentgate --help' for usage.")
		return 2
	}
	if failure, ok := errors.AsType[*keeper.StartError](err); ok {
		return failure.ExitCode
	}
	return 1
}

func run(args []string) (int, error) {
	if len(args) > 0 {
		switch args[0] {
		case "start":
			return start(args[1:])
		case "offer":
			return 0, printOffer(args[1:])
		case "validate":
			return handOver(withDefaultPolicy(args))
		case "audit", "discover":
			return handOver(args)
		case "hook":
			return runHook(args[1:])
		}
	}
	o := newOptions()
	if done, err := o.parse(args); done || err != nil {
		return 0, err
	}
	if err := o.checkProxy(); err != nil {
		return 0, err
	}
	command := o.flags.Args()
	switch {
	case o.proxy.listen != "" && len(command) > 0:
		return 0, usagef("--listen serves remote servers, and takes no command")
	case o.proxy.listen != "":
		return 0, o.listen()
	case len(command) == 0:
		return 0, usagef("no server to wrap; give its command after --")
	case o.flags.ArgsLenAtDash() != 0:
		return 0, usagef("unknown command %q; a server's command goes after --, and all else is done with agentctl", command[0])
	}
	return o.wrap(server{command: command})
}

// parse reads the flags, and reports whether they have been answered already.
func (o *options) parse(args []string) (done bool, err error) {
	err = o.flags.Parse(args)
	switch unknown, isUnknown := errors.AsType[*pflag.NotExistError](err); {
	case isUnknown:
		return false, o.explainUnknown(unknown, args)
	case err != nil:
		return false, usageError{err}
	case o.help:
		fmt.Print(synopsis, "\nFlags:\n", o.flags.FlagUsages())
		return true, nil
	case o.version:
		fmt.Println("agentgate", version.String())
		return true, nil
	}
	return false, o.check()
}

func (o *options) explainUnknown(unknown *pflag.NotExistError, args []string) error {
	name := unknown.GetSpecifiedName()
	// mcp-firewall's flags can also be written with one dash.
	if letters := unknown.GetSpecifiedShortnames(); letters != "" {
		i := slices.IndexFunc(args, func(arg string) bool { return strings.HasPrefix(arg, "-") && strings.HasSuffix(arg, letters) })
		name, _, _ = strings.Cut(args[i][1:], "=")
	}
	if advice := replacement(name); advice != "" {
		return usagef("--%s is not a flag of agentgate: %s", name, advice)
	}
	if o.flags.Lookup(name) != nil {
		return usagef("write --%s, with two dashes", name)
	}
	return usageError{unknown}
}

func handOver(args []string) (int, error) {
	agentctl, err := launch.Sibling("agentctl")
	if err != nil {
		return 0, err
	}
	cmd := exec.Command(agentctl, args...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	err = cmd.Run()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.Exited() {
		return exit.ExitCode(), nil
	}
	return 0, err
}
