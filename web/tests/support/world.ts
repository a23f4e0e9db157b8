import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, readFileSync, realpathSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join, resolve } from "node:path";
import type { Duplex } from "node:stream";
import { promisify } from "node:util";
import { bin } from "./build";
import { Server, type ServerSpec } from "./server";

/** One test's own home, project and daemon. */
export class World {
  readonly root = realpathSync(mkdtempSync(join(tmpdir(), "agentgate-")));
  readonly project = join(this.root, "shop");
  readonly gateHome = join(this.root, ".agentgate");
  readonly policyFile = join(this.gateHome, "policy.yaml");
  /** The whole environment of every program. */
  readonly env: Record<string, string> = {
    PATH: process.env.PATH ?? "",
    HOME: this.root,
    AGENTGATE_HOME: this.gateHome,
    AGENTGATE_UI_LISTEN: "127.0.0.1:0",
    AGENTGATE_PROXY_LISTEN: "127.0.0.1:0",
    AGENTGATE_APPROVALS_NOTIFY: "false",
    AGENTGATE_APPROVALS_HOLD: "5m",
  };
  #disconnects: (() => Promise<unknown>)[] = [];

  constructor() {
    mkdirSync(this.project);
    mkdirSync(this.gateHome, { mode: 0o700 });
  }

  /** Replaces a file in one step. A relative path is in the project. */
  write(path: string, content: string): string {
    const target = resolve(this.project, path);
    mkdirSync(dirname(target), { recursive: true });
    writeFileSync(`${target}.new`, content);
    renameSync(`${target}.new`, target);
    return target;
  }

  read(path: string): string {
    return readFileSync(resolve(this.project, path), "utf8");
  }

  async run(program: string, ...args: string[]): Promise<string> {
    const { stdout } = await promisify(execFile)(bin(program), args, { cwd: this.project, env: this.env });
    return stdout.trim();
  }

  /** Starts the daemon if none runs. */
  async signInLink(): Promise<URL> {
    return new URL(await this.run("agentctl", "open", "--print"));
  }

  /** Starts one client, with a shim for each server. */
  async connect<Name extends string>(
    specs: Record<Name, ServerSpec>,
    agent = "claude-code",
  ): Promise<Record<Name, Server>> {
    const entries = Object.entries<ServerSpec>(specs).map(([name, spec]) => {
      const server = new Server(join(this.root, "servers", name), spec);
      return {
        name,
        server,
        argv: [bin("agentgate"), "--name", name, "--agent", agent, ...(spec.flags ?? []), "--", ...server.command],
      };
    });
    const client = spawn(
      process.execPath,
      [join(import.meta.dirname, "client.ts"), JSON.stringify(entries.map(({ argv }) => argv))],
      {
        cwd: this.project,
        env: this.env,
        stdio: ["ignore", "ignore", "ignore", ...entries.map(() => "pipe" as const)],
      },
    );
    const exited = once(client, "exit");
    this.#disconnects.push(() => {
      for (const { server } of entries) server.close();
      return exited;
    });
    await Promise.all(entries.map(({ server }, index) => server.open(client.stdio.at(3 + index) as Duplex, agent)));
    return Object.fromEntries(entries.map(({ name, server }) => [name, server])) as Record<Name, Server>;
  }

  async disconnect(): Promise<void> {
    await Promise.all(this.#disconnects.splice(0).map((disconnect) => disconnect()));
  }

  async close(): Promise<void> {
    // A shim restarts a daemon that stops before it does.
    await this.disconnect();
    await this.run("agentctl", "daemon", "stop");
    rmSync(this.root, { recursive: true, maxRetries: 5 });
  }
}
