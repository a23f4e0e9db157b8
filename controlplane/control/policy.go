package control

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"connectrpc.com/connect/v2"
	"github.com/aymanbagabas/go-udiff"

	"github.com/agentgate-mcp/agentgate/controlplane/facts"
	"github.com/agentgate-mcp/agentgate/controlplane/gate"
	"github.com/agentgate-mcp/agentgate/controlplane/policy"
	"github.com/agentgate-mcp/agentgate/controlplane/policystore"
	"github.com/agentgate-mcp/agentgate/internal/document"
	pb "github.com/agentgate-mcp/agentgate/proto/agentgate/v1"
)

// policyAPI is the part of ControlService that serves policies. Their text
// leaves it sealed, and may come back so.
type policyAPI struct{ parts *gate.Parts }

func fromBrowser(ctx context.Context) bool { return actorOf(ctx).Via != "agentctl" }

// file finds a policy that is in use. agentctl, which could read and write the
// file itself, may also name one that was.
func (a policyAPI) file(ctx context.Context, path string) (*policystore.File, error) {
	file := a.parts.Policies.InUse(path)
	if file == nil && !fromBrowser(ctx) {
		file = a.parts.Policies.Recall(path)
	}
	if file == nil {
		return nil, a.failure(connect.CodeNotFound, fmt.Errorf("%s is not a policy in use; start a server with it first", path))
	}
	return file, nil
}

func (a policyAPI) readOnly(ctx context.Context) bool {
	return a.parts.Settings.ReadOnlyPolicy && fromBrowser(ctx)
}

func (a policyAPI) writableFile(ctx context.Context, path string) (*policystore.File, error) {
	if a.readOnly(ctx) {
		return nil, connect.NewError(connect.CodePermissionDenied, "ui.read_only_policy is set, so the Control Center cannot change a policy")
	}
	return a.file(ctx, path)
}

// failure masks its cause, which may quote a policy.
func (a policyAPI) failure(code connect.Code, cause error) error {
	_, invalid := errors.AsType[*document.InvalidError](cause)
	_, unsealable := errors.AsType[*policystore.PlaceholderError](cause)
	switch {
	case invalid || unsealable:
		code = connect.CodeInvalidArgument
	case errors.Is(cause, policystore.ErrConflict):
		code = connect.CodeAborted
	case errors.Is(cause, policystore.ErrNoVersion):
		code = connect.CodeNotFound
	}
	return connect.NewError(code, a.shown(cause.Error()))
}

func (a policyAPI) shown(text string) string { return validText(a.parts.Detector.Mask(text)) }

func (a policyAPI) sealed(source []byte) string { return validText(a.parts.Policies.Seal(source)) }

func validText(text string) string { return strings.ToValidUTF8(text, "\uFFFD") }

// onDisk reads a file that is gone as empty, so that it can be saved again.
func (a policyAPI) onDisk(ctx context.Context, path string) (*policystore.File, []byte, error) {
	file, err := a.file(ctx, path)
	if err != nil {
		return nil, nil, err
	}
	source, err := file.Read()
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, nil, a.failure(connect.CodeFailedPrecondition, err)
	}
	return file, source, nil
}

func (a policyAPI) GetPolicy(ctx context.Context, request *pb.GetPolicyRequest) (*pb.GetPolicyResponse, error) {
	file, source, err := a.onDisk(ctx, request.GetPath())
	if err != nil {
		return nil, err
	}
	return &pb.GetPolicyResponse{Path: a.shown(file.Path), Source: a.sealed(source), Digest: policystore.Digest(source), ReadOnly: a.readOnly(ctx)}, nil
}

func (a policyAPI) CheckPolicy(ctx context.Context, request *pb.CheckPolicyRequest) (*pb.CheckPolicyResponse, error) {
	_, current, err := a.onDisk(ctx, request.GetPath())
	if err != nil {
		return nil, err
	}
	draft, err := a.parts.Policies.Unseal(request.GetSource())
	if bad, is := errors.AsType[*policystore.PlaceholderError](err); is {
		return &pb.CheckPolicyResponse{Problems: []*pb.Problem{{Line: uint32(bad.Line), Column: 1, Message: bad.Error()}}}, nil
	}
	_, problems := policy.Check(draft, facts.NewPlace(&pb.Hello{UserHome: userHome()}))
	for _, problem := range problems {
		problem.Message, problem.Suggestion = a.shown(problem.GetMessage()), a.shown(problem.GetSuggestion())
	}
	return &pb.CheckPolicyResponse{Problems: problems, Diff: udiff.Unified("on disk", "draft", a.sealed(current), a.sealed(draft))}, nil
}

func (a policyAPI) SavePolicy(ctx context.Context, request *pb.SavePolicyRequest) (*pb.SavePolicyResponse, error) {
	file, err := a.writableFile(ctx, request.GetPath())
	if err != nil {
		return nil, err
	}
	if request.GetBaseDigest() == "" {
		return nil, connect.NewError(connect.CodeInvalidArgument, "base_digest must name the version that was edited")
	}
	source, err := a.parts.Policies.Unseal(request.GetSource())
	if err == nil {
		err = file.Save(source, request.GetBaseDigest(), actorOf(ctx))
	}
	if err != nil {
		return nil, a.failure(connect.CodeFailedPrecondition, err)
	}
	return &pb.SavePolicyResponse{Digest: policystore.Digest(source)}, nil
}

func (a policyAPI) ListPolicyVersions(ctx context.Context, request *pb.ListPolicyVersionsRequest) (*pb.ListPolicyVersionsResponse, error) {
	file, err := a.file(ctx, request.GetPath())
	if err != nil {
		return nil, err
	}
	versions, err := file.Versions()
	if err != nil {
		return nil, a.failure(connect.CodeInternal, err)
	}
	response, before, beforeName := new(pb.ListPolicyVersionsResponse), "", "nothing"
	for i, version := range versions {
		source, name := validText(version.Sealed), fmt.Sprintf("version %d", version.ID)
		response.Versions = append(response.Versions, &pb.PolicyVersion{
			Id: version.ID, Time: pb.FormatTime(version.Time), Digest: version.Digest, Source: source,
			Diff:    udiff.Unified(beforeName, name, before, source),
			InForce: i == len(versions)-1 && version.Digest == file.State().Digest,
		})
		before, beforeName = source, name
	}
	slices.Reverse(response.Versions)
	return response, nil
}

func (a policyAPI) RollbackPolicy(ctx context.Context, request *pb.RollbackPolicyRequest) (*pb.RollbackPolicyResponse, error) {
	file, err := a.writableFile(ctx, request.GetPath())
	if err != nil {
		return nil, err
	}
	if err := file.Rollback(request.GetVersionId(), actorOf(ctx)); err != nil {
		return nil, a.failure(connect.CodeFailedPrecondition, err)
	}
	return &pb.RollbackPolicyResponse{Digest: file.State().Digest}, nil
}

func (policyAPI) GetPolicyReference(context.Context, *pb.GetPolicyReferenceRequest) (*pb.GetPolicyReferenceResponse, error) {
	return &pb.GetPolicyReferenceResponse{Schema: string(policy.Schema()), Templates: policy.Templates()}, nil
}
