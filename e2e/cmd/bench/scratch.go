package main

import (
	"context"
	"encoding/json/v2"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync/atomic"
	"syscall"
	"time"
)

// projectFiles is how many real files the calls name, in turn.
const projectFiles = 256

// bench is one run, in its scratch folder.
type bench struct {
	options
	ctx     context.Context
	root    string
	daemon  int
	corpora map[string]corpus

	// These belong to the current row.
	row       row
	project   string
	wrappers  []wrapper
	peers     []*peer
	listeners []*exec.Cmd  // HTTP servers and proxies
	gated     atomic.Int64 // calls answered through AgentGate
}

func newBench(ctx context.Context, o options) (*bench, error) {
	root, err := os.MkdirTemp("", "agentgate-bench-")
	if err != nil {
		return nil, err
	}
	b := &bench{options: o, ctx: ctx, root: root, corpora: map[string]corpus{}}
	if _, err := b.agentctl("daemon", "start"); err != nil {
		return nil, errors.Join(err, b.close())
	}
	state, err := b.status()
	if err != nil {
		return nil, errors.Join(err, b.close())
	}
	b.daemon = state.PID
	return b, nil
}

func (b *bench) close() error {
	if b.daemon > 0 {
		_ = syscall.Kill(b.daemon, syscall.SIGTERM)
		for deadline := time.Now().Add(10 * time.Second); time.Now().Before(deadline); time.Sleep(20 * time.Millisecond) {
			if syscall.Kill(b.daemon, 0) != nil || !running(b.daemon) {
				break
			}
		}
	}
	return os.RemoveAll(b.root)
}

func (b *bench) environment() []string {
	return []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + b.root, "AGENTGATE_HOME=" + filepath.Join(b.root, ".agentgate"),
		"AGENTGATE_UI_LISTEN=127.0.0.1:0", "AGENTGATE_APPROVALS_NOTIFY=false",
	}
}

func (b *bench) agentctl(args ...string) ([]byte, error) {
	cmd := exec.CommandContext(b.ctx, filepath.Join(b.bin, "agentctl"), args...)
	cmd.Env, cmd.Dir, cmd.Stderr = b.environment(), b.root, os.Stderr
	output, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("agentctl %s: %w", args[0], err)
	}
	return output, nil
}

type status struct {
	PID int `json:"pid"`
	Log struct {
		Records int64 `json:"records"`
	} `json:"log"`
}

func (b *bench) status() (s status, err error) {
	output, err := b.agentctl("status", "--json")
	if err != nil {
		return s, err
	}
	return s, json.Unmarshal(output, &s)
}

// runRow gives the row a new project, so that nothing a wrapper left there slows the next.
func (b *bench) runRow(r row) (err error) {
	b.row = r
	if err := b.makeProject(); err != nil {
		return err
	}
	if err := b.loadCorpus(r.kind); err != nil {
		return err
	}
	before, err := b.status()
	if err != nil {
		return err
	}
	b.gated.Store(0)
	err = r.measure(b)
	b.closePeers()
	if err != nil {
		return err
	}
	after, err := b.status()
	if err != nil {
		return err
	}
	if after.PID != b.daemon {
		b.daemon = after.PID
		return errors.New("the daemon died during the row")
	}
	if records, calls := after.Log.Records-before.Log.Records, b.gated.Load(); records < calls {
		return fmt.Errorf("%d calls left only %d records", calls, records)
	}
	return nil
}

func (b *bench) makeProject() (err error) {
	if b.project, err = os.MkdirTemp(b.root, "project"); err != nil {
		return err
	}
	for i := range projectFiles {
		path := b.projectFile(i)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			return err
		}
		if err := os.WriteFile(path, []byte("package part\n"), 0o600); err != nil {
			return err
		}
	}
	return nil
}

func (b *bench) projectFile(i int) string {
	return fmt.Sprintf("%s/src/part%d/file%d.go", b.project, i%16, i)
}
