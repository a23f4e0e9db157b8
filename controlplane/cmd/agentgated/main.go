// Command agentgated is AgentGate's daemon: it judges, holds and records calls.
package main

import (
	"os"

	"github.com/agentgate-mcp/agentgate/controlplane/daemon"
)

func main() { os.Exit(daemon.Main(os.Args[1:])) }
