// Stands in for an MCP client's process, which AgentGate takes for a session.
// Without it the test runner would be the client, and its agentctl an agent's.
// The test speaks to each shim itself, over descriptors 3, 4 and so on.
import { spawn } from "node:child_process";

const commands: [string, ...string[]][] = JSON.parse(process.argv[2] ?? "[]");
for (const [index, [program, ...args]] of commands.entries()) {
  spawn(program, args, { stdio: [3 + index, 3 + index, "inherit"] });
}
