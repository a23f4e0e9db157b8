//go:build full

package e2e_test

import (
	"strings"
	"testing"

	"github.com/agentgate-mcp/agentgate/e2e/harness"
)

func TestAScriptVerifiesAnExport(t *testing.T) {
	t.Parallel()
	w, _ := auditedWorld(t)
	key := w.CtlJSON("audit", "checkpoint")[0].Get("key").Str()
	script := func(export, key string) harness.Result {
		return w.Person().Run(harness.NodeScript(t, "../examples/verify-export/verify.mjs", w.Write("export.jsonl", export), key)...)
	}
	whole := w.MustCtl("audit", "export")
	lines := strings.SplitAfter(whole, "\n")
	expectAuditResult(t, script(whole, key), 0, "the whole log")
	expectAuditResult(t, script("\ufeff"+strings.ReplaceAll(whole, "\n", "\r\n"), key), 0, "the whole log")
	expectAuditResult(t, script(w.MustCtl("audit", "export", "--decision", "deny"), key), 0, "1 records, a selection")
	expectAuditResult(t, script(whole, key+"x"), 1, "another key")
	expectAuditResult(t, script(strings.Replace(whole, "Marzipan", "Mariposa", 1), key), 1, "does not match its hash")
	expectAuditResult(t, script(strings.Replace(whole, lines[1], "", 1), key), 1, "breaks at record 2")
	expectAuditResult(t, script(strings.Replace(whole, `\nlines `, `\nlines 1`, 1), key), 1, "signature")
	expectAuditResult(t, script(lines[0]+lines[1], key), 1, "no seal")
}
