package shim

import (
	"cmp"
	"time"

	"github.com/spf13/pflag"
	"google.golang.org/protobuf/proto"

	"github.com/agentgate-mcp/agentgate/dataplane/classifier"
	pb "github.com/agentgate-mcp/agentgate/proto/agentgate/v1"
)

// inspectionFlags override the policy's settings for prompt injection.
type inspectionFlags struct {
	on, redact, block bool
	thresholds        pb.InjectionPolicy
	classifier        pb.Classifier
	timeout           time.Duration
}

func (i *inspectionFlags) register(f *pflag.FlagSet, excerpts *bool) {
	f.BoolVar(&i.on, "inspect", false, "look for prompt injection even if the policy turns that off")
	f.Int32Var(&i.thresholds.Threshold, "inspect-threshold", 0, "flag text that scores `N` or more")
	f.Int32Var(&i.thresholds.ToolsThreshold, "inspect-threshold-tools", 0, "the threshold `N` for tool results")
	f.Int32Var(&i.thresholds.ResourcesThreshold, "inspect-threshold-resources", 0, "the threshold `N` for resources")
	f.Int32Var(&i.thresholds.PromptsThreshold, "inspect-threshold-prompts", 0, "the threshold `N` for prompts")
	f.BoolVar(excerpts, "inspect-excerpt", false, "log an excerpt of flagged text")
	f.BoolVar(&i.redact, "inspect-redact", false, "replace flagged text")
	f.BoolVar(&i.block, "inspect-block", false, "withhold a flagged message; wins over --inspect-redact")
	f.StringVar(&i.classifier.Url, "inspect-classifier-url", "", "also ask the classifier at this `URL`")
	f.StringVar(&i.classifier.Provider, "inspect-classifier-provider", "", "the classifier's `NAME`")
	f.StringArrayVar(&i.classifier.Headers, "inspect-classifier-header", nil, "a `HEADER` for the classifier, as 'Name: value'; repeatable")
	f.Float64Var(&i.classifier.Threshold, "inspect-classifier-threshold", 0, "the `SCORE`, from 0 to 1, at which the classifier counts")
	f.DurationVar(&i.timeout, "inspect-classifier-timeout", 0, "the `TIME` that the classifier has, such as 2s")
}

func (i *inspectionFlags) check() error {
	t := &i.thresholds
	switch {
	case min(t.Threshold, t.ToolsThreshold, t.ResourcesThreshold, t.PromptsThreshold) < 0:
		return usagef("an --inspect-threshold cannot be negative")
	case !(0 <= i.classifier.Threshold && i.classifier.Threshold <= 1):
		return usagef("--inspect-classifier-threshold must be from 0 to 1")
	case i.timeout < 0 || i.timeout > time.Hour:
		return usagef("--inspect-classifier-timeout must be from 0 to 1h")
	}
	i.classifier.TimeoutMs = uint32(i.timeout.Milliseconds())
	if i.classifier.Url != "" {
		if _, err := classifier.New(&i.classifier); err != nil {
			return usageError{err}
		}
	}
	return nil
}

// override lays the flags that were given over the daemon's settings.
func (i *inspectionFlags) override(settings *pb.Settings) {
	settings.Inspection = cmp.Or(settings.Inspection, &pb.Inspection{})
	injection := cmp.Or(settings.Inspection.Injection, &pb.InjectionPolicy{})
	settings.Inspection.Injection = injection
	if i.thresholds.Threshold > 0 {
		injection.ToolsThreshold, injection.ResourcesThreshold, injection.PromptsThreshold = 0, 0, 0
	}
	proto.Merge(injection, &i.thresholds)
	if i.classifier.Url != "" {
		// The policy's headers are credentials for the policy's classifier.
		injection.Classifier = &pb.Classifier{OnFailure: injection.Classifier.GetOnFailure()}
	}
	if injection.Classifier != nil {
		proto.Merge(injection.Classifier, &i.classifier)
	}
	switch asked := i.on || i.classifier.Url != "" || proto.Size(&i.thresholds) > 0; {
	case i.block:
		injection.Action = pb.HandlingBlock
	case i.redact:
		injection.Action = pb.HandlingRedact
	case asked && injection.Action == pb.HandlingOff:
		injection.Action = pb.HandlingFlag
	}
}
