package session

import (
	"os"
	"slices"
	"testing"
	"time"

	"github.com/agentgate-mcp/agentgate/internal/home"
	"github.com/agentgate-mcp/agentgate/internal/process"
)

// registryAt opens a registry whose clock reads *now, and joins this process's session.
func registryAt(t *testing.T, dir home.Dir, now *time.Time) (*Registry, *Session) {
	t.Helper()
	r, err := Open(dir, func() {})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(r.Close)
	r.now = func() time.Time { return *now }
	self, err := process.Lookup(os.Getpid())
	if err != nil {
		t.Fatal(err)
	}
	return r, r.Join(self, "connection", Member{Process: self})
}

func expectLabels(t *testing.T, s *Session, want ...string) {
	t.Helper()
	if got := s.Labels(); !slices.Equal(got, want) || len(s.Story()) != len(want) {
		t.Errorf("the labels are %q, want %q", got, want)
	}
}

func TestLabelsFadeUnlessRenewed(t *testing.T) {
	now := time.Now()
	_, s := registryAt(t, home.Dir(t.TempDir()), &now)
	s.Label([]string{"a", "b"}, Cause{EventID: 1})
	now = now.Add(LabelLifetime - time.Second)
	expectLabels(t, s, "a", "b")
	s.Label([]string{"b"}, Cause{EventID: 2})
	now = now.Add(time.Second)
	if expectLabels(t, s, "b"); s.Story()[0].GetEventId() != 2 {
		t.Errorf("the story is %v", s.Story())
	}
	now = now.Add(LabelLifetime)
	expectLabels(t, s)
}

func TestOnlyANewLabelReopensDestinations(t *testing.T) {
	now := time.Now()
	_, s := registryAt(t, home.Dir(t.TempDir()), &now)
	s.Label([]string{"a"}, Cause{})
	for _, c := range []struct {
		what, label string
		after       time.Duration
		cleared     bool
	}{{"a renewal", "a", time.Minute, true}, {"another label", "b", 0, false}, {"a label that had faded", "a", LabelLifetime, false}} {
		s.Clear([]string{"example.com"})
		now = now.Add(c.after)
		if s.Label([]string{c.label}, Cause{}); s.Cleared("example.com") != c.cleared {
			t.Errorf("after %s, cleared is %v", c.what, !c.cleared)
		}
	}
}

func TestNewLabelIsOnDiskAtOnce(t *testing.T) {
	now, dir := time.Now(), home.Dir(t.TempDir())
	_, s := registryAt(t, dir, &now)
	s.Label([]string{"a"}, Cause{})
	s.Clear([]string{"example.com"})

	_, after := registryAt(t, dir, &now) // the first was never closed, as in a crash
	if expectLabels(t, after, "a"); after.Cleared("example.com") {
		t.Error("a cleared destination outlived the daemon")
	}
	now = now.Add(LabelLifetime)
	expectLabels(t, after)
}

func TestSessionEndsWithItsClient(t *testing.T) {
	now := time.Now()
	r, s := registryAt(t, home.Dir(t.TempDir()), &now)
	s.Label([]string{"a"}, Cause{})
	s.Leave("connection")
	earlier := s.state.Client
	earlier.Started-- // a dead process that had the same PID
	ended := r.Join(earlier, "other", Member{Process: earlier})
	expectLabels(t, ended)
	ended.Label([]string{"b"}, Cause{})
	if list := r.List(); len(list) != 1 || list[0].GetId() != s.ID {
		t.Errorf("the sessions are %v", list)
	}
}
