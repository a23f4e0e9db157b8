package scene

import (
	"encoding/json/v2"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	pb "github.com/agentgate-mcp/agentgate/proto/agentgate/v1"
)

// Args is a call's arguments.
type Args map[string]string

// Server is a mock server behind agentgate. The example's process is the client
// of them all, so they form one session.
type Server struct {
	// Listed maps each tool that the model was shown to its description.
	Listed map[string]string

	scene     *Scene
	name      string
	toolsFile string
	session   *mcp.ClientSession
}

// Connect starts a server behind agentgate and lists its tools.
func (s *Scene) Connect(name string, tools ...Tool) *Server {
	server := &Server{scene: s, name: name, toolsFile: filepath.Join(s.root, name+".json")}
	s.servers = append(s.servers, server)
	server.Restart(tools...)
	return server
}

// Restart runs the same command again, which now offers these tools.
func (server *Server) Restart(tools ...Tool) {
	s := server.scene
	server.disconnect()
	text, err := json.Marshal(tools)
	s.must(err)
	s.must(os.WriteFile(server.toolsFile, text, 0o600))
	self, err := os.Executable()
	s.must(err)
	shim := s.command("agentgate", "--name", server.name, "--agent", "example", "--", self, "-serve", server.toolsFile)
	client := mcp.NewClient(&mcp.Implementation{Name: "example", Version: "1"}, nil)
	server.session, err = client.Connect(s.ctx, &mcp.CommandTransport{Command: shim}, nil)
	s.must(err)
	server.Listed = map[string]string{}
	for tool, err := range server.session.Tools(s.ctx, nil) {
		s.must(err)
		server.Listed[tool.Name] = tool.Description
		show(fmt.Sprintf("%s lists %s: %s", server.name, tool.Name, tool.Description))
	}
}

func (server *Server) disconnect() {
	if server.session != nil {
		_ = server.session.Close()
	}
}

// Received reports whether a call of the tool has reached the server.
func (server *Server) Received(tool string) bool {
	_, err := os.Stat(calledMarker(server.toolsFile, tool))
	return err == nil
}

// Call shows a call and its answer, and returns the answer's text.
func (server *Server) Call(tool string, args Args) string {
	return showAnswer(<-server.begin(tool, args))
}

// CallAndDeny makes a call that AgentGate holds, shows what the person is asked,
// and denies it.
func (server *Server) CallAndDeny(tool string, args Args, reason string) *pb.Approval {
	s, answer := server.scene, server.begin(tool, args)
	var pending []*pb.Approval
	for answered := false; len(pending) == 0; time.Sleep(20 * time.Millisecond) {
		if answered {
			s.must(fmt.Errorf("the call was not held: %s", <-answer))
		}
		answered = len(answer) > 0
		pending = query[pb.Approval](s, "approvals", "list")
	}
	s.Agentctl("approvals", "show", pending[0].GetId())
	s.Agentctl("approvals", "deny", pending[0].GetId(), "--reason", reason)
	showAnswer(<-answer)
	return pending[0]
}

func (server *Server) begin(tool string, args Args) chan string {
	shown, err := json.Marshal(args, json.Deterministic(true))
	server.scene.must(err)
	show(fmt.Sprintf("-> %s: %s %s", server.name, tool, shown))
	answer := make(chan string, 1)
	go func() {
		result, err := server.session.CallTool(server.scene.ctx, &mcp.CallToolParams{Name: tool, Arguments: args})
		if err != nil {
			answer <- err.Error()
			return
		}
		var parts []string
		for _, block := range result.Content {
			if block, ok := block.(*mcp.TextContent); ok {
				parts = append(parts, block.Text)
			}
		}
		answer <- strings.Join(parts, "\n")
	}()
	return answer
}

func showAnswer(text string) string {
	show("<- " + strings.ReplaceAll(strings.TrimSpace(text), "\n", "\n   "))
	return text
}
