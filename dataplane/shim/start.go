package shim

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/agentgate-mcp/agentgate/internal/document"
	"github.com/agentgate-mcp/agentgate/internal/gateway"
	"github.com/agentgate-mcp/agentgate/internal/termtext"
)

// start wraps the server that a gateway config names, or serves it if it is remote.
func start(args []string) (int, error) {
	o := newOptions()
	if done, err := o.parse(args); done || err != nil {
		return 0, err
	}
	if o.flags.NArg() > 1 || o.flags.ArgsLenAtDash() >= 0 {
		return 0, usagef("start takes one gateway config; to wrap a command, leave start out")
	}
	path, err := absolute(cmp.Or(o.flags.Arg(0), gateway.DefaultConfig))
	if err != nil {
		return 0, err
	}
	source, err := document.ReadFile(path)
	if err != nil {
		return 0, err
	}
	config, problems := gateway.Parse(path, source)
	if err := document.FirstError(path, problems); err != nil {
		return 0, err
	}
	chosen, err := config.Pick(o.name)
	if err != nil {
		return 0, usagef("%s: %w", path, err)
	}
	switch remote := chosen.URL != ""; {
	case o.proxy.Upstream != "" || o.proxy.RoutesFile != "":
		return 0, usagef("the config names the server; leave out --upstream and --routes")
	case remote && o.proxy.listen == "":
		return 0, usagef("%s is an HTTP server; add --listen 127.0.0.1:PORT to serve it", chosen.ID)
	case !remote && o.proxy.listen != "":
		return 0, usagef("%s is a stdio server; leave out --listen", chosen.ID)
	}
	o.proxy.Upstream = chosen.URL
	if err := o.checkProxy(); err != nil {
		return 0, err
	}
	for _, problem := range problems {
		fmt.Fprintln(os.Stderr, termtext.Line(fmt.Sprintf("agentgate: %s:%d: %s. %s", path, problem.GetLine(), problem.GetMessage(), problem.GetSuggestion())))
	}
	o.name, o.policy = chosen.ID, cmp.Or(o.policy, config.Policy)
	if chosen.URL != "" {
		return 0, o.listen(path, config.Policy)
	}
	return o.wrap(server{command: chosen.Command, env: environmentWith(chosen.Env), controlFiles: []string{path, config.Policy}})
}

// environmentWith is this process's environment, with some variables set.
func environmentWith(settings []string) []string {
	names := map[string]bool{}
	for _, setting := range settings {
		name, _, _ := strings.Cut(setting, "=")
		names[name] = true
	}
	return append(slices.DeleteFunc(os.Environ(), func(inherited string) bool {
		name, _, _ := strings.Cut(inherited, "=")
		return names[name]
	}), settings...)
}

// withDefaultPolicy points a validate that names no file at the policy that start would take by default, if it is there.
func withDefaultPolicy(args []string) []string {
	namesFile := slices.ContainsFunc(args[1:], func(arg string) bool { return !strings.HasPrefix(arg, "--") })
	if _, err := os.Lstat(gateway.DefaultPolicy); namesFile || err != nil {
		return args
	}
	return append(args, gateway.DefaultPolicy)
}
