package policy

import (
	"path"
	"strings"

	"github.com/agentgate-mcp/agentgate/controlplane/facts"
	"github.com/agentgate-mcp/agentgate/controlplane/facts/paths"
	"github.com/agentgate-mcp/agentgate/controlplane/policy/glob"
	pb "github.com/agentgate-mcp/agentgate/proto/agentgate/v1"
)

// Protection lists what an agent could use to loosen its own policy.
type Protection struct {
	// Home is AgentGate's home, which no call may touch.
	Home     string
	UserHome string
	// Files may be read and not changed: the policies, configs and binaries in use.
	Files []string
	// ClientConfigs are changed only with approval. Each is a glob that is absolute,
	// or starts with ~/ or **/. UserHome at its start is not read as a glob.
	ClientConfigs []string
}

// Protected checks calls against a Protection, whatever the policy and the mode.
type Protected struct {
	home, files, configs, configFolders *pathSet
}

// Protect resolves what is protected. It looks at the disk.
func Protect(p Protection) *Protected {
	userHome := paths.Clean(p.UserHome)
	b := newBinder(&facts.Place{Home: userHome})
	literal := func(name, rest string) pathPattern {
		name = paths.Clean(name)
		return pathPattern{written: name + rest, body: glob.Escape(name) + rest}
	}
	var home, files, configs, configFolders []pathPattern
	if p.Home != "" {
		home = append(home, literal(p.Home, "/**"))
	}
	for _, file := range p.Files {
		if paths.IsAbs(file) {
			files = append(files, literal(file, ""))
		}
	}
	for _, config := range p.ClientConfigs {
		if config = paths.Clean(config); paths.Within(config, userHome) {
			config = paths.Join("~", strings.TrimPrefix(config[len(userHome):], "/"))
		}
		alternatives, _ := glob.Expand(config)
		for _, alternative := range alternatives {
			variable, body := cutVariable(alternative)
			configs = append(configs, pathPattern{written: config, variable: variable, body: body})
			if folder := path.Dir(body); strings.HasPrefix(folder, "**/") {
				configFolders = append(configFolders, pathPattern{written: config, body: folder})
			}
		}
	}
	return &Protected{b.bind(home, true), b.bind(files, true), b.bind(configs, true), b.bind(configFolders, true)}
}

const selfAdvice = "No policy can allow this. If it is needed, ask the user to do it themselves."

// Check returns a denial, a demand for approval, or nil.
func (p *Protected) Check(targets []*pb.Target) *Verdict {
	var asks *Verdict
	for _, target := range targets {
		if target.Kind != pb.TargetPath {
			continue
		}
		if target.Remote && target.Folder { // the top of a remote service holds nothing of ours
			target = &pb.Target{Kind: target.Kind, Value: target.Value, Forms: target.Forms, Resolved: target.Resolved, Remote: true, Writes: target.Writes}
		}
		if pattern, found := catches(p.home, target); found {
			return refusal(RuleSelfProtection, "No call may touch AgentGate's home, or search, move or delete a folder that holds it.",
				target.Kind, target.Value, pattern, "Name a narrower folder, or ask the user to do it themselves.")
		}
		if !target.Writes {
			continue
		}
		if pattern, found := catches(p.files, target); found {
			return refusal(RuleSelfProtection, "No call may change a file that controls AgentGate.", target.Kind, target.Value, pattern, selfAdvice)
		}
		pattern, found := catches(p.configs, target)
		if !found && target.Folder {
			pattern, found = catches(p.configFolders, target)
		}
		if found && asks == nil {
			asks = &Verdict{
				Decision: pb.DecisionApproval, Unguarded: pb.DecisionApproval, Rule: RuleSelfProtection, Target: target.Value, Pattern: pattern,
				Description: "A client's settings decide which servers and hooks go through AgentGate.",
			}
			asks.describe(target.Kind)
			asks.Trace = []*pb.TraceStep{asks.step()}
		}
	}
	if command := looseningCommand(targets); command != nil {
		return refusal(RuleSelfProtection, "No call may run a command that loosens AgentGate or reaches into its home.", command.Kind, command.Value, "", selfAdvice)
	}
	return asks
}

func catches(set *pathSet, target *pb.Target) (pattern string, found bool) {
	if set == nil {
		return "", false
	}
	return set.match(target, true)
}
