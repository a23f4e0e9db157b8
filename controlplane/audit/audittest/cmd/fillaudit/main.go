// Command fillaudit fills the audit log of a scratch home with realistic records.
package main

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/agentgate-mcp/agentgate/controlplane/audit/audittest"
	"github.com/agentgate-mcp/agentgate/internal/home"
)

func main() {
	count := flag.Int("n", 1_000_000, "how many records")
	period := flag.Duration("period", 30*24*time.Hour, "how far back they go")
	flag.Parse()
	if flag.NArg() != 1 {
		fmt.Fprintln(os.Stderr, "usage: fillaudit [-n RECORDS] [-period DURATION] HOME")
		os.Exit(2)
	}
	if err := fill(flag.Arg(0), *count, *period); err != nil {
		fmt.Fprintln(os.Stderr, "fillaudit:", err)
		os.Exit(1)
	}
}

func fill(path string, count int, period time.Duration) error {
	path, err := filepath.Abs(path)
	if err != nil {
		return err
	}
	return audittest.Fill(home.Dir(path), count, period)
}
