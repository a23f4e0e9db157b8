package policy

import (
	"slices"
	"strings"

	"github.com/agentgate-mcp/agentgate/internal/jsontree"
	pb "github.com/agentgate-mcp/agentgate/proto/agentgate/v1"
)

const defaultReplacement = "[REDACTED]"

// Transformation replaces a part of a call's arguments.
type Transformation struct {
	// Field is a dotted path. Empty, it stands for every detected secret.
	Field string
	With  string
}

var redactSecrets = Transformation{With: defaultReplacement}

func (c *compiler) transformation(spec transformationSpec) Transformation {
	t := redactSecrets
	if spec.ReplaceWith.Given() {
		t.With = spec.ReplaceWith.Is
	}
	if spec.RedactField.Given() == spec.RedactSecrets.Is {
		c.Error(spec.At, "a transformation does one thing", "Give it either redact_field: PATH or redact_secrets: true.")
	} else if spec.RedactField.Given() {
		t.Field = c.dotted(spec.RedactField)
	}
	return t
}

// How Transform names its changes.
const (
	fieldChange   = "redact:"
	secretsChange = "redact_secrets"
)

// RedactedPaths returns the dotted paths at which a record's changes may have replaced a value.
func RedactedPaths(record *pb.Record) []string {
	var redacted []string
	for _, change := range record.GetChanges() {
		if field, is := strings.CutPrefix(change, fieldChange); is {
			redacted = append(redacted, field)
		} else if change == secretsChange && !strings.Contains(record.GetArguments(), redactionMark) {
			redacted = append(redacted, "*") // the policy's own replacement cannot be told from other text
		}
	}
	return redacted
}

// Transform returns the rewritten arguments and a list of what changed, or nils
// if nothing did. secrets gives the edits that replace each detected secret.
func Transform(arguments jsontree.Value, transformations []Transformation, secrets func(with string) []jsontree.Edit) (json []byte, changes []string) {
	var edits []jsontree.Edit
	replaced := map[jsontree.Value]bool{}
	for _, t := range transformations {
		if t.Field == "" {
			continue
		}
		argument{value: arguments}.each(t.Field, func(a argument) {
			value := a.value
			if a.holder.Exists() { // a part of a string cannot be spliced as JSON, so all of it goes
				value = a.holder
			}
			if !replaced[value] && !value.Is(t.With) {
				replaced[value] = true
				edits, changes = append(edits, value.Replace(jsontree.Quote(t.With))), append(changes, fieldChange+a.at)
			}
		})
	}
	if at := slices.IndexFunc(transformations, func(t Transformation) bool { return t.Field == "" }); at >= 0 && secrets != nil {
		if found := secrets(transformations[at].With); len(found) > 0 {
			edits, changes = append(edits, found...), append(changes, secretsChange)
		}
	}
	if len(edits) == 0 {
		return nil, nil
	}
	return arguments.Apply(edits), changes
}
