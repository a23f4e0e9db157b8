package shim

import (
	"cmp"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/agentgate-mcp/agentgate/dataplane/eventlog"
	"github.com/agentgate-mcp/agentgate/dataplane/framing"
	"github.com/agentgate-mcp/agentgate/dataplane/sandbox"
	"github.com/agentgate-mcp/agentgate/internal/home"
	pb "github.com/agentgate-mcp/agentgate/proto/agentgate/v1"
)

// options are the flags that every way of running agentgate shares.
type options struct {
	flags *pflag.FlagSet

	name, agent, mode, home          string
	policy, projectRoot, enabledFile string
	dryRun, unattended               bool
	clientFraming, serverFraming     string
	log                              eventlog.Options
	sandbox                          *pb.Sandbox
	inspection                       inspectionFlags
	proxy                            proxyFlags
	help, version                    bool
}

func newOptions() *options {
	f := pflag.NewFlagSet("agentgate", pflag.ContinueOnError)
	f.SortFlags = false
	f.SetOutput(io.Discard)
	o := &options{flags: f}
	f.StringVar(&o.name, "name", "", "the server's `NAME` in policies and logs (default: from its command)")
	f.StringVar(&o.agent, "agent", "", "the `LABEL` that a rule's agents condition matches")
	f.StringVar(&o.policy, "policy", "", "the policy `FILE` (default: policy.yaml in AgentGate's home)")
	f.StringVar(&o.projectRoot, "project-root", "", "the `DIR` that ${PROJECT_ROOT} stands for")
	f.StringVar(&o.home, "home", "", "AgentGate's home `DIR`, for a client that does not pass on "+home.Variable)
	f.StringVar(&o.mode, "mode", "", "`MODE`: observe, enforce (the default) or contain")
	f.BoolVar(&o.dryRun, "dry-run", false, "the same as --mode observe, unless --mode is given")
	f.StringVar(&o.enabledFile, "enabled-file", "", "only observe while this `FILE` does not exist")
	f.BoolVar(&o.unattended, "unattended", false, "refuse the calls that would wait for approval")
	o.sandbox = sandbox.Flags(f)
	f.StringVar(&o.clientFraming, "client-framing", string(framing.Auto), "the client's `FRAMING`: auto, line or lsp")
	f.StringVar(&o.serverFraming, "server-framing", string(framing.Line), "the server's `FRAMING`: line or lsp")
	o.proxy.register(f)
	f.StringVar(&o.log.File, "log", "", "append refusals and flags to this `FILE` as JSON lines (default: stderr)")
	f.BoolVar(&o.log.Allowed, "log-allowed", false, "also log the messages that pass")
	o.inspection.register(f, &o.log.Excerpts)
	f.BoolVar(&o.version, "version", false, "print the version")
	f.BoolVarP(&o.help, "help", "h", false, "print this help")
	return o
}

// check validates the parsed flags, and makes their paths absolute.
func (o *options) check() error {
	if o.dryRun {
		o.mode = cmp.Or(o.mode, pb.ModeObserve)
	}
	if o.mode != "" && !slices.Contains([]string{pb.ModeObserve, pb.ModeEnforce, pb.ModeContain}, o.mode) {
		return usagef("--mode must be observe, enforce or contain, not %q", o.mode)
	}
	o.sandbox.Contain = o.mode == pb.ModeContain
	for _, format := range []string{o.clientFraming, o.serverFraming} {
		if !slices.Contains([]framing.Format{framing.Auto, framing.Line, framing.LSP}, framing.Format(format)) {
			return usagef("a framing must be auto, line or lsp, not %q", format)
		}
	}
	o.projectRoot = cmp.Or(o.projectRoot, os.Getenv("PROJECT_ROOT"))
	for _, path := range []*string{&o.home, &o.policy, &o.projectRoot, &o.enabledFile, &o.log.File} {
		var err error
		if *path, err = absolute(*path); err != nil {
			return err
		}
	}
	if o.home != "" {
		if err := os.Setenv(home.Variable, o.home); err != nil {
			return err
		}
	}
	return o.inspection.check()
}

// absolute expands ~ too, because clients start servers without a shell.
func absolute(path string) (string, error) {
	if path == "" {
		return "", nil
	}
	if path == "~" || strings.HasPrefix(filepath.ToSlash(path), "~/") {
		userHome, err := os.UserHomeDir()
		return filepath.Join(userHome, path[1:]), err
	}
	return filepath.Abs(path)
}

// hello describes this process. The caller adds the server.
func (o *options) hello(transport string) *pb.Hello {
	// Either may be missing, and then nothing is resolved against it.
	workingFolder, _ := os.Getwd()
	userHome, _ := os.UserHomeDir()
	return &pb.Hello{
		Transport: transport, Server: valid(o.name), Agent: valid(o.agent), Mode: o.mode, Unattended: o.unattended,
		PolicyFile: valid(o.policy), ProjectRoot: valid(o.projectRoot), EnabledFile: valid(o.enabledFile),
		WorkingFolder: valid(workingFolder), UserHome: valid(userHome),
	}
}

// valid makes an argument or a path fit for a protobuf string.
func valid(text string) string { return strings.ToValidUTF8(text, "\uFFFD") }
