package scene

import (
	"context"
	"encoding/json/v2"
	"log"
	"os"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// Tool is a mock tool, which does nothing but answer.
type Tool struct {
	Name, Description string
	// Arguments names its string arguments.
	Arguments []string
	ReadOnly  bool
	Answer    string
}

// calledMarker is the file that shows that a tool of a server was called.
func calledMarker(toolsFile, tool string) string { return toolsFile + ".called." + tool }

func runServer(toolsFile string) {
	var tools []Tool
	text, err := os.ReadFile(toolsFile)
	if err == nil {
		err = json.Unmarshal(text, &tools)
	}
	if err != nil {
		log.Fatal(err)
	}
	server := mcp.NewServer(&mcp.Implementation{Name: "mock", Version: "1"}, nil)
	for _, tool := range tools {
		server.AddTool(tool.definition(), func(context.Context, *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			result := &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: tool.Answer}}}
			return result, os.WriteFile(calledMarker(toolsFile, tool.Name), nil, 0o600)
		})
	}
	_ = server.Run(context.Background(), &mcp.StdioTransport{}) // it ends when the client leaves
}

func (t Tool) definition() *mcp.Tool {
	properties := map[string]any{}
	for _, name := range t.Arguments {
		properties[name] = map[string]string{"type": "string"}
	}
	return &mcp.Tool{
		Name: t.Name, Description: t.Description, Annotations: &mcp.ToolAnnotations{ReadOnlyHint: t.ReadOnly},
		InputSchema: map[string]any{"type": "object", "properties": properties},
	}
}
