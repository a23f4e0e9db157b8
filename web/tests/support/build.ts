import { execFileSync } from "node:child_process";
import { join } from "node:path";

const repository = join(import.meta.dirname, "../../..");
const folder = join(repository, "web/node_modules/.cache/agentgate/");

const commands = [
  "./dataplane/cmd/agentgate",
  "./controlplane/cmd/agentgated",
  "./cli/cmd/agentctl",
  "./e2e/cmd/fixture",
  "./controlplane/audit/audittest/cmd/fillaudit",
];

export const bin = (name: string) => join(folder, name);

/** Builds the real programs, so that the daemon under test embeds the current dist. */
export default function build(): void {
  execFileSync("go", ["build", "-o", folder, ...commands], {
    cwd: repository,
    env: { ...process.env, CGO_ENABLED: "0" },
    stdio: "inherit",
  });
}
