// Runs Vite's development server against the daemon, and prints a link that signs in.
import { execFileSync } from "node:child_process";
import { createServer } from "vite";

const link = new URL(execFileSync(process.env.AGENTCTL ?? "agentctl", ["open", "--print"], { encoding: "utf8" }));

// Host is passed on unchanged, so the daemon's own check of Origin holds through the proxy.
const daemon = { target: link.origin, changeOrigin: false };
const server = await createServer({
  server: { host: "127.0.0.1", proxy: { "^/(agentgate\\.v1\\.|sign-in$|sign-out$)": daemon } },
});
await server.listen();
console.log(`Open ${server.resolvedUrls?.local[0]}${link.hash}`);
