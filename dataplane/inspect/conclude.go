package inspect

import (
	"encoding/base64"
	"fmt"
	"slices"
	"strings"

	"github.com/agentgate-mcp/agentgate/dataplane/vault"
	"github.com/agentgate-mcp/agentgate/internal/jsontree"
	pb "github.com/agentgate-mcp/agentgate/proto/agentgate/v1"
)

// MaxFindings is how many findings of each kind one message gets. The last counts the rest.
const MaxFindings = 16

// conclude turns what was found into findings, and into edits or a reason to withhold.
func (s *scan) conclude() Result {
	if len(s.spots) == 0 && s.failure == nil {
		return Result{}
	}
	result := Result{Findings: slices.Concat(s.secretFindings(), s.injectionFindings(), s.failureFindings())}
	if s.about.Observe {
		return result
	}
	if i := slices.IndexFunc(result.Findings, func(f *pb.Finding) bool { return f.GetAction() == pb.HandlingBlock }); i >= 0 {
		result.Blocked = whyBlocked(result.Findings[i])
		return result
	}
	sources := []*vault.Source{{Origin: s.about.Origin, File: s.about.OriginFile}}
	for _, file := range s.about.Files {
		sources = append(sources, &vault.Source{File: file})
	}
	notices := 0
	for _, found := range s.spots {
		switch {
		case found.suspect && s.injectionAction == pb.HandlingRedact && !s.isProtocolToken(found.value):
			notices++
			result.Edits = append(result.Edits, found.replace([]byte(notice(notices))))
		case len(found.secrets) > 0:
			result.Edits = append(result.Edits, s.hide(found, sources)...)
		}
	}
	result.Edits = s.keepToSchema(result.Edits)
	return result
}

// secretFindings returns one finding for each rule, located at its first match.
func (s *scan) secretFindings() (findings []*pb.Finding) {
	action := pb.HandlingRedact
	if s.about.SecretAction == pb.HandlingBlock {
		action = pb.HandlingBlock
	}
	counted := map[string]bool{}
	for _, found := range s.spots {
		for _, secret := range found.secrets {
			if counted[secret.Text] {
				continue
			}
			counted[secret.Text] = true
			i := slices.IndexFunc(findings, func(f *pb.Finding) bool { return f.GetRule() == secret.Rule })
			if i < 0 && len(findings) < MaxFindings {
				findings = append(findings, &pb.Finding{Kind: pb.FindingSecret, Rule: secret.Rule, Location: s.locate(found.value), Action: action})
			}
			if i < 0 {
				i = len(findings) - 1
			}
			findings[i].Count++
		}
	}
	return findings
}

func (s *scan) failureFindings() []*pb.Finding {
	if s.failure == nil {
		return nil
	}
	action := pb.HandlingFlag
	if s.injection.GetClassifier().GetOnFailure() == pb.HandlingBlock {
		action = pb.HandlingBlock
	}
	cause := strings.ToValidUTF8(s.inspector.Mask(s.failure.Error()), "")
	return []*pb.Finding{{Kind: pb.FindingClassifierFailure, Action: action, Excerpt: cause, Count: 1}}
}

// whyBlocked is read by the model, so it repeats nothing that the server chose, not even a path.
func whyBlocked(f *pb.Finding) string {
	switch f.GetKind() {
	case pb.FindingSecret:
		return fmt.Sprintf("it holds a secret (%s), and the policy blocks those", f.GetRule())
	case pb.FindingInjection:
		return fmt.Sprintf("it looks like a prompt injection (score %d: %s)", f.GetScore(), strings.Join(f.GetFlags(), ", "))
	}
	return "the injection classifier gave no usable answer, and the policy blocks what it has not checked"
}

// notice stands in for a whole string, since only the worst passage of one is known.
// Notices are numbered because they may replace the names of one object's members.
func notice(number int) string {
	return fmt.Sprintf("%sRemoved text %d, which looks like a prompt injection. It is not part of the original.", pb.RefusalPrefix, number)
}

func (found *spot) replace(text []byte) jsontree.Edit {
	if found.inBlob {
		return found.value.Replace(jsontree.Quote(base64.StdEncoding.EncodeToString(text)))
	}
	return found.value.Replace(jsontree.Quote(string(text)))
}

// hide returns the edits that put placeholders in place of a spot's secrets.
func (s *scan) hide(found spot, sources []*vault.Source) []jsontree.Edit {
	changes := make([]jsontree.TextEdit, len(found.secrets))
	for i, secret := range found.secrets {
		changes[i] = jsontree.TextEdit{Start: secret.start, End: secret.end, With: s.inspector.vault.Hide(secret.Value, sources...)}
	}
	if found.value.Kind() == jsontree.Number {
		return []jsontree.Edit{found.replace([]byte(changes[0].With))}
	}
	if !found.inBlob {
		return found.value.EditText(changes)
	}
	blob, _ := s.payloads.get(found.value)
	return []jsontree.Edit{found.replace(vault.Splice(blob.text, changes))}
}
