// Takes the tour on standard input with the official TypeScript client, and prints
// what it saw. sdk_test.go defines both shapes.
import { json } from "node:stream/consumers";

const { Command, Modern, Root, Steps } = await json(process.stdin);
const info = { name: "typescript", version: "1" };
const capabilities = { sampling: {}, elicitation: {}, roots: {} };
const answers = {
  "sampling/createMessage": () => ({
    role: "assistant",
    model: "test",
    content: { type: "text", text: "sampled words" },
  }),
  "elicitation/create": ({ params }) => ({
    action: "accept",
    content: Object.fromEntries((params.requestedSchema.required ?? []).map((name) => [name, "elicited words"])),
  }),
  "roots/list": () => ({ roots: [{ uri: Root, name: "project" }] }),
};

// Version 1 is what most clients ship; only version 2 speaks the modern era.
async function legacyClient() {
  const { Client } = await import("@modelcontextprotocol/sdk/client/index.js");
  const { StdioClientTransport } = await import("@modelcontextprotocol/sdk/client/stdio.js");
  const types = await import("@modelcontextprotocol/sdk/types.js");
  const client = new Client(info, { capabilities });
  for (const schema of [types.CreateMessageRequestSchema, types.ElicitRequestSchema, types.ListRootsRequestSchema]) {
    client.setRequestHandler(schema, answers[schema.shape.method.value]);
  }
  return { client, StdioClientTransport, callTool: (params, options) => client.callTool(params, undefined, options) };
}

async function modernClient() {
  const { Client } = await import("@modelcontextprotocol/client");
  const { StdioClientTransport } = await import("@modelcontextprotocol/client/stdio");
  const client = new Client(info, { capabilities, versionNegotiation: { mode: "auto" } });
  for (const [method, answer] of Object.entries(answers)) {
    client.setRequestHandler(method, answer);
  }
  return { client, StdioClientTransport, callTool: (params, options) => client.callTool(params, options) };
}

const { client, StdioClientTransport, callTool } = await (Modern ? modernClient() : legacyClient());
const transport = new StdioClientTransport({ command: Command[0], args: Command.slice(1), env: process.env });
await client.connect(transport);

// Counted here, because the SDK drops progress that arrives in one read with its result.
let onProgress = () => {};
const deliver = transport.onmessage;
transport.onmessage = (message, extra) => {
  deliver(message, extra);
  if (message.method === "notifications/progress") onProgress();
};

async function take({ Tool, Prompt, URI, Arguments, Cancel }) {
  const controller = new AbortController();
  let Progress = 0;
  onProgress = () => (Cancel ? controller.abort() : Progress++);
  try {
    if (Prompt) return { Result: await client.getPrompt({ name: Prompt, arguments: Arguments }) };
    if (URI) return { Result: await client.readResource({ uri: URI }) };
    const Result = await callTool({ name: Tool, arguments: Arguments }, { signal: controller.signal, onprogress() {} });
    return { Result, Progress };
  } catch (error) {
    return { Result: controller.signal.aborted ? "cancelled" : String(error) };
  }
}

const seen = { Modern: client.getProtocolEra?.() === "modern", Tools: (await client.listTools()).tools, Steps: [] };
for (const step of Steps) {
  seen.Steps.push(await take(step));
}
await client.close();
console.log(JSON.stringify(seen));
