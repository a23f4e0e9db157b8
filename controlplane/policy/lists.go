package policy

import (
	"fmt"
	"slices"
	"strings"

	"github.com/agentgate-mcp/agentgate/controlplane/policy/glob"
	pb "github.com/agentgate-mcp/agentgate/proto/agentgate/v1"
)

// A list is the section methods, tools, prompts or resources.
type list struct {
	section           string
	allow, deny       *names
	strict, foldsCase bool
	allowed           *rule // stands in for the defaults when allow names something
}

type resourceList struct {
	list
	// The patterns again, as they apply to a URI in its normal form.
	allowNormal, denyNormal   *names
	allowSchemes, denySchemes *names
	normalize                 bool
}

func (c *compiler) list(section string, spec *listSpec) list {
	l := list{section: section, strict: spec.Strict.Is, foldsCase: spec.CaseInsensitive.Is}
	l.allow, l.deny = c.entries(&l, spec, func(alternative string) string { return alternative })
	l.allowed = &rule{id: section + ".allow", decision: pb.DecisionAllow}
	return l
}

func (c *compiler) entries(l *list, spec *listSpec, prepare func(string) string) (allow, deny *names) {
	allow = c.namesAs(spec.Allow, func(alternative string) []glob.Glob { return compileAllowed(l.fold(prepare(alternative))) })
	deny = c.namesAs(spec.Deny, func(alternative string) []glob.Glob {
		alternative = l.fold(prepare(alternative))
		globs := []glob.Glob{glob.Compile(alternative, glob.Flat)}
		if strings.Contains(alternative, "/**") { // it also stands for no folder at all
			globs = append(globs, glob.Compile(alternative, glob.Path))
		}
		return globs
	})
	return allow, deny
}

// compileAllowed lets only a lone star, or a double one, cross a slash.
func compileAllowed(alternative string) []glob.Glob {
	globs := []glob.Glob{glob.Compile(alternative, glob.Path)}
	if alternative == "*" || strings.Contains(alternative, "**") && !strings.ContainsAny(strings.ReplaceAll(alternative, "**", ""), "*?") {
		globs = append(globs, glob.Compile(alternative, glob.Flat))
	}
	return globs
}

func (c *compiler) resources(spec *resourcesSpec) resourceList {
	l := resourceList{list: c.list("resources", &spec.listSpec), normalize: spec.Normalize.Is}
	if !c.Failed {
		l.allowNormal, l.denyNormal = new(compiler).entries(&l.list, &spec.listSpec, normalPattern)
	}
	scheme := func(alternative string) []glob.Glob {
		return []glob.Glob{glob.Compile(strings.TrimRight(strings.ToLower(alternative), ":/"), glob.Flat)}
	}
	l.allowSchemes, l.denySchemes = c.namesAs(spec.AllowSchemes, scheme), c.namesAs(spec.DenySchemes, scheme)
	return l
}

func (l *list) fold(name string) string {
	if l.foldsCase {
		return strings.ToLower(name)
	}
	return name
}

func (l *list) refuse(entry, description, name, pattern string) *Verdict {
	kind := strings.TrimSuffix(l.section, "s")
	return refusal(l.section+"."+entry, fmt.Sprintf(description, kind), kind, name, pattern,
		fmt.Sprintf("If it is needed, ask the user to change `%s` in the policy.", l.section))
}

func (l *list) denial(deny *names, name, form string) *Verdict {
	if deny != nil {
		if pattern, found := deny.find(l.fold(strings.TrimSpace(form))); found {
			return l.refuse("deny", "The %s is on the deny list.", name, pattern)
		}
	}
	return nil
}

// screen returns the list's refusal of a name, or nil.
func (l *list) screen(name string) *Verdict {
	switch refused := l.denial(l.deny, name, name); {
	case refused != nil:
		return refused
	case !l.allow.admits(l.fold(name)):
		return l.refuse("allow", "The %s is not on the allow list.", name, "")
	case l.strict && l.allow == nil:
		return l.refuse("strict", "The list is strict, and allows no %s.", name, "")
	}
	return nil
}

// screenMethod lets only deny stop what a connection cannot live without.
func (p *Policy) screenMethod(method string) *Verdict {
	switch method {
	case "initialize", "notifications/initialized", "server/discover", "ping", "notifications/cancelled":
		return p.methods.denial(p.methods.deny, method, method)
	}
	return p.methods.screen(method)
}

// screenDenied tries all of the list but allow.
func (l *resourceList) screenDenied(written string, u uri) *Verdict {
	if l.denySchemes != nil {
		if pattern, found := l.denySchemes.find(u.listedScheme()); found {
			return l.refuse("deny_schemes", "The %s's scheme is denied.", written, pattern)
		}
	}
	if refused := l.denial(l.deny, written, written); refused != nil {
		return refused
	}
	for _, form := range u.forms() {
		if refused := l.denial(l.denyNormal, written, form); refused != nil {
			return refused
		}
	}
	switch {
	case !l.allowSchemes.admits(u.listedScheme()):
		return l.refuse("allow_schemes", "The %s's scheme is not on the allow list.", written, "")
	case l.strict && l.allow == nil && l.allowSchemes == nil:
		return l.refuse("strict", "The list is strict, and allows no %s.", written, "")
	}
	return nil
}

func (l *resourceList) screen(written string) *Verdict {
	u := parseURI(written)
	if refused := l.screenDenied(written, u); refused != nil {
		return refused
	}
	// Whatever normalize says, "allowed/../other" is not allowed.
	if !l.allowNormal.admits(l.fold(u.decoded())) || !l.normalize && !l.allow.admits(l.fold(written)) {
		return l.refuse("allow", "The %s is not on the allow list.", written, "")
	}
	return nil
}

// screenTemplate refuses a URI template if no URI that it stands for could pass.
func (l *resourceList) screenTemplate(template string) *Verdict {
	start, _, variable := strings.Cut(template, "{")
	if !variable {
		return l.screen(template)
	}
	if !strings.ContainsAny(start, ":/") { // even the scheme is open
		start = ""
	} else if refused := l.screenDenied(template, parseURI(template)); refused != nil {
		return refused
	}
	start = l.fold(start)
	overlaps := func(p pattern) bool {
		return strings.HasPrefix(p.Head, start) || !p.Literal() && strings.HasPrefix(start, p.Head)
	}
	if l.allow != nil && len(l.allow.some) > 0 && !slices.ContainsFunc(l.allow.some, overlaps) {
		return l.refuse("allow", "No %s of this template is on the allow list.", template, "")
	}
	return nil
}

// screen applies the lists. If an allow list names the request, that replaces the defaults.
func (j *judging) screen() *Verdict {
	r := j.request
	if refused := j.screenMethod(r.Method); refused != nil {
		return refused
	}
	named := &j.tools
	switch j.method {
	case "":
		return j.screenCompletion()
	case methodRead, methodSubscribe:
		return j.screenResources()
	case methodGetPrompt:
		named = &j.prompts
	}
	if named.allow != nil {
		j.fallback = named.allowed
	}
	j.Unknown = r.hides(r.Name) && (named.allow != nil || named.deny != nil)
	return named.screen(r.Name)
}

func (j *judging) screenResources() *Verdict {
	l := &j.resources
	if l.allow != nil || l.allowSchemes != nil {
		j.fallback = l.allowed
	}
	if len(j.request.URIs) == 0 {
		return l.screen("")
	}
	for _, written := range j.request.URIs {
		j.Unknown = j.Unknown || j.request.hides(written) && (l.allow != nil || l.deny != nil)
		if refused := l.screen(written); refused != nil {
			return refused
		}
	}
	return nil
}

// screenCompletion refuses to complete for what the client would not be shown.
func (j *judging) screenCompletion() *Verdict {
	r := j.request
	if r.Method != "completion/complete" {
		return nil
	}
	if r.Name != "" {
		if refused := j.hides(r.Who, pb.ListKind_LIST_KIND_PROMPTS, r.Name); refused != nil {
			return refused
		}
	}
	for _, template := range r.URIs {
		if refused := j.hides(r.Who, pb.ListKind_LIST_KIND_RESOURCE_TEMPLATES, template); refused != nil {
			return refused
		}
	}
	return nil
}
