package policy

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/agentgate-mcp/agentgate/controlplane/facts"
	"github.com/agentgate-mcp/agentgate/controlplane/facts/paths"
	"github.com/agentgate-mcp/agentgate/controlplane/policy/glob"
	pb "github.com/agentgate-mcp/agentgate/proto/agentgate/v1"
)

// MaxDraftPatterns is how many patterns one condition of a drafted rule may have.
const MaxDraftPatterns = 20

// Draft is a rule that was written from a call.
type Draft struct {
	ID string
	// Rule is its YAML alone, and Source the policy with it in place.
	Rule   string
	Source []byte
}

// DraftRule writes a narrow rule that allows or denies calls like this one, with
// note as its comment. An allow rule goes before the rule that asked, and never
// overrides a deny rule. Nothing is saved.
func DraftRule(source []byte, place *facts.Place, r *Request, decision, note string) (*Draft, error) {
	p, root, problems := parse(source)
	if p == nil {
		return nil, fmt.Errorf("the policy has an error: %s", firstError(problems))
	}
	if judgedMethod(r) == "" || decision != pb.DecisionAllow && decision != pb.DecisionDeny {
		return nil, errors.New("a rule can only allow or deny a call of a tool, a resource or a prompt")
	}
	request := *r
	request.Explain, request.Cleared = false, nil
	d := drafter{Bound: p.Bind(place), request: &request, allows: decision == pb.DecisionAllow}
	position, err := d.position()
	if err != nil {
		return nil, err
	}
	id := d.newID(decision)
	fields, err := d.fields(id, decision)
	if err != nil {
		return nil, err
	}
	comment := "# " + strings.Join(strings.FieldsFunc(note, func(r rune) bool { return !unicode.IsGraphic(r) || r == ' ' }), " ")
	lines := blockLines(comment, fields)
	draft := &Draft{ID: id, Rule: strings.Join(lines, "\n") + "\n", Source: insertRule(source, root, p, position, lines, fields)}

	changed, problems := Parse(draft.Source)
	if changed == nil {
		return nil, fmt.Errorf("the rule does not fit the policy's layout (%s); add it by hand", firstError(problems))
	}
	if v := changed.Bind(place).Judge(&request); (v.Unguarded == pb.DecisionDeny) == d.allows || v.Unguarded == pb.DecisionApproval || len(changed.rules) != len(p.rules)+1 {
		return nil, fmt.Errorf("a rule for this call would not settle it: %s", v.Reason)
	}
	return draft, nil
}

func firstError(problems []*pb.Problem) string {
	problem := problems[slices.IndexFunc(problems, func(p *pb.Problem) bool { return !p.Warning })]
	return fmt.Sprintf("line %d: %s", problem.Line, problem.Message)
}

type drafter struct {
	*Bound
	request *Request
	allows  bool
	exact   bool // it must not reach beyond the call's own targets
	carried []Transformation
	limit   *RateLimit
}

// position returns the index of the rule that the new one goes before.
func (d *drafter) position() (int, error) {
	if !d.allows {
		d.exact = true
		return 0, nil
	}
	v := d.Judge(d.request)
	position := len(d.rules)
	for _, step := range v.Trace {
		at := slices.IndexFunc(d.rules, func(r *rule) bool { return r.id == step.Rule })
		switch {
		case step.Decision == pb.DecisionDeny && step.Rule != RuleDefaults:
			return 0, fmt.Errorf("a drafted rule does not override a denial: %s", v.Reason)
		case at >= 0 && step.Decision == pb.DecisionApproval:
			position = min(position, at)
			d.carried, d.limit = append(d.carried, d.rules[at].transformations...), d.rules[at].limit
		}
	}
	d.exact = slices.ContainsFunc(d.rules[position:], func(r *rule) bool {
		particular := r.paths != nil || r.commands != nil || r.arguments != nil
		return r.tightens() && particular && r.namesFailure(d.request.Who, judgedMethod(d.request), d.request.Name) == ""
	})
	return position, nil
}

func (d *drafter) newID(decision string) string {
	subject := d.request.Name
	if subject == "" {
		subject = d.request.Method
	}
	words := strings.FieldsFunc(strings.ToLower(decision+" "+d.request.Server+" "+subject), func(r rune) bool { return (r < 'a' || r > 'z') && (r < '0' || r > '9') })
	base := strings.Join(words, "-")
	base = base[:min(len(base), 60)]
	id := base
	for n := 2; slices.ContainsFunc(slices.Concat(d.rules, d.guards), func(r *rule) bool { return r.id == id }); n++ {
		id = base + "-" + strconv.Itoa(n)
	}
	return id
}

// A field is a key of a rule and its value, in YAML's flow style.
type field struct{ key, value string }

func quoteList(entries []string) string {
	quoted := make([]string, len(entries))
	for i, entry := range entries {
		quoted[i] = strconv.Quote(entry)
	}
	return "[" + strings.Join(quoted, ", ") + "]"
}

// Literal returns the pattern that matches exactly this name, command or host.
func Literal(text string) string { return glob.Escape(text) }

func (d *drafter) fields(id, decision string) ([]field, error) {
	r := d.request
	fields := []field{{"id", id}}
	add := func(key string, entries ...string) {
		if len(entries) > 0 && entries[0] != "" {
			fields = append(fields, field{key, quoteList(entries)})
		}
	}
	if d.allows {
		add("agents", Literal(r.Agent))
	}
	add("servers", Literal(r.Server))
	if r.Method == methodCallTool && r.Name != "" {
		add("tools", Literal(r.Name))
	} else {
		add("methods", judgedMethod(r))
	}
	for _, kind := range targetKinds {
		patterns, err := d.patterns(kind)
		if err != nil {
			return nil, err
		}
		add(kind+"s", patterns...)
	}
	if d.allows {
		fields = append(fields, field{"risk", "[" + strings.Join(r.Facts.GetRisk(), ", ") + "]"})
	}
	if d.limit != nil {
		fields = append(fields, field{"rate_limit", fmt.Sprintf("{calls: %d, per: %s}", d.limit.Calls, d.limit.Per)})
	}
	if len(d.carried) == 0 {
		return append(fields, field{"decision", decision}), nil
	}
	var transformations []string
	for _, t := range d.carried {
		what := "redact_secrets: true"
		if t.Field != "" {
			what = "redact_field: " + strconv.Quote(t.Field)
		}
		transformations = append(transformations, fmt.Sprintf("{%s, replace_with: %q}", what, t.With))
	}
	return append(fields, field{"decision", pb.DecisionTransform}, field{"transformations", "[" + strings.Join(transformations, ", ") + "]"}), nil
}

func (d *drafter) patterns(kind string) ([]string, error) {
	var patterns []string
	for _, target := range d.request.Facts.GetTargets() {
		switch {
		case target.Kind != kind || target.Operand:
		case target.Masked || len(d.request.Facts.GetSecretKinds()) > 0 && d.allows || d.request.hides(target.Value):
			return nil, errors.New("the call holds a secret, which a rule must not repeat or let through unasked")
		case d.allows && (target.Opaque || target.Unlisted):
			return nil, fmt.Errorf("no allow rule can match the %s in %q: it cannot be read with certainty, or the tool does not list it", kind, target.Argument)
		case kind == pb.TargetPath:
			for _, form := range facts.Resolved(target) {
				patterns = append(patterns, d.pathPattern(form, target))
			}
		case kind == pb.TargetCommand && !d.exact && facts.CommandPrefix(target) != "":
			prefix := Literal(facts.CommandPrefix(target))
			patterns = append(patterns, prefix, prefix+" *")
		default:
			patterns = append(patterns, Literal(target.Value))
		}
	}
	if patterns = union(patterns, nil); len(patterns) > MaxDraftPatterns {
		return nil, fmt.Errorf("the call has more than %d different %ss; write the rule by hand", MaxDraftPatterns, kind)
	}
	return patterns, nil
}

// pathPattern widens a file to its folder, unless that is the user's home or lies above it.
func (d *drafter) pathPattern(form string, target *pb.Target) string {
	folder := form
	if target.Remote || !paths.IsFolder(form) {
		folder = path.Dir(form)
	}
	if d.exact || strings.Count(folder, "/") < 2 && !target.Remote || folder == "." || paths.Within(paths.Resolve(d.place.Home).Path, folder) {
		return PathPattern(d.place, form, target.Remote)
	}
	return PathPattern(d.place, folder, target.Remote) + "/**"
}

// PathPattern returns the pattern for exactly this path, with ~ for the user's
// home. It does not use ${PROJECT_ROOT}, which would hold in every other project.
func PathPattern(place *facts.Place, name string, remote bool) string {
	if home := paths.Resolve(place.Home).Path; !remote && len(place.Home) > 1 && paths.Within(name, home) {
		return "~" + glob.Escape(name[len(home):])
	}
	if strings.HasPrefix(name, "~") || strings.HasPrefix(name, "$") {
		return `\` + glob.Escape(name)
	}
	return glob.Escape(name)
}
