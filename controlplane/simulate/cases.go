package simulate

import (
	"bytes"
	"cmp"
	"encoding/json/jsontext"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/agentgate-mcp/agentgate/internal/document"
	"github.com/agentgate-mcp/agentgate/internal/home"
)

type casesSpec struct {
	document.At
	Policy      document.Text `key:"policy"`
	ProjectRoot document.Text `key:"project_root"`
	Agent       document.Text `key:"agent"`
	Server      document.Text `key:"server"`
	Cases       []caseSpec    `key:"cases" required:"yes" doc:"It lists calls, each with the decision to expect."`
}

type caseSpec struct {
	document.At
	Name       document.Text   `key:"name"`
	Tool       document.Text   `key:"tool"`
	Prompt     document.Text   `key:"prompt"`
	Resource   document.Text   `key:"resource"`
	Method     document.Text   `key:"method"`
	Arguments  *document.Node  `key:"arguments"`
	Definition *document.Node  `key:"definition"`
	Agent      document.Text   `key:"agent"`
	Server     document.Text   `key:"server"`
	Labels     []document.Text `key:"labels"`
	Expect     document.Text   `key:"expect" required:"yes" enum:"allow deny require_approval allow_with_transform" doc:"It is the decision that the call should get."`
	Rule       document.Text   `key:"rule"`
	Forwarded  *document.Node  `key:"forwarded"`
}

// Outcome is how one test case went.
type Outcome struct {
	File   string `json:"file"`
	Line   int    `json:"line"`
	Name   string `json:"name"`
	Passed bool   `json:"passed"`
	// Failure says how the result differs from what was expected.
	Failure  string `json:"failure,omitempty"`
	Decision string `json:"decision"`
	Rule     string `json:"rule"`
	Reason   string `json:"reason"`
}

// RunCases judges the test cases in a file, by the policy that it names or else
// the home's. A policyPath that is not empty overrides both.
func RunCases(dir home.Dir, path, policyPath string) ([]Outcome, error) {
	file, err := readCases(path)
	if err != nil {
		return nil, err
	}
	absolute, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	policyPath = cmp.Or(policyPath, document.PathBeside(absolute, file.Policy.Is), dir.Policy())
	simulator, err := New(dir, policyPath, filepath.Dir(absolute), document.PathBeside(absolute, file.ProjectRoot.Is))
	if err != nil {
		return nil, err
	}
	place := simulator.Place
	expand := strings.NewReplacer("${PROJECT_ROOT}", place.ProjectRoot, "${HOME}", place.Home).Replace
	var outcomes []Outcome
	for _, spec := range file.Cases {
		usesRoot := false
		call := spec.call(file, func(text string) string {
			usesRoot = usesRoot || strings.Contains(text, "${PROJECT_ROOT}")
			return expand(text)
		})
		if usesRoot && place.ProjectRoot == "" {
			return nil, fmt.Errorf("%s:%d: ${PROJECT_ROOT} has no value, as the file lies outside any project; set project_root", path, spec.Line)
		}
		result, err := simulator.Judge(call)
		if err != nil {
			return nil, fmt.Errorf("%s:%d: %w", path, spec.Line, err)
		}
		failure := spec.compare(result, expand)
		outcomes = append(outcomes, Outcome{
			File: path, Line: spec.Line, Name: simulator.detectors[call.Server].Mask(cmp.Or(spec.Name.Is, spec.subject(), call.Method)),
			Passed: failure == "", Failure: failure, Decision: result.Decision, Rule: result.Rule, Reason: result.Reason,
		})
	}
	return outcomes, nil
}

func readCases(path string) (*casesSpec, error) {
	source, err := document.ReadFile(path)
	if err != nil {
		return nil, err
	}
	var problems document.Problems
	file := new(casesSpec)
	if root := document.Read(source, &problems); root != nil {
		document.Decode(root, file, &problems)
	}
	if len(file.Cases) == 0 {
		problems.Error(file.At, "there are no cases", "Add one, with a tool, its arguments and expect.")
	}
	for _, spec := range file.Cases {
		subjects := slices.DeleteFunc([]string{spec.Tool.Is, spec.Prompt.Is, spec.Resource.Is}, func(s string) bool { return s == "" })
		if len(subjects) > 1 || len(subjects) == 0 && spec.Method.Is == "" {
			problems.Error(spec.At, "a case makes one call", "Give it one of tool, prompt and resource, or else a method.")
		}
		for _, value := range []*document.Node{spec.Arguments, spec.Definition, spec.Forwarded} {
			if value != nil && value.Kind != document.Map {
				problems.Error(value.At, "this must be a map", "Write it like {path: notes.txt}.")
			}
		}
	}
	return file, document.FirstError(path, problems.List)
}

func (c *caseSpec) subject() string { return cmp.Or(c.Tool.Is, c.Prompt.Is, c.Resource.Is) }

func (c *caseSpec) call(file *casesSpec, expand func(string) string) Call {
	call := Call{
		Agent: cmp.Or(c.Agent, file.Agent).Is, Server: cmp.Or(c.Server, file.Server).Is,
		Method: MethodTool, Subject: expand(c.subject()), Labels: document.Strings(c.Labels),
	}
	switch {
	case c.Method.Is != "":
		call.Method = c.Method.Is
	case c.Prompt.Is != "":
		call.Method = MethodPrompt
	case c.Resource.Is != "":
		call.Method = MethodResource
	}
	if c.Arguments != nil {
		call.Arguments = c.Arguments.JSON(expand)
	}
	if c.Definition != nil {
		call.Definition = c.Definition.JSON(expand)
	}
	return call
}

func (c *caseSpec) compare(result *Result, expand func(string) string) (failure string) {
	switch {
	case result.Decision != c.Expect.Is:
		return fmt.Sprintf("expected %s, got %s", c.Expect.Is, result.Decision)
	case c.Rule.Given() && result.Rule != c.Rule.Is:
		return fmt.Sprintf("expected the rule %q to decide, and %q did", c.Rule.Is, result.Rule)
	case c.Forwarded != nil && !bytes.Equal(canonical(c.Forwarded.JSON(expand)), canonical(result.unmasked)):
		return "the server would get " + cmp.Or(string(result.Forwarded), "nothing")
	}
	return ""
}

// canonical orders members and spells strings one way. It leaves numbers alone, lest large ones be rounded.
func canonical(json []byte) []byte {
	value := jsontext.Value(bytes.Clone(json))
	if value.Format(jsontext.ReorderRawObjects(true), jsontext.PreserveRawStrings(false)) != nil {
		return json
	}
	return value
}
