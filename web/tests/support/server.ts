import { appendFileSync, mkdirSync, renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import type { Duplex } from "node:stream";
import { bin } from "./build";

export interface ServerSpec {
  /** Descriptions by tool name. Without any, the fixture offers its own, such as read_file and write_file. */
  tools?: Record<string, string>;
  /** Canned text by tool name. */
  results?: Record<string, string>;
  flags?: string[];
}

export interface Answer {
  isError: boolean;
  text: string;
}

interface Response {
  id?: number;
  result?: { isError?: boolean; content?: { text: string }[] };
  error?: { message: string };
}

/** The scripted fixture server of e2e/, as a client sees it through the shim. */
export class Server {
  readonly command: string[];
  #folder: string;
  #wire?: Duplex;
  #nextId = 1;
  #waiting = new Map<number, (response: Response) => void>();

  constructor(folder: string, spec: ServerSpec) {
    this.#folder = folder;
    this.command = [bin("fixture"), join(folder, "script.json")];
    mkdirSync(folder, { recursive: true });
    writeFileSync(join(folder, "orders"), "");
    this.#writeScript(spec);
  }

  async open(wire: Duplex, clientName: string): Promise<void> {
    this.#wire = wire;
    createInterface({ input: wire })
      .on("line", (line) => {
        const response: Response = JSON.parse(line);
        this.#waiting.get(response.id ?? 0)?.(response);
        this.#waiting.delete(response.id ?? 0);
      })
      .on("error", () => {}); // the shim may be stopped with calls in flight
    const clientInfo = { name: clientName, version: "1" };
    await this.#request("initialize", { protocolVersion: "2025-06-18", capabilities: {}, clientInfo });
    this.#send({ method: "notifications/initialized" });
    await this.#request("tools/list", {});
  }

  close(): void {
    this.#wire?.end();
  }

  async call(name: string, args: object = {}): Promise<Answer> {
    const { result, error } = await this.#request("tools/call", { name, arguments: args });
    const text = error?.message ?? result?.content?.map((block) => block.text).join("\n") ?? "";
    return { isError: Boolean(error ?? result?.isError), text };
  }

  /** Offers other definitions, says so, and lists them as a client would. */
  async change(spec: ServerSpec): Promise<void> {
    this.#writeScript(spec);
    appendFileSync(join(this.#folder, "orders"), `${JSON.stringify({ Changed: "tools" })}\n`);
    await this.#request("tools/list", {});
  }

  #writeScript({ tools = {}, results = {} }: ServerSpec): void {
    const script = {
      Tools: Object.entries(tools).map(([name, description]) =>
        JSON.stringify({ name, description, inputSchema: { type: "object" } }),
      ),
      Results: Object.fromEntries(
        Object.entries(results).map(([name, text]) => [name, JSON.stringify({ content: [{ type: "text", text }] })]),
      ),
    };
    const path = join(this.#folder, "script.json");
    writeFileSync(`${path}.new`, JSON.stringify(script));
    renameSync(`${path}.new`, path);
  }

  #request(method: string, params: object): Promise<Response> {
    const id = this.#nextId++;
    this.#send({ id, method, params });
    return new Promise((resolve) => this.#waiting.set(id, resolve));
  }

  #send(message: object): void {
    this.#wire?.write(`${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`);
  }
}
