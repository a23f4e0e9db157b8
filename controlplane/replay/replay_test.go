package replay

import (
	"fmt"
	"testing"

	"github.com/agentgate-mcp/agentgate/controlplane/audit"
	"github.com/agentgate-mcp/agentgate/controlplane/audit/audittest"
	"github.com/agentgate-mcp/agentgate/controlplane/policy"
	"github.com/agentgate-mcp/agentgate/internal/home"
	pb "github.com/agentgate-mcp/agentgate/proto/agentgate/v1"
)

func load(t testing.TB, source string) *policy.Policy {
	t.Helper()
	p, err := policy.Load("test", []byte(source))
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func judgeOf(draft, original *policy.Policy) *Judge {
	return &Judge{Policy: draft, UserHome: "/home/dev", Kept: func(string, string) *policy.Policy { return original }}
}

func TestOnlyWhatTheDraftChangesIsReported(t *testing.T) {
	const (
		asks   = "defaults: {decision: require_approval}\n"
		allows = "defaults: {decision: allow}\n"
	)
	for _, c := range []struct{ name, decision, rule, draft, want string }{
		{"a looser draft", pb.DecisionApproval, "defaults", allows, pb.DecisionAllow},
		{"a grant for the session", pb.DecisionAllow, "defaults", asks, pb.DecisionAllow},
		{"a grant that a denial outweighs", pb.DecisionAllow, "defaults", "version: 1\n", pb.DecisionDeny},
		{"lockdown", pb.DecisionDeny, "lockdown", allows, pb.DecisionDeny},
		{"self-protection", pb.DecisionApproval, policy.RuleSelfProtection, allows, pb.DecisionApproval},
		{"new hints", pb.DecisionApproval, "defaults", allows + "hints: [{tools: render, risk: read}]\n", Unknown},
	} {
		record := &pb.Record{
			Method: "tools/call", Tool: "render", Decision: c.decision, Rule: c.rule, PolicyDigest: "then", Facts: &pb.Facts{Risk: []string{pb.RiskWrite}},
		}
		if got := judgeOf(load(t, c.draft), load(t, asks)).Call(record, false); got.GetNewDecision() != c.want {
			t.Errorf("%s: got %v, want %s", c.name, got, c.want)
		}
	}
}

func TestACallThatAListRefusesShowsItsTarget(t *testing.T) {
	record := &pb.Record{Method: "tools/call", Tool: "fetch", Facts: &pb.Facts{Targets: []*pb.Target{{Kind: pb.TargetHost, Value: "example.com"}}}}
	if got := judgeOf(load(t, "tools: {deny: fetch}\n"), nil).Call(record, false); got.GetTarget() != "example.com" {
		t.Errorf("got %v", got)
	}
}

func TestARuleOnAValueThatWasRewrittenIsUnknown(t *testing.T) {
	for _, c := range []struct{ change, tested, want string }{
		{"redact:to.0", "to", Unknown},
		{"redact:to", "TO.*", Unknown},
		{"redact:to.0", "subject", pb.DecisionAllow},
		{"redact_secrets", "subject", Unknown},
	} {
		record := &pb.Record{Method: "tools/call", Tool: "mail", Arguments: `{"to":["hidden"],"subject":"hi"}`, Changes: []string{c.change}}
		draft := load(t, "defaults: {decision: allow}\nrules: [{id: a, arguments: {"+c.tested+": '*@*'}, decision: deny}]\n")
		if got := judgeOf(draft, nil).Call(record, false); got.GetNewDecision() != c.want {
			t.Errorf("%v: got %v", c, got)
		}
	}
}

func TestEveryChangeIsCountedAndTheListIsBounded(t *testing.T) {
	allowed := func(yield func(*pb.Record, error) bool) {
		for yield(&pb.Record{Method: "tools/call", Tool: "a", Decision: pb.DecisionAllow}, nil) {
		}
	}
	result, err := judgeOf(load(t, "version: 1\n"), nil).Calls(allowed, MaxListed+5)
	if err != nil || result.GetChanged() != MaxListed+5 || len(result.GetCalls()) != MaxListed {
		t.Errorf("%d changed and %d are listed: %v", result.GetChanged(), len(result.GetCalls()), err)
	}
}

// BenchmarkReplay reads the calls from a real log, where each has an outcome beside it.
func BenchmarkReplay(b *testing.B) {
	const batch = 500
	log, err := audit.Open(home.Dir(b.TempDir()), audit.Options{})
	if err != nil {
		b.Fatal(err)
	}
	defer log.Close()
	for n := 0; n < DefaultCalls; n += batch {
		var records []*pb.Record
		for i := range batch {
			call := audittest.Call(n + i)
			records = append(records, call, audittest.Outcome(call))
		}
		if err := log.Append(audit.Committed, records...); err != nil {
			b.Fatal(err)
		}
	}
	if err := log.Index(b.Context()); err != nil {
		b.Fatal(err)
	}
	original, _ := policy.Template("balanced")
	draft, _ := policy.Template("local-dev")
	b.Run(fmt.Sprint(DefaultCalls, " calls"), func(b *testing.B) {
		b.ReportAllocs()
		for b.Loop() {
			calls := log.ScanNewest(b.Context(), &pb.RecordFilter{Kinds: []string{pb.KindCall}})
			result, err := judgeOf(load(b, draft.GetSource()), load(b, original.GetSource())).Calls(calls, 0)
			if err != nil || result.GetReplayed() != DefaultCalls {
				b.Fatal(result.GetReplayed(), err)
			}
		}
	})
}
