// Package gateway reads agentgate.yml, a config that names servers and their policy.
package gateway

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/agentgate-mcp/agentgate/internal/document"
	pb "github.com/agentgate-mcp/agentgate/proto/agentgate/v1"
)

// The files that are meant when none is named.
const (
	DefaultConfig = "agentgate.yml"
	DefaultPolicy = "agentgate.policy.yml"
)

// Config is a gateway config.
type Config struct {
	Servers []Server
	Policy  string
}

// Server has either a Command or a URL.
type Server struct {
	ID      string
	Command []string
	// Env holds NAME=VALUE entries to add to the environment.
	Env []string
	URL string
}

type fileSpec struct {
	document.At
	Version document.Count `key:"version" range:"1 1"`
	Name    document.Text  `key:"name"`
	Policy  document.Text  `key:"policy"`
	Servers []serverSpec   `key:"servers" required:"yes" doc:"It lists the servers, each with an id and a command."`

	GatewayPort    *document.Node `key:"gateway_port"`
	ControlPort    *document.Node `key:"control_port"`
	Database       *document.Node `key:"db_path"`
	Retention      *document.Node `key:"retention"`
	OutputSecurity *document.Node `key:"output_security"`
	ToolIntegrity  *document.Node `key:"tool_integrity"`
	ContextGuard   *document.Node `key:"context_guard"`
}

type serverSpec struct {
	document.At
	ID          document.Text    `key:"id" required:"yes" doc:"It is the server's name in policies and in the log."`
	Description document.Text    `key:"description"`
	Transport   document.Text    `key:"transport" enum:"stdio http"`
	Command     document.Text    `key:"command"`
	Args        []document.Text  `key:"args"`
	Env         []document.Entry `key:"env"`
	URL         document.Text    `key:"url"`
	Tools       *document.Node   `key:"tools"`
}

// replacements says what to do in place of each key that has no effect.
var replacements = map[string]string{
	"gateway_port":    "Remove it: a stdio server needs no port.",
	"control_port":    "Set ui.listen in config.yaml, in AgentGate's home, and use 'agentctl open'.",
	"db_path":         "All servers share audit.db in AgentGate's home, which AGENTGATE_HOME moves.",
	"retention":       "Set audit.retention in config.yaml, in AgentGate's home, or use 'agentctl audit prune'.",
	"output_security": "Set secrets.in_results in the policy; the default is redact.",
	"tool_integrity":  "Tools are pinned on first use; see pins in the policy, and 'agentctl tools'.",
	"context_guard":   "Write guards, and hints for labels, in the policy.",
	"tools":           "One server runs, with all its tools; limit them with tools.allow in the policy.",
}

// Is reports whether a document is a gateway config, rather than a policy.
func Is(root *document.Node) bool {
	_, servers := root.Get("servers")
	rules, _ := root.Get("rules")
	return servers != nil && rules == nil && !slices.ContainsFunc(servers.Values, func(n *document.Node) bool { return n.Kind != document.Map })
}

// Parse reads the config at a path. The result is nil if any problem is an error. There is
// a warning for each key that has no effect.
func Parse(path string, source []byte) (*Config, []*pb.Problem) {
	var problems document.Problems
	var file fileSpec
	root := document.Read(source, &problems)
	if root == nil {
		return nil, problems.List
	}
	for _, policyKey := range []string{"rules", "defaults", "methods", "resources", "prompts"} {
		if key, _ := root.Get(policyKey); key != nil {
			problems.Error(key.At, "this is a policy, not a gateway config", "Use it with: agentgate --policy FILE -- COMMAND.")
			return nil, problems.List
		}
	}
	if document.Decode(root, &file, &problems); problems.Failed {
		return nil, problems.List
	}
	config := &Config{Policy: document.PathBeside(path, cmp.Or(file.Policy.Is, DefaultPolicy))}
	key, servers := root.Get("servers")
	if len(file.Servers) == 0 {
		problems.Error(key.At, "servers is empty", "Add one, with an id and a command.")
	}
	ids := map[string]bool{}
	for _, spec := range file.Servers {
		if ids[spec.ID.Is] {
			problems.Error(spec.ID.At, fmt.Sprintf("the id %.80q is already used", spec.ID.Is), "Give each server an id of its own.")
		}
		ids[spec.ID.Is] = true
		config.Servers = append(config.Servers, readServer(spec, &problems))
	}
	if problems.Failed {
		return nil, problems.List
	}
	noted := map[string]bool{}
	for _, section := range append([]*document.Node{root}, servers.Values...) {
		for _, key := range section.Keys {
			if advice := replacements[key.Text]; advice != "" && !noted[key.Text] {
				noted[key.Text] = true
				problems.Warn(key.At, key.Text+" has no effect", advice)
			}
		}
	}
	slices.SortStableFunc(problems.List, func(a, b *pb.Problem) int { return cmp.Compare(a.GetLine(), b.GetLine()) })
	return config, problems.List
}

func readServer(spec serverSpec, problems *document.Problems) Server {
	server := Server{ID: spec.ID.Is}
	switch remote := spec.Transport.Is == pb.TransportHTTP; {
	case strings.TrimSpace(server.ID) == "":
		problems.Error(spec.ID.At, "the id is empty", "Give the server a name.")
	case remote && spec.URL.Is != "" && !spec.Command.Given():
		server.URL = spec.URL.Is
	case !remote && spec.Command.Is != "" && !spec.URL.Given():
		server.Command = append([]string{spec.Command.Is}, document.Strings(spec.Args)...)
	default:
		problems.Error(spec.At, fmt.Sprintf("the server %.80q needs one way to be reached", server.ID), "Give it a command, or else transport: http and a url.")
	}
	for _, entry := range spec.Env {
		if len(entry.Values) != 1 || entry.Key.Is == "" || strings.Contains(entry.Key.Is, "=") {
			problems.Error(entry.Key.At, "this is not a variable with one value", "Write it as NAME: value.")
			continue
		}
		server.Env = append(server.Env, entry.Key.Is+"="+entry.Values[0].Is)
	}
	return server
}

// Pick returns the server with an id, or the only one if id is empty.
func (c *Config) Pick(id string) (*Server, error) {
	if id == "" && len(c.Servers) == 1 {
		return &c.Servers[0], nil
	}
	var ids []string
	for _, server := range c.Servers {
		if server.ID == id {
			return &server, nil
		}
		ids = append(ids, server.ID)
	}
	if id == "" {
		return nil, fmt.Errorf("it names several servers; give your client an entry for each, with --name and one of: %s", strings.Join(ids, ", "))
	}
	return nil, fmt.Errorf("it has no server with the id %q. %s", id, document.Suggest(id, ids))
}
