package policy

import (
	"cmp"
	"fmt"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/agentgate-mcp/agentgate/controlplane/facts"
	"github.com/agentgate-mcp/agentgate/controlplane/facts/paths"
	"github.com/agentgate-mcp/agentgate/internal/document"
	pb "github.com/agentgate-mcp/agentgate/proto/agentgate/v1"
)

// settings are the sections that decide nothing themselves, by whom they apply to.
type settings struct {
	hints               []scoped[*facts.Hints]
	secretOverrides     []scoped[string]
	secretExemptions    []scoped[secretExemptionSpec]
	injectionExemptions []scoped[[]string]
	sandboxes           []scoped[sandboxSpec]
	unpinned            *names
}

type scoped[T any] struct {
	servers, tools *names
	value          T
}

// matching returns the entries for a server and a tool. With no tool, those that name tools are left out.
func matching[T any](entries []scoped[T], server, tool string) []T {
	var values []T
	for _, entry := range entries {
		if entry.servers.admits(server) && (entry.tools == nil || tool != "" && entry.tools.admits(tool)) {
			values = append(values, entry.value)
		}
	}
	return values
}

func (c *compiler) settings(file *fileSpec) settings {
	s := settings{unpinned: c.names(file.Pins.Except)}
	for _, spec := range file.Hints {
		s.hints = append(s.hints, scoped[*facts.Hints]{c.names(spec.Servers), c.names(spec.Tools), c.hints(spec)})
	}
	for _, spec := range file.Secrets.Overrides {
		s.secretOverrides = append(s.secretOverrides, scoped[string]{c.names(spec.Servers), c.names(spec.Tools), spec.InResults.Is})
	}
	for _, spec := range file.Secrets.Exempt {
		if len(spec.Rules)+len(spec.Values) == 0 {
			c.Error(spec.At, "this exemption names nothing", "Add rules or values. To stop scanning a server's results, use overrides.")
		}
		s.secretExemptions = append(s.secretExemptions, scoped[secretExemptionSpec]{servers: c.names(spec.Servers), value: spec})
	}
	for _, spec := range file.Injection.Exempt {
		s.injectionExemptions = append(s.injectionExemptions, scoped[[]string]{servers: c.names(spec.Servers), value: document.Strings(spec.Signals)})
	}
	for _, spec := range file.Sandbox {
		c.checkSandbox(spec)
		s.sandboxes = append(s.sandboxes, scoped[sandboxSpec]{servers: c.names(spec.Servers), value: spec})
	}
	c.checkSecretPatterns(file.Secrets.Patterns)
	c.checkClassifier(file.Injection.Classifier)
	return s
}

func (c *compiler) hints(spec hintSpec) *facts.Hints {
	hints := &facts.Hints{Arguments: map[string]string{}, Risk: document.Strings(spec.Risk)}
	for _, entry := range spec.Arguments {
		if len(entry.Values) > 1 {
			c.Error(entry.Key.At, fmt.Sprintf("the argument %q has more than one kind", entry.Key.Is), "Give it one.")
		}
		hints.Arguments[c.dotted(entry.Key)] = entry.Values[0].Is
	}
	if spec.Labels != nil {
		hints.Labels = append([]string{}, document.Strings(spec.Labels)...)
	}
	if spec.Remote.Given() {
		hints.Remote = &spec.Remote.Is
	}
	if spec.Outward.Given() {
		hints.Outward = &spec.Outward.Is
	}
	return hints
}

func (c *compiler) checkSandbox(spec sandboxSpec) {
	// An empty list reads as "nothing", but the sandbox would take it for no limit.
	isEmpty := func(list []text) bool { return list != nil && len(list) == 0 }
	switch {
	case isEmpty(spec.AllowBins):
		c.Error(spec.At, "allow_bins is empty", "To allow no other program, name the server's own.")
	case spec.Contain.Is:
	case isEmpty(spec.AllowHosts) && !spec.NoNetwork.Is:
		c.Error(spec.At, "allow_hosts is empty", "To allow no host, write no_network: true.")
	case (isEmpty(spec.AllowRead) || isEmpty(spec.AllowWrite)) && len(spec.AllowRead)+len(spec.AllowWrite) == 0:
		c.Error(spec.At, "the list of allowed files is empty", "Name a folder, or write contain: true.")
	}
	for _, folder := range slices.Concat(spec.AllowRead, spec.AllowWrite) {
		if variable, rest := c.variableOf(folder, folder.Is); variable == "" && !paths.IsAbs(rest) && !strings.Contains(rest, "$") {
			c.Error(folder.At, fmt.Sprintf("%q is not an absolute path", folder.Is), "Start it with /, ~ or ${PROJECT_ROOT}.")
		} else if strings.Contains(strings.TrimSuffix(rest, "/**"), "*") {
			c.Error(folder.At, "the sandbox takes no wildcards", "Name the folder; all beneath it is included.")
		}
	}
}

func (c *compiler) checkSecretPatterns(specs []secretPatternSpec) {
	for _, spec := range specs {
		if compiled, err := regexp.Compile(spec.Pattern.Is); err != nil {
			c.Error(spec.Pattern.At, err.Error(), "Use RE2 syntax, in single quotes so that backslashes stay as they are.")
		} else if compiled.MatchString("") {
			c.Error(spec.Pattern.At, "this pattern matches empty text", "Make it need at least one character.")
		}
	}
}

func (c *compiler) checkClassifier(spec classifierSpec) {
	if !spec.Given() {
		return
	}
	if address, err := url.Parse(spec.URL.Is); err != nil || address.Host == "" || address.Scheme != "http" && address.Scheme != "https" {
		c.Error(spec.URL.At, "the classifier's url is not an HTTP address", "Write it like http://127.0.0.1:8088/classify.")
	}
	for _, header := range spec.Headers {
		if name, found := variableIn(header.Is); found {
			c.Error(header.At, fmt.Sprintf("the variable ${%.80s} is not set", name), "Write the value itself, or pass it with --inspect-classifier-header.")
		} else if !strings.Contains(header.Is, ":") {
			c.Error(header.At, "this header has no value", `Write it in quotes, as "Name: value".`)
		}
	}
}

// Hints returns what the policy says about a tool, or nil.
func (p *Policy) Hints(server, tool string) *facts.Hints {
	all := matching(p.settings.hints, server, tool)
	switch len(all) {
	case 0:
		return nil
	case 1:
		return all[0]
	}
	merged := &facts.Hints{Arguments: map[string]string{}}
	for _, hints := range all {
		maps.Copy(merged.Arguments, hints.Arguments)
		merged.Remote, merged.Outward = cmp.Or(hints.Remote, merged.Remote), cmp.Or(hints.Outward, merged.Outward)
		if hints.Risk != nil {
			merged.Risk = hints.Risk
		}
		if hints.Labels != nil {
			merged.Labels = hints.Labels
		}
	}
	return merged
}

// Secrets returns what the policy adds to the built-in secret formats for a server, and takes away.
func (p *Policy) Secrets(server string) *pb.SecretPolicy {
	secrets := new(pb.SecretPolicy)
	for _, spec := range p.file.Secrets.Patterns {
		rule := &pb.SecretRule{Id: spec.ID.Is, Pattern: spec.Pattern.Is}
		for _, keyword := range spec.Keywords {
			rule.Keywords = append(rule.Keywords, strings.ToLower(keyword.Is))
		}
		secrets.Patterns = append(secrets.Patterns, rule)
	}
	for _, exemption := range matching(p.settings.secretExemptions, server, "") {
		secrets.ExemptRules = append(secrets.ExemptRules, document.Strings(exemption.Rules)...)
		secrets.ExemptValues = append(secrets.ExemptValues, document.Strings(exemption.Values)...)
	}
	return secrets
}

// SecretAction says what happens to a secret in a tool's result, or with no tool in any other message.
func (p *Policy) SecretAction(server, tool string) string {
	if overrides := matching(p.settings.secretOverrides, server, tool); len(overrides) > 0 {
		return overrides[0]
	}
	return cmp.Or(p.file.Secrets.InResults.Is, pb.HandlingRedact)
}

// Injection returns the injection detector's settings for a server.
func (p *Policy) Injection(server string) *pb.InjectionPolicy {
	spec := &p.file.Injection
	injection := &pb.InjectionPolicy{
		Action:                cmp.Or(spec.Action.Is, pb.HandlingFlag),
		Threshold:             int32(spec.Threshold.Is),
		ToolsThreshold:        int32(spec.Thresholds.Tools.Is),
		ResourcesThreshold:    int32(spec.Thresholds.Resources.Is),
		PromptsThreshold:      int32(spec.Thresholds.Prompts.Is),
		DescriptionsThreshold: int32(spec.Thresholds.Descriptions.Is),
		ExemptSignals:         slices.Concat(matching(p.settings.injectionExemptions, server, "")...),
	}
	if classifier := &spec.Classifier; classifier.Given() {
		injection.Classifier = &pb.Classifier{
			Url: classifier.URL.Is, Provider: classifier.Provider.Is, Headers: document.Strings(classifier.Headers),
			Threshold: classifier.Threshold.Is, TimeoutMs: uint32(classifier.Timeout.Is.Milliseconds()), OnFailure: classifier.OnFailure.Is,
		}
	}
	return injection
}

// Pins reports whether a server's tools are pinned.
func (p *Policy) Pins(server string) bool {
	enabled := p.file.Pins.Enabled
	return (enabled.Is || !enabled.Given()) && (p.settings.unpinned == nil || !p.settings.unpinned.admits(server))
}

// Sandbox returns the containment that the policy asks for a server, or nil.
func (b *Bound) Sandbox(server string) *pb.Sandbox {
	specs := matching(b.settings.sandboxes, server, "")
	if len(specs) == 0 {
		return nil
	}
	s := new(pb.Sandbox)
	for _, spec := range specs {
		s.Contain, s.NoNetwork, s.BestEffort = s.Contain || spec.Contain.Is, s.NoNetwork || spec.NoNetwork.Is, s.BestEffort || spec.BestEffort.Is
		s.AllowHosts = append(s.AllowHosts, document.Strings(spec.AllowHosts)...)
		s.AllowBins = append(s.AllowBins, document.Strings(spec.AllowBins)...)
		s.KeepEnv = append(s.KeepEnv, document.Strings(spec.KeepEnv)...)
		s.AllowRead, s.AllowWrite = append(s.AllowRead, b.folders(spec.AllowRead)...), append(s.AllowWrite, b.folders(spec.AllowWrite)...)
	}
	return s
}

// folders keeps a variable that has no value as it was written. The sandbox then
// refuses to start, where an empty list would have lifted its limit.
func (b *Bound) folders(entries []text) []string {
	folders := make([]string, len(entries))
	for i, entry := range entries {
		folders[i] = strings.TrimSuffix(entry.Is, "/**")
		if variable, rest := cutVariable(folders[i]); variable != "" {
			if base := newBinder(b.place).value(variable); base != "" {
				folders[i] = paths.Clean(base + rest)
			}
		}
	}
	return folders
}
