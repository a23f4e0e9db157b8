package control

import (
	"context"
	"fmt"
	"os"

	"connectrpc.com/connect/v2"
	"google.golang.org/protobuf/proto"

	"github.com/agentgate-mcp/agentgate/controlplane/facts"
	"github.com/agentgate-mcp/agentgate/controlplane/policy"
	"github.com/agentgate-mcp/agentgate/controlplane/policystore"
	"github.com/agentgate-mcp/agentgate/controlplane/replay"
	pb "github.com/agentgate-mcp/agentgate/proto/agentgate/v1"
)

func userHome() string {
	folder, _ := os.UserHomeDir() // without one, ~ matches nothing
	return folder
}

// judge returns the judge of a draft or, with none, of the policy at path.
func (a policyAPI) judge(draft, path string) (*replay.Judge, error) {
	policies := a.parts.Policies
	judge := &replay.Judge{UserHome: userHome(), Kept: policies.Kept}
	if draft != "" {
		source, err := policies.Unseal(draft)
		if err == nil {
			judge.Policy, err = policy.Load("draft", source)
		}
		if err != nil {
			return nil, a.failure(connect.CodeInvalidArgument, err)
		}
	} else if file := policies.InUse(path); file != nil {
		judge.Policy = file.State().Policy
	} else {
		judge.Policy = policies.Kept(path, "")
	}
	if judge.Policy == nil {
		return nil, a.failure(connect.CodeFailedPrecondition, fmt.Errorf("no good version of the policy %s is known", path))
	}
	return judge, nil
}

func (a policyAPI) recordedCall(ctx context.Context, id uint64) (*pb.Record, error) {
	found, err := a.parts.Log.Get(ctx, id)
	if err != nil {
		return nil, auditError(err)
	}
	if kind := found.GetRecord().GetKind(); kind != pb.KindCall {
		return nil, connect.Errorf(connect.CodeInvalidArgument, "record %d is of the kind %s, and only a call can be judged", id, kind)
	}
	return found.GetRecord(), nil
}

// mask hides what a verdict quotes from the policy.
func (a policyAPI) mask(call *pb.Rejudged) *pb.Rejudged {
	call.NewRule, call.Reason = a.shown(call.GetNewRule()), a.shown(call.GetReason())
	facts.MaskTrace(call.GetTrace(), a.parts.Detector.Mask)
	return call
}

func (a policyAPI) ExplainRecord(ctx context.Context, request *pb.ExplainRecordRequest) (*pb.ExplainRecordResponse, error) {
	record, err := a.recordedCall(ctx, request.GetId())
	if err != nil {
		return nil, err
	}
	judge, err := a.judge(request.GetSource(), record.GetPolicyFile())
	if err != nil {
		return nil, err
	}
	return &pb.ExplainRecordResponse{Call: a.mask(judge.Call(record, true))}, nil
}

func (a policyAPI) ReplayRecords(ctx context.Context, request *pb.ReplayRecordsRequest) (*pb.ReplayRecordsResponse, error) {
	file, err := a.file(ctx, request.GetPath())
	if err != nil {
		return nil, err
	}
	judge, err := a.judge(request.GetSource(), file.Path)
	if err != nil {
		return nil, err
	}
	filter, path := new(pb.RecordFilter), a.shown(file.Path)
	proto.Merge(filter, request.GetFilter())
	filter.Kinds = []string{pb.KindCall}
	calls := func(yield func(*pb.Record, error) bool) {
		for record, err := range a.parts.Log.ScanNewest(ctx, filter) {
			if wanted := err != nil || request.GetAllPolicies() || record.GetPolicyFile() == path; wanted && !yield(record, err) {
				return
			}
		}
	}
	result, err := judge.Calls(calls, uint64(request.GetLimit()))
	for _, call := range result.GetCalls() {
		a.mask(call)
	}
	return result, auditError(err)
}

func (a policyAPI) DraftRule(ctx context.Context, request *pb.DraftRuleRequest) (*pb.DraftRuleResponse, error) {
	record, err := a.recordedCall(ctx, request.GetRecordId())
	if err != nil {
		return nil, err
	}
	if record.GetPolicyFile() == "" || record.GetRule() == policy.RuleSelfProtection {
		return nil, a.failure(connect.CodeFailedPrecondition, fmt.Errorf("no rule can change this decision: %s", record.GetReason()))
	}
	file, source, err := a.onDisk(ctx, record.GetPolicyFile())
	if err != nil {
		return nil, err
	}
	note := fmt.Sprintf("Made from event %d.", record.GetId())
	draft, err := policy.DraftRule(source, replay.Place(record, userHome()), replay.Request(record), request.GetDecision(), note)
	if err != nil {
		return nil, a.failure(connect.CodeFailedPrecondition, err)
	}
	return &pb.DraftRuleResponse{
		Path: a.shown(file.Path), Rule: a.sealed([]byte(draft.Rule)), Source: a.sealed(draft.Source), BaseDigest: policystore.Digest(source),
	}, nil
}
