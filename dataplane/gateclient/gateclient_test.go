package gateclient_test

import (
	"context"
	"errors"
	"strings"
	"testing"

	"github.com/agentgate-mcp/agentgate/dataplane/gateclient"
	"github.com/agentgate-mcp/agentgate/dataplane/gateclient/gatetest"
	"github.com/agentgate-mcp/agentgate/internal/home"
	pb "github.com/agentgate-mcp/agentgate/proto/agentgate/v1"
)

type deaf struct{}

func (deaf) ApplySettings(*pb.Settings) {}
func (deaf) ListsChanged([]pb.ListKind) {}

func attach(t *testing.T, daemon *gateclient.Daemon) *gateclient.Stream {
	stream := daemon.Attach(&pb.Hello{Server: "files"}, deaf{})
	t.Cleanup(stream.Close)
	return stream
}

func newHome(t *testing.T) (home.Dir, *gateclient.Daemon) {
	t.Parallel()
	dir := home.Dir(t.TempDir())
	daemon := gateclient.NewDaemon(dir)
	t.Cleanup(daemon.Close)
	return dir, daemon
}

func TestANewDaemonIsToldWhatItMustKnow(t *testing.T) {
	dir, daemon := newHome(t)
	fake := gatetest.Start(t, dir)
	stream := attach(t, daemon)
	before := fake.Accept(&pb.Settings{})

	stream.Describe(&pb.ClientInfo{Name: "editor"})
	for _, name := range []string{"stale", "latest"} {
		listing := stream.Select(&pb.Listing{Kind: pb.ListKind_LIST_KIND_TOOLS, FirstPage: true, Entries: []*pb.ListEntry{{Name: name}}})
		for before.Next().GetListing() == nil {
			continue
		}
		before.Send(&pb.Selection{Key: listing.Key})
		if _, err := listing.Wait(t.Context(), nil); err != nil {
			t.Fatal(err)
		}
	}
	stream.Conclude(&pb.Outcome{EventId: 1})
	stream.Conclude(&pb.Outcome{EventId: 2})
	held := stream.Judge(&pb.Call{Name: "held"})
	for before.Next().GetCall() == nil {
		continue
	}
	before.Send(&pb.AttachResponse{CommittedOutcomes: 1})
	before.Send(&pb.Hold{Key: held.Key, WaitMs: 60_000})
	isHeld, verdict := make(chan *pb.Hold, 1), make(chan *pb.DaemonMessage)
	go func() {
		answer, _ := held.Wait(t.Context(), func(hold *pb.Hold) { isHeld <- hold })
		verdict <- answer
	}()
	gatetest.Await(t, isHeld)

	fake.Restart()
	after := fake.Accept(&pb.Settings{})
	if before.Hello.Resumed || !after.Hello.Resumed || after.Hello.Connection != before.Hello.Connection {
		t.Errorf("greeted with %v, and then %v", before.Hello, after.Hello)
	}
	if got := after.Next(); got.GetClientInfo().GetName() != "editor" {
		t.Errorf("got %v, want the client", got)
	}
	if got := after.Next(); got.GetListing().GetEntries()[0].Name != "latest" {
		t.Errorf("got %v, want the latest listing", got)
	}
	if got := after.Next(); got.GetOutcome().GetEventId() != 2 {
		t.Errorf("got %v, want the outcome that was not committed", got)
	}
	if got := after.Next(); got.GetCall().GetKey() != held.Key || got.GetCall().GetWaitedMs() == 0 {
		t.Errorf("got %v, want the held call", got)
	}
	after.Send(&pb.Verdict{Key: held.Key, EventId: 9})
	if got := gatetest.Await(t, verdict); got.GetVerdict().GetEventId() != 9 {
		t.Errorf("the held call ended with %v", got)
	}
}

func TestAStalledDaemonIsGivenUpOn(t *testing.T) {
	dir, daemon := newHome(t)
	fake := gatetest.Start(t, dir)
	question := attach(t, daemon).Judge(&pb.Call{})
	seen := fake.Accept(&pb.Settings{})
	seen.Next()
	if _, err := question.Wait(t.Context(), nil); !errors.Is(err, gateclient.ErrStalled) {
		t.Errorf("got %v", err)
	}
	if got := seen.Next(); got.GetWithdrawal().GetKey() != question.Key {
		t.Errorf("got %v, want a withdrawal", got)
	}
}

func TestLargeArgumentsEarnTheDaemonTime(t *testing.T) {
	dir, daemon := newHome(t)
	fake := gatetest.Start(t, dir)
	stream := attach(t, daemon)
	fake.Accept(&pb.Settings{})
	large, behind := stream.Judge(&pb.Call{Arguments: make([]byte, 2<<20)}), stream.Judge(&pb.Call{})
	for _, question := range []*gateclient.Question{large, behind} {
		if _, err := question.Wait(t.Context(), nil); err == nil || !strings.HasSuffix(err.Error(), "within 6 s") {
			t.Errorf("got %v", err)
		}
	}
}

func TestWithNoDaemonAQuestionFailsWithTheCause(t *testing.T) {
	dir, daemon := newHome(t)
	stream := attach(t, daemon)
	if _, err := stream.Judge(&pb.Call{}).Wait(t.Context(), nil); err == nil || !strings.Contains(err.Error(), "agentgated is missing") {
		t.Errorf("got %v", err)
	}

	// What waits for a daemon is bounded, and reaches the first that turns up.
	for i := range gateclient.MaxBacklog + 1 {
		stream.Conclude(&pb.Outcome{EventId: uint64(i)})
	}
	seen := gatetest.Start(t, dir).Accept(&pb.Settings{})
	stream.Describe(&pb.ClientInfo{})
	outcomes := 0
	for got := seen.Next(); got.GetClientInfo() == nil; got = seen.Next() {
		if got.GetOutcome() != nil {
			outcomes++
		}
	}
	if outcomes != gateclient.MaxBacklog {
		t.Errorf("%d outcomes were kept", outcomes)
	}
}

func TestStreamsShareAConnectionButNotTheirKeys(t *testing.T) {
	dir, daemon := newHome(t)
	fake := gatetest.Start(t, dir)
	first := attach(t, daemon)
	firstSeen := fake.Accept(&pb.Settings{})
	second := attach(t, daemon)
	secondSeen := fake.Accept(&pb.Settings{})

	a, b := first.Judge(&pb.Call{}), second.Judge(&pb.Call{})
	firstSeen.Next()
	secondSeen.Send(&pb.Verdict{Key: secondSeen.Next().GetCall().Key})
	if _, err := b.Wait(t.Context(), nil); err != nil || a.Key != b.Key {
		t.Errorf("keys %d and %d: %v", a.Key, b.Key, err)
	}
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	if answer, err := a.Wait(cancelled, nil); !errors.Is(err, context.Canceled) {
		t.Errorf("the other stream's call got %v, %v", answer, err)
	}
}
