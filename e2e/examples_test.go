package e2e_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/agentgate-mcp/agentgate/e2e/harness"
)

func TestExamples(t *testing.T) {
	t.Parallel()
	built := filepath.Join(harness.BinDir(), "examples")
	build := exec.Command("go", "build", "-buildvcs=false", "-ldflags=-s -w", "-o", built+"/", "./examples/...")
	build.Dir = harness.Repository()
	if output, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	mains, _ := filepath.Glob(filepath.Join(harness.Repository(), "examples", "*", "main.go"))
	if len(mains) == 0 {
		t.Fatal("no example was found")
	}
	for _, main := range mains {
		name := filepath.Base(filepath.Dir(main))
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := harness.New(t)
			w.Env["TMPDIR"] = w.Project
			result := w.Person().Run(filepath.Join(built, name), "-bin", w.Bin)
			if result.Code != 0 || !strings.HasSuffix(result.Stdout, "All checks passed.\n") {
				t.Fatal(result)
			}
			if left, _ := os.ReadDir(w.Project); len(left) > 0 || w.Exists(w.GateHome) {
				t.Errorf("it left %v behind, or used the user's own home", left)
			}
			harness.Eventually(t, "its daemon to end", func() bool { return len(w.Daemons()) == 0 })
		})
	}
}
