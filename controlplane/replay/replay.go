// Package replay judges recorded calls again, by their recorded facts. It runs nothing.
package replay

import (
	"cmp"
	"iter"
	"reflect"
	"strings"

	"google.golang.org/protobuf/proto"

	"github.com/agentgate-mcp/agentgate/controlplane/facts"
	"github.com/agentgate-mcp/agentgate/controlplane/policy"
	"github.com/agentgate-mcp/agentgate/internal/jsontree"
	pb "github.com/agentgate-mcp/agentgate/proto/agentgate/v1"
)

// Unknown stands in place of a decision that the record does not hold enough for.
const Unknown = "unknown"

const (
	// DefaultCalls is how many calls a replay takes when it is given no limit.
	DefaultCalls = 100_000
	// MaxListed is how many changed and unknown calls a replay lists. It counts them all.
	MaxListed = 1000
)

// Request rebuilds the request that a call's record was made from.
func Request(record *pb.Record) *policy.Request {
	request := &policy.Request{
		Agent: record.GetAgent(), Client: record.GetClient(), Server: record.GetServer(),
		Method: record.GetMethod(), Name: record.GetTool(), FromServer: record.GetFromServer(),
		Facts: record.GetFacts(), Hook: record.GetHook(), Recorded: true, Redacted: policy.RedactedPaths(record),
	}
	if uris := record.GetUri(); record.GetMethod() == "subscriptions/listen" {
		request.URIs = strings.Fields(uris)
	} else if uris != "" {
		request.URIs = []string{uris}
	}
	if record.GetArgumentsCut() == 0 {
		// Arguments that cannot be read are absent, as cut ones are.
		request.Arguments, _ = jsontree.Parse([]byte(cmp.Or(record.GetArguments(), "{}")), jsontree.DefaultDepth)
	}
	return request
}

// Place is where a recorded call was made, as far as rules can tell.
func Place(record *pb.Record, userHome string) *facts.Place {
	return facts.NewPlace(&pb.Hello{ProjectRoot: record.GetProjectRoot(), UserHome: userHome})
}

// Judge applies one policy to recorded calls. It is not safe for concurrent use.
type Judge struct {
	Policy   *policy.Policy
	UserHome string
	// Kept returns the version of a policy that judged a call at the time, or nil.
	Kept func(path, digest string) *policy.Policy

	bound    map[binding]*policy.Bound
	versions map[string]*policy.Policy // by digest
}

type binding struct {
	policy      *policy.Policy
	projectRoot string
}

func (j *Judge) bind(p *policy.Policy, record *pb.Record) *policy.Bound {
	key := binding{p, record.GetProjectRoot()}
	if j.bound[key] == nil {
		if j.bound == nil {
			j.bound = map[binding]*policy.Bound{}
		}
		j.bound[key] = p.Bind(Place(record, j.UserHome))
	}
	return j.bound[key]
}

func (j *Judge) original(record *pb.Record) *policy.Policy {
	digest := record.GetPolicyDigest()
	p, asked := j.versions[digest]
	if !asked && digest != "" {
		if j.versions == nil {
			j.versions = map[string]*policy.Policy{}
		}
		p = j.Kept(record.GetPolicyFile(), digest)
		j.versions[digest] = p
	}
	return p
}

// Call judges one record. With explain, the result has a trace of every rule.
func (j *Judge) Call(record *pb.Record, explain bool) *pb.Rejudged {
	request := Request(record)
	request.Explain = explain
	verdict, original := j.bind(j.Policy, record).Judge(request), j.original(record)
	decided := verdict.Target
	if decided == record.GetTool() {
		decided = "" // a list's target is the tool, which is shown already
	}
	call := &pb.Rejudged{
		Id: record.GetId(), Time: record.GetTime(), Server: record.GetServer(), Tool: cmp.Or(record.GetTool(), record.GetMethod()),
		Target:      cmp.Or(decided, facts.Main(record.GetFacts()).GetValue(), record.GetUri()),
		OldDecision: record.GetDecision(), OldRule: record.GetRule(),
		NewDecision: verdict.Decision, NewRule: verdict.Rule, Reason: verdict.Reason,
	}
	if explain {
		call.Trace = verdict.Trace
	}
	switch {
	case isBeyondPolicy(record, verdict.Decision):
		call.NewDecision, call.NewRule, call.Reason = record.GetDecision(), record.GetRule(), record.GetReason()
	case original != nil && changesFacts(original, j.Policy, record):
		call.NewDecision, call.NewRule = Unknown, ""
		call.Reason = "The policy's hints or secrets differ from those that the call's facts were found with."
	case verdict.Unknown:
		call.NewDecision, call.NewRule = Unknown, ""
		call.Reason = "A rule needs text that was redacted or cut before the call was recorded."
	case verdict.Decision != record.GetDecision() && original != nil && j.bind(original, record).Judge(request).Decision == verdict.Decision:
		// The policy says what it said then. What made the difference, such as an
		// approval for the session or a rate limit, would do so again.
		call.NewDecision, call.NewRule, call.Reason = record.GetDecision(), record.GetRule(), record.GetReason()
	}
	return call
}

// isBeyondPolicy reports whether the gate's own checks decided the call, and would whatever the policy says.
func isBeyondPolicy(record *pb.Record, decision string) bool {
	switch record.GetRule() {
	case policy.RuleSelfProtection, "protocol", "lockdown", "placeholder", "tool-pins":
		return record.GetDecision() == pb.DecisionDeny || decision != pb.DecisionDeny
	}
	return false
}

func changesFacts(then, now *policy.Policy, record *pb.Record) bool {
	server, tool := record.GetServer(), record.GetTool()
	return !reflect.DeepEqual(then.Hints(server, tool), now.Hints(server, tool)) ||
		len(record.GetFacts().GetSecretKinds()) > 0 && !proto.Equal(then.Secrets(server), now.Secrets(server))
}

// Calls judges up to limit records, and lists the first of those whose decision would change or is unknown.
func (j *Judge) Calls(records iter.Seq2[*pb.Record, error], limit uint64) (*pb.ReplayRecordsResponse, error) {
	result := new(pb.ReplayRecordsResponse)
	for record, err := range records {
		if err != nil {
			return nil, err
		}
		call := j.Call(record, false)
		if call.NewDecision == Unknown {
			result.Unknown++
		} else if call.NewDecision != call.OldDecision {
			result.Changed++
		}
		if call.NewDecision != call.OldDecision && len(result.Calls) < MaxListed {
			result.Calls = append(result.Calls, call)
		}
		if result.Replayed++; result.Replayed == cmp.Or(limit, DefaultCalls) {
			break
		}
	}
	return result, nil
}
