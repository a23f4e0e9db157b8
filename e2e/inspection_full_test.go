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

func TestFilesReadTogetherAreWatched(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	const want = "PORT=3000\nAWS_ACCESS_KEY_ID=" + hiddenKeyID + "\n"
	env, readme := w.Write(".env", want), w.Write("README", "Hello")
	shim := w.Connect(append([]string{"--"}, harness.Node(t, "mcp-server-filesystem", w.Project)...)...)
	hidden := anyPlaceholder.FindString(shim.MustCall("read_multiple_files", harness.Args{"paths": []string{readme, env}}))
	masked := strings.Replace(want, hiddenKeyID, hidden, 1)
	if reply := shim.Call("write_file", harness.Args{"path": env, "content": masked}); !reply.Refused() {
		t.Errorf("a value with no origin was restored: %s", reply)
	}
	w.Write(readme, masked) // the client's own editor
	w.Write(env, masked)
	w.AwaitJSON(harness.Where("kind", "restore"), "log", "--all")
	shim.Close()
	if shim.Wait(); w.Read(env) != want || w.Read(readme) != masked {
		t.Errorf(".env holds %q, and README %q", w.Read(env), w.Read(readme))
	}
}
