import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { defineConfig } from "@playwright/test";

/** $CHROMIUM, else one on PATH, else Playwright's own. */
function findChromium(): string | undefined {
  const folders = process.env.PATH?.split(delimiter) ?? [];
  const names = ["chromium", "chromium-browser", "google-chrome"];
  return process.env.CHROMIUM ?? names.flatMap((name) => folders.map((folder) => join(folder, name))).find(existsSync);
}

export default defineConfig({
  testDir: "tests",
  globalSetup: "./tests/support/build.ts",
  reporter: "list",
  forbidOnly: true,
  workers: 2,
  // Every wait is for an event, so these are generous: only a failure spends them.
  timeout: 180_000,
  expect: { timeout: 30_000 },
  use: {
    locale: "en-US",
    viewport: { width: 1360, height: 860 },
    launchOptions: {
      executablePath: findChromium(),
      args: [
        "--disable-gpu",
        "--disable-quic",
        "--no-first-run",
        "--disable-background-networking",
        "--disable-component-update",
        "--disable-sync",
      ],
    },
  },
  projects: [
    { name: "browser", testMatch: "*.spec.ts", fullyParallel: true },
    { name: "screenshots", testMatch: "screenshots.ts" },
    { name: "bench", testMatch: "bench.ts", timeout: 0 },
  ],
});
