package facts

import (
	"slices"
	"strings"
	"unicode"

	pb "github.com/agentgate-mcp/agentgate/proto/agentgate/v1"
)

// Risk is a set of the things that a call may do.
type Risk uint8

// The members of a Risk.
const (
	Read Risk = 1 << iota
	Write
	Destructive
	Execute
	Network
	Secret
)

var riskNames = [...]string{pb.RiskRead, pb.RiskWrite, pb.RiskDestructive, pb.RiskExecute, pb.RiskNetwork, pb.RiskSecret}

// RiskOf reads the names of a risk's members.
func RiskOf(names []string) Risk {
	var risk Risk
	for _, name := range names {
		if member := slices.Index(riskNames[:], name); member >= 0 {
			risk |= 1 << member
		}
	}
	return risk
}

var namesOfRisks = func() (all [1 << len(riskNames)][]string) {
	for risk := range all {
		for member, name := range riskNames {
			if risk&(1<<member) != 0 {
				all[risk] = slices.Clip(append(all[risk], name))
			}
		}
	}
	return all
}()

// Names lists a risk's members. The list is shared, and must not be changed.
func (r Risk) Names() []string { return namesOfRisks[r] }

// sqlRisk reports whether text is SQL, and what it does beyond reading.
func sqlRisk(text string) (risk Risk, isSQL bool) {
	first := true
	for word := range strings.FieldsFuncSeq(text, func(r rune) bool { return r != '_' && !unicode.IsLetter(r) }) {
		statement := true
		switch strings.ToLower(word) {
		case "delete", "drop", "truncate":
			risk |= Write | Destructive
		case "insert", "update", "create", "alter", "grant", "revoke", "merge", "attach", "copy", "call", "vacuum", "pragma", "into", "do", "exec":
			risk |= Write
		case "select", "with", "begin", "commit", "explain", "set":
		default:
			statement = false
		}
		if first {
			trimmed := strings.TrimSpace(text)
			isSQL, first = statement || strings.HasPrefix(trimmed, "--") || strings.HasPrefix(trimmed, "/*"), false
		}
	}
	return risk, isSQL
}
