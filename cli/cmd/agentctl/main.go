// Command agentctl drives AgentGate from a terminal.
package main

import (
	"os"

	"github.com/agentgate-mcp/agentgate/cli/command"
)

func main() { os.Exit(command.Main(os.Args[1:])) }
