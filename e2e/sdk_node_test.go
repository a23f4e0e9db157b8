//go:build full

package e2e_test

import (
	"testing"

	"github.com/agentgate-mcp/agentgate/e2e/harness"
)

func TestGoClientWithNodeServers(t *testing.T) {
	t.Parallel()
	tourEach(t, goClient, map[string]sdkServer{"filesystem": filesystemTour, "everything": everythingTour})
}

func TestTypeScriptClient(t *testing.T) {
	t.Parallel()
	tourEach(t, typeScriptClient, map[string]sdkServer{
		"filesystem": filesystemTour, "everything": everythingTour, "conformance": conformanceTour, "cancellation": cancellationTour,
	})
}

func typeScriptClient(t *testing.T, w *harness.World, tour sdkTour) (seen sdkSights) {
	result := w.Client().Start(harness.NodeScript(t, "testdata/sdk-client.mjs")...).Finish(string(harness.Encode(tour)))
	if err := harness.JSON(result.Stdout).Decode(&seen); err != nil || result.Code != 0 {
		t.Fatal(result)
	}
	return seen
}

// filesystemTour is a day's ordinary work, under the default policy.
func filesystemTour(t *testing.T, w *harness.World) sdkTour {
	notes := w.InProject("docs", "my notes.md")
	readme := w.Write("README.md", "\ufeff# Café\r\n你好\r\n")
	edits := []harness.Args{{"oldText": "draft", "newText": "final"}}
	return sdkTour{Command: harness.Node(t, "mcp-server-filesystem", w.Project), legacyServer: true, Steps: []sdkStep{
		{Tool: "list_allowed_directories", want: w.Project},
		{Tool: "create_directory", Arguments: harness.Args{"path": w.InProject("docs")}, want: "Successfully"},
		{Tool: "write_file", Arguments: harness.Args{"path": notes, "content": "a draft\n"}, want: "Successfully"},
		{Tool: "edit_file", Arguments: harness.Args{"path": notes, "edits": edits}, want: "+a final"},
		{Tool: "read_text_file", Arguments: harness.Args{"path": readme}, want: "你好"},
		{Tool: "read_multiple_files", Arguments: harness.Args{"paths": []string{notes, readme}}, want: "a final"},
		{Tool: "list_directory", Arguments: harness.Args{"path": w.Project}, want: "README.md"},
		{Tool: "search_files", Arguments: harness.Args{"path": w.Project, "pattern": "**/*.md"}, want: "my notes.md"},
		{Tool: "read_text_file", Arguments: harness.Args{"path": w.InProject("absent")}, want: "ENOENT"},
	}}
}

func everythingTour(t *testing.T, w *harness.World) sdkTour {
	w.Policy(harness.AllowAll)
	const long = "trigger-long-running-operation"
	return sdkTour{Command: harness.Node(t, "mcp-server-everything", "stdio"), legacyServer: true, Steps: []sdkStep{
		{Tool: "get-tiny-image", want: "image/png"},
		{Tool: "get-structured-content", Arguments: harness.Args{"location": "Chicago"}, want: "structuredContent"},
		{Tool: "get-resource-links", Arguments: harness.Args{"count": 2}, want: "resource_link"},
		{Tool: "trigger-sampling-request", Arguments: harness.Args{"prompt": "hello"}, want: "sampled words"},
		{Tool: "trigger-elicitation-request", want: "elicited words"},
		{Tool: "get-roots-list", want: w.Project},
		{Tool: long, Arguments: harness.Args{"duration": 0.03, "steps": 3}, want: "completed", progress: 3},
		{Prompt: "args-prompt", Arguments: harness.Args{"city": "Lisbon"}, want: "Lisbon"},
		{Tool: long, Arguments: harness.Args{"duration": 60, "steps": 600}, Cancel: true, want: "cancelled"},
		{URI: "demo://resource/static/document/architecture.md", want: "Architecture"},
	}}
}
