package gate

import (
	"fmt"
	"testing"

	"github.com/agentgate-mcp/agentgate/controlplane/facts"
	"github.com/agentgate-mcp/agentgate/controlplane/session"
	pb "github.com/agentgate-mcp/agentgate/proto/agentgate/v1"
)

func TestOnlySoManyOfACallsFilesAreWatched(t *testing.T) {
	h := hearing{found: &facts.Call{Facts: &pb.Facts{}}}
	for i := range MaxWatchedPerCall + 1 {
		h.found.Facts.Targets = append(h.found.Facts.Targets, &pb.Target{Kind: pb.TargetPath, Value: fmt.Sprint("/file", i)})
	}
	if files := h.localFiles(); len(files) != MaxWatchedPerCall || files[0] != "/file0" {
		t.Errorf("watched %q", files)
	}
}

func TestOnlySoManyCallsAwaitTheirNextRound(t *testing.T) {
	c := connection{session: &session.Session{}, forwarded: map[uint64]forwardedCall{}}
	for key := range uint64(MaxRounds + 10) {
		c.forwarded[key] = forwardedCall{identity: "approved"}
		c.noteOutcome(&pb.Outcome{Key: key, Status: pb.OutcomeInputRequired})
	}
	if len(c.forwarded) != MaxRounds || len(c.unwritten) != MaxRounds+10 {
		t.Errorf("remembered %d calls, and recorded %d outcomes", len(c.forwarded), len(c.unwritten))
	}
}
