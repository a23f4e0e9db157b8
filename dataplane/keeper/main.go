package keeper

import (
	"os"

	"google.golang.org/protobuf/proto"

	"github.com/agentgate-mcp/agentgate/dataplane/keeper/internal/tree"
	"github.com/agentgate-mcp/agentgate/dataplane/sandbox"
	"github.com/agentgate-mcp/agentgate/internal/home"
	pb "github.com/agentgate-mcp/agentgate/proto/agentgate/v1"
)

// Main must come first in the shim's main. It does not return if this process
// is a keeper. One whose server needs no sandbox never even gets this far.
func Main() {
	if tree.Pending != nil {
		os.Exit(keepConfined(tree.Pending))
	}
}

func keepConfined(k *tree.Keeper) int {
	var server *sandbox.Server
	defer func() {
		if server != nil {
			server.Close()
		}
	}()
	return k.Run(func(path string) (started tree.Started, err error) {
		settings := &pb.Sandbox{}
		if err := proto.Unmarshal(k.Order.Sandbox, settings); err != nil {
			return started, err
		}
		server, err = sandbox.Start(sandbox.Request{
			Path: path, Args: k.Order.Command, Env: k.Order.Env,
			ProjectRoot: k.Order.ProjectRoot, Home: home.Dir(k.Order.Home), Sandbox: settings,
			ControlFiles: k.Order.ControlFiles,
			Attr:         tree.ServerAttr(),
			Refused:      func(host string) { k.Tell(tree.Event{Refused: host}) },
		})
		if err != nil {
			return started, err
		}
		answer := tree.Event{Layers: server.Containment.Layers, Missing: server.Containment.Missing, Notes: server.Notes}
		return tree.Started{Process: server.Process, Answer: answer, Advice: server.Advice}, nil
	})
}
