package e2e_test

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/agentgate-mcp/agentgate/e2e/harness"
)

const (
	storedHome    = "testdata/format-1/home"
	storedExport  = "testdata/format-1/export.jsonl"
	storedLog     = "dlatjh52aoohbpxpkkys73oym4"
	storedHead    = "a43e7dd7f8c371eab1aa746203fe69cde50c7b00c6137984426b612f99abae21"
	storedPolicy  = "/home/user/.agentgate/policy.yaml"
	storedRecords = 2060
)

func worldWithStoredHome(t *testing.T) (w *harness.World, checkpoint string) {
	t.Parallel()
	w = harness.New(t)
	if err := os.CopyFS(w.GateHome, os.DirFS(storedHome)); err != nil {
		t.Fatal(err)
	}
	// A policy's history is filed under its path, which differs here.
	history := func(policy string) string {
		return w.InGateHome("policy-history", fmt.Sprintf("%x", sha256.Sum256([]byte(policy)))[:16])
	}
	if err := os.Rename(history(storedPolicy), history(w.InGateHome("policy.yaml"))); err != nil {
		t.Fatal(err)
	}
	return w, w.Write("checkpoint", w.Read(w.InGateHome("audit.checkpoint")))
}

func TestAStoredLogVerifiesAndAnswersQueries(t *testing.T) {
	w, checkpoint := worldWithStoredHome(t)
	report := w.CtlJSON("audit", "verify", "--checkpoint", checkpoint)[0]
	if !harness.Where("log_id", storedLog, "head", storedHead)(report) || report.Get("records").Int() != storedRecords {
		t.Errorf("verify reports %s", report)
	}
	w.MustCtl("audit", "verify", filepath.Join(harness.Repository(), "e2e", storedExport), "--checkpoint", checkpoint)

	for rule, target := range map[string]string{"no-deletes": "/home/user/proj/a.txt", "protocol": ""} {
		if found := w.CtlJSON("log", "--rule", rule, "--decision", "deny", "-n", "1"); len(found) != 1 || found[0].Get("facts.targets.0.value").Str() != target {
			t.Errorf("for the rule %s, the log has %s", rule, found)
		}
	}
	if shown := w.MustCtl("audit", "show", "4087"); !strings.Contains(shown, "café.txt") {
		t.Errorf("the record is shown as:\n%s", shown)
	}
}

func TestAStoredHomeGoesOnWhereItStopped(t *testing.T) {
	w, checkpoint := worldWithStoredHome(t)
	if status := w.CtlJSON("status")[0]; !harness.Where("mode", "lockdown", "log.id", storedLog)(status) {
		t.Fatalf("the status is %s", status)
	}
	w.MustCtl("enable")
	if versions := w.CtlJSON("policy", "history"); len(versions) != 2 {
		t.Errorf("the policy's history is %s", versions)
	}

	// The pins are those of a server whose command is notes-server.
	server := w.Fixture(harness.Script{Tools: []string{harness.Tool("read_note", "A tool."), harness.Tool("write_note", "Another tool.")}})
	launcher := w.Write(w.InHome("bin", "notes-server"), fmt.Sprintf("#!/bin/sh\nexec '%s'\n", strings.Join(server.Command, "' '")))
	w.Env["PATH"] = filepath.Dir(launcher) + ":" + w.Env["PATH"]
	w.Connect("--name", "notes", "--", "notes-server").MustCall("read_note", nil)
	diff := w.MustCtl("tools", "diff")
	if !strings.Contains(diff, "Another tool.") || slices.Contains(strings.Fields(diff), "read_note") {
		t.Errorf("only write_note has changed since it was pinned, but the difference is:\n%s", diff)
	}

	w.MustCtl("daemon", "stop")
	if report := w.CtlJSON("audit", "verify", "--checkpoint", checkpoint)[0]; report.Get("records").Int() <= storedRecords {
		t.Errorf("the chain did not go on: %s", report)
	}
}
