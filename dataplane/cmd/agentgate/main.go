// Command agentgate stands between an MCP client and a server.
package main

import (
	"os"

	"github.com/agentgate-mcp/agentgate/dataplane/keeper"
	"github.com/agentgate-mcp/agentgate/dataplane/shim"
)

func main() {
	keeper.Main()
	os.Exit(shim.Main(os.Args[1:]))
}
