package facts

import (
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"

	pb "github.com/agentgate-mcp/agentgate/proto/agentgate/v1"
)

// MaxStoredBytes is how much of one target's text, or one trace step's, a record keeps.
const MaxStoredBytes = 4096

// Resolved returns the forms of a target that an allow rule must match.
func Resolved(target *pb.Target) []string {
	if len(target.GetResolved()) > 0 {
		return target.GetResolved()
	}
	return []string{target.GetValue()}
}

// Main returns the target that says most about a call, or nil.
func Main(f *pb.Facts) *pb.Target {
	var main *pb.Target
	for _, target := range f.GetTargets() {
		if !target.Operand && (main == nil || target.Kind == pb.TargetCommand && main.Kind != pb.TargetCommand) {
			main = target
		}
	}
	return main
}

// Destinations names the places that an outward call goes to.
func Destinations(f *pb.Facts, server string) []string {
	destinations := slices.Clone(f.GetDestinations())
	if at := slices.Index(destinations, serverDestination); at >= 0 {
		destinations[at] = strings.TrimSpace("server " + server)
	}
	return destinations
}

// Mask returns facts that are fit to store: f itself if nothing has to change,
// and otherwise a copy whose changed targets say so.
func Mask(f *pb.Facts, mask func(string) string) *pb.Facts {
	changes := false
	eachText(f, func(text *string, _ *pb.Target) { changes = changes || storable(*text, mask) != *text })
	if !changes {
		return f
	}
	masked := proto.CloneOf(f)
	eachText(masked, func(text *string, of *pb.Target) {
		if stored := storable(*text, mask); stored != *text {
			if *text = stored; of != nil {
				of.Masked = true
			}
		}
	})
	return masked
}

func eachText(f *pb.Facts, visit func(text *string, of *pb.Target)) {
	each := func(texts []string, of *pb.Target) {
		for i := range texts {
			visit(&texts[i], of)
		}
	}
	for _, target := range f.GetTargets() {
		visit(&target.Argument, nil)
		visit(&target.Value, target)
		each(target.Resolved, target)
		each(target.Forms, target)
	}
	each(f.GetDestinations(), nil)
	each(f.GetUnlisted(), nil)
}

// MaskTrace makes a trace fit to store, in place.
func MaskTrace(trace []*pb.TraceStep, mask func(string) string) []*pb.TraceStep {
	for _, step := range trace {
		step.Target, step.Detail = storable(step.Target, mask), storable(step.Detail, mask)
	}
	return trace
}

// storable masks before it cuts, so that no secret is cut into something unrecognisable.
func storable(text string, mask func(string) string) string {
	if text == "" {
		return ""
	}
	if text = mask(text); len(text) > MaxStoredBytes {
		text = text[:MaxStoredBytes] + "…"
	}
	return strings.ToValidUTF8(text, "\uFFFD")
}
