//go:build full

package e2e_test

import (
	"strings"
	"testing"

	"github.com/agentgate-mcp/agentgate/e2e/harness"
)

func TestDotEnvSurvivesTheRealFilesystemServer(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	want := strings.ReplaceAll(hiddenDotEnv, "\r", "") // the server's edit_file changes line ends
	file := w.Write(".env", want)
	shim := w.Connect(append([]string{"--"}, harness.Node(t, "mcp-server-filesystem", w.Project)...)...)

	read := shim.MustCall("read_text_file", harness.Args{"path": file})
	shim.MustCall("write_file", harness.Args{"path": file, "content": strings.Replace(read, "3000", "4000", 1)})
	line := "AWS_ACCESS_KEY_ID=" + anyPlaceholder.FindString(read)
	shim.MustCall("edit_file", harness.Args{"path": file, "edits": []harness.Args{{"oldText": line, "newText": "export " + line}}})

	if got := w.Read(file); got != strings.NewReplacer("3000", "4000", "AWS_", "export AWS_").Replace(want) {
		t.Errorf("the file holds %q", got)
	}
	for _, message := range shim.Messages() {
		for _, secret := range []string{hiddenKeyID, "PASSWORD=postgres", "MIIEowIBAAKCAQEA"} {
			if strings.Contains(string(message.JSON), secret) {
				t.Errorf("the client got %s", message)
			}
		}
	}
	w.AssertNotStored(hiddenKeyID)
}
