package shim

import (
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"

	pb "github.com/agentgate-mcp/agentgate/proto/agentgate/v1"
)

func TestFlagsOverrideThePolicy(t *testing.T) {
	for flags, change := range map[string]func(*pb.InjectionPolicy){
		"--inspect-excerpt":     func(*pb.InjectionPolicy) {},
		"--inspect":             func(p *pb.InjectionPolicy) { p.Action = pb.HandlingFlag },
		"--inspect-threshold 3": func(p *pb.InjectionPolicy) { p.Action, p.Threshold, p.ToolsThreshold = pb.HandlingFlag, 3, 0 },
		"--inspect-block --inspect-threshold-prompts 2": func(p *pb.InjectionPolicy) { p.Action, p.PromptsThreshold = pb.HandlingBlock, 2 },
		"--inspect-classifier-timeout 3s":               func(p *pb.InjectionPolicy) { p.Classifier.TimeoutMs = 3000 },
		"--inspect-classifier-url http://127.0.0.1/b": func(p *pb.InjectionPolicy) {
			p.Action, p.Classifier.Url, p.Classifier.Headers = pb.HandlingFlag, "http://127.0.0.1/b", nil
		},
	} {
		policy := &pb.InjectionPolicy{
			Action: pb.HandlingOff, Threshold: 7, ToolsThreshold: 9,
			Classifier: &pb.Classifier{Url: "http://127.0.0.1/a", Headers: []string{"Key: for a"}, OnFailure: "block"},
		}
		want := proto.CloneOf(policy)
		change(want)
		o, settings := newOptions(), &pb.Settings{Inspection: &pb.Inspection{Injection: policy}}
		if _, err := o.parse(strings.Fields(flags)); err != nil {
			t.Fatal(err)
		}
		if o.inspection.override(settings); !proto.Equal(settings.Inspection.Injection, want) {
			t.Errorf("%s: got %v, want %v", flags, settings.Inspection.Injection, want)
		}
	}
}
