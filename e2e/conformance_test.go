//go:build full

package e2e_test

import (
	"net"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/agentgate-mcp/agentgate/e2e/harness"
)

func TestConformanceThroughTheProxy(t *testing.T) {
	t.Parallel()
	for revision, required := range map[string]int{"2025-11-25": 30, "2026-07-28": 37} {
		t.Run(revision, func(t *testing.T) {
			t.Parallel()
			w := harness.New(t)
			w.Policy(harness.AllowAll)
			// Some scenarios change the server's lists, so each run has its own.
			direct := runConformance(t, w, revision, conformanceServer(t, w, revision))
			proxied := runConformance(t, w, revision, w.Proxy("--upstream", conformanceServer(t, w, revision)).URL)

			passed := 0
			for name, without := range direct {
				with, ran := proxied[name]
				if !ran || with.passed < without.passed || with.failed > without.failed {
					t.Errorf("%s: %+v through the proxy, and %+v without it", name, with, without)
				} else if with.required && with.failed == 0 {
					passed++
				}
			}
			if passed != required {
				t.Errorf("%d required scenarios passed, want %d", passed, required)
			}
			t.Logf("%d of %d required scenarios passed, and %d were compared", passed, required, len(direct))
			if len(callRecords(w, "tool", "test_simple_text")) == 0 {
				t.Error("the suite's calls were not recorded")
			}
		})
	}
}

func conformanceServer(t *testing.T, w *harness.World, revision string) string {
	address := vacantAddress(t)
	server := w.Client().Start(harness.Bin("everything-server"), "-http="+address, "-stateless="+strconv.FormatBool(revision >= "2026"))
	t.Cleanup(func() { server.Signal(syscall.SIGKILL) })
	harness.Eventually(t, "the server to listen", func() bool {
		conn, err := net.Dial("tcp", address)
		return err == nil && conn.Close() == nil
	})
	return "http://" + address + "/mcp"
}

// A scenarioScore counts a scenario's checks.
type scenarioScore struct {
	passed, failed int
	required       bool
}

var scoreLine = regexp.MustCompile(`(?m)^[✓✗] (\S+): (\d+) passed, (\d+) failed`)

func runConformance(t *testing.T, w *harness.World, revision, url string) map[string]scenarioScore {
	result := w.Client().Run(harness.Node(t, "conformance", "server", "--url", url, "--requirements", revision)...)
	_, summary, _ := strings.Cut(result.Stdout, "=== SUMMARY ===")
	_, unscored, _ := strings.Cut(summary, "Not scored")
	if result.Code != 0 {
		t.Errorf("the suite exits with %d at %s:%s%s", result.Code, url, summary, result.Stderr)
	}
	scores := map[string]scenarioScore{}
	for _, line := range scoreLine.FindAllStringSubmatch(summary, -1) {
		passed, _ := strconv.Atoi(line[2])
		failed, _ := strconv.Atoi(line[3])
		scores[line[1]] = scenarioScore{passed, failed, !strings.Contains(unscored, " "+line[1]+" (")}
	}
	return scores
}
