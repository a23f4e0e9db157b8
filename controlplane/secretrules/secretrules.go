// Package secretrules holds the built-in secret formats: those of gitleaks,
// reshaped for internal/secrets, and AgentGate's own. Only the daemon links it;
// it sends the result to each shim.
package secretrules

import (
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/pelletier/go-toml/v2"
	"github.com/zricethezav/gitleaks/v8/config"

	"github.com/agentgate-mcp/agentgate/internal/secrets"
	pb "github.com/agentgate-mcp/agentgate/proto/agentgate/v1"
)

// BuiltIn returns the rules. Callers share them and must not change them.
func BuiltIn() []*pb.SecretRule { return builtIn() }

var builtIn = sync.OnceValue(func() []*pb.SecretRule {
	rules, err := load()
	if err != nil {
		panic(err) // the input is compiled in, so the tests meet this first
	}
	return rules
})

// A source is a rule as gitleaks writes it. Its allow-lists are not read.
type source struct {
	ID      string
	Regex   string
	Entropy float32
}

func maintained() ([]source, error) {
	var file struct{ Rules []source }
	err := toml.Unmarshal([]byte(config.DefaultConfig), &file)
	return file.Rules, err
}

func load() ([]*pb.SecretRule, error) {
	sources, err := maintained()
	if err != nil {
		return nil, err
	}
	sources = slices.DeleteFunc(sources, func(s source) bool {
		return isLeftOut(s.ID) || slices.ContainsFunc(own, func(ours source) bool { return ours.ID == s.ID })
	})
	var rules []*pb.SecretRule
	for _, s := range append(sources, own...) {
		rule, err := convert(s)
		if err != nil {
			return nil, fmt.Errorf("secret rule %s: %w", s.ID, err)
		}
		rules = append(rules, rule)
	}
	return rules, nil
}

// The pieces from which gitleaks builds its patterns.
const (
	ignoreCase   = `(?i)`
	wordBoundary = `\b`
	nameStart    = `[\w.-]{0,50}?`
	nameEnd      = `(?:[ \t\w.-]{0,20})`
	operatorEnd  = `[\x60'"\s=]{0,5}`
	valueEnd     = `(?:[\x60'"\s;]|\\[nr]|$)`
)

func convert(s source) (*pb.SecretRule, error) {
	rule := &pb.SecretRule{Id: s.ID, Entropy: s.Entropy}
	pattern, folded := strings.CutPrefix(s.Regex, ignoreCase)
	name, _, named := strings.Cut(pattern, nameEnd)
	if named {
		_, pattern, _ = strings.Cut(pattern, operatorEnd)
	}
	pattern, rule.StartsWord = strings.CutPrefix(pattern, wordBoundary)
	// Our word ends are wider than theirs: a key before a comma or a bracket counts.
	for _, end := range []string{valueEnd, wordBoundary} {
		if trimmed, found := strings.CutSuffix(pattern, end); found {
			pattern, rule.EndsWord = trimmed, true
		}
	}
	if rule.Pattern = pattern; folded {
		rule.Pattern = ignoreCase + pattern
	}
	shape, err := secrets.ShapeOf(rule.GetPattern())
	if err != nil {
		return nil, err
	}
	rule.MinLength = uint32(shape.MinLength)
	if named {
		rule.Named, rule.EndsWord = true, false
		rule.Keywords, err = nameKeywords(name)
		return rule, err
	}
	if len(shape.Keywords) == 0 || shape.Lead < 0 {
		return nil, fmt.Errorf("no keyword lies at a fixed place in %s", pattern)
	}
	rule.Keywords, rule.Lead = shape.Keywords, uint32(shape.Lead)
	return rule, nil
}

// nameKeywords returns the provider's names from the part of a pattern that matches them.
func nameKeywords(name string) ([]string, error) {
	name = strings.TrimPrefix(strings.ReplaceAll(name, nameStart, ""), "(?i:")
	shape, err := secrets.ShapeOf(strings.ToLower(name))
	if err == nil && len(shape.Keywords) == 0 {
		err = fmt.Errorf("no keyword in the name %s", name)
	}
	for i, keyword := range shape.Keywords {
		shape.Keywords[i] = strings.ToLower(keyword)
	}
	slices.Sort(shape.Keywords)
	return slices.Compact(shape.Keywords), err
}
