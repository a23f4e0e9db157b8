package settings

import (
	"os"
	"strings"
	"testing"
	"time"

	"github.com/agentgate-mcp/agentgate/internal/home"
)

func load(t *testing.T, config string) (*Settings, error) {
	t.Helper()
	dir := home.Dir(t.TempDir())
	if err := os.WriteFile(dir.Config(), []byte(config), 0o600); err != nil {
		t.Fatal(err)
	}
	return Load(dir)
}

func TestAFileAsWindowsSavesItAndAVariableOverIt(t *testing.T) {
	t.Setenv("AGENTGATE_APPROVALS_TTL", "2m")
	s, err := load(t, "\uFEFF# Mine.\r\napprovals:\r\n  ttl: 1m\r\n  hold: 30s\r\n  hold_by_agent: {zed: 5m}\r\naudit:\r\n  retention: 90d\r\n")
	if err != nil {
		t.Fatal(err)
	}
	if s.TTL != 2*time.Minute || s.Hold != 30*time.Second || s.Retention != 90*24*time.Hour {
		t.Errorf("got %+v", s)
	}
	if len(s.HoldByAgent) != 1 || s.HoldByAgent["zed"] != 5*time.Minute {
		t.Errorf("a hold that is set applies to all agents that are not named, but got %v", s.HoldByAgent)
	}
}

func TestMistakesAreNamed(t *testing.T) {
	for config, want := range map[string]string{
		"approvals: {hodl: 5s}":     `unknown setting "approvals.hodl"`,
		"approvals: {hold: 50}":     `approvals.hold is "50", but must be a duration`,
		"approvals: {notify: nope}": "must be true or false",
		"limits: {depth: 1}":        "from 8 to 10000",
		"ui: [":                     "config.yaml",
	} {
		if _, err := load(t, config); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", config, err, want)
		}
	}
}
