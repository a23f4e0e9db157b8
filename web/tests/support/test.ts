import { test as base, expect } from "@playwright/test";
import { World } from "./world";

interface Fixtures {
  world: World;
  /** Signs in with a link from agentctl, and shows a page. */
  visit(path: string): Promise<void>;
  /** Every test fails on a console error that matches nothing in here. */
  expectedErrors: RegExp[];
}

export const test = base.extend<Fixtures>({
  // biome-ignore lint/correctness/noEmptyPattern: Playwright reads a fixture's needs from this pattern
  world: async ({}, use) => {
    const world = new World();
    await use(world);
    await world.close();
  },

  visit: async ({ world, page }, use) => {
    await use(async (path) => {
      const link = await world.signInLink();
      await page.goto(link.origin + path + link.hash);
      await expect(page.getByRole("navigation", { name: "Pages" })).toBeVisible();
    });
  },

  // It needs the world so that it is checked, and the pages closed, before the daemon stops.
  expectedErrors: [
    async ({ context, world: _ }, use) => {
      const errors: string[] = [];
      context.on("console", (message) => {
        if (message.type() === "error") errors.push(`${message.text()} at ${message.location().url}`);
      });
      context.on("weberror", (error) => errors.push(String(error.error())));
      context.on("request", (request) => {
        if (!/^(blob:)?http:\/\/127\.0\.0\.1:/.test(request.url())) errors.push(`loaded ${request.url()}`);
      });
      const expected: RegExp[] = [];
      await use(expected);
      const unexpected = errors.filter((error) => !expected.some((pattern) => pattern.test(error)));
      await Promise.all(context.pages().map((page) => page.close()));
      expect(unexpected).toEqual([]);
    },
    { auto: true },
  ],
});

export { expect };

/** Allows reads, asks about write_file, and denies the rest. */
export const readsOnly = `version: 1
defaults:
  decision: deny
rules:
  - id: allow-reads
    tools: [read_file, "get_*"]
    decision: allow
  - id: ask-writes
    description: Writes need a person.
    tools: [write_file]
    decision: require_approval
`;

export const allowAll = "version: 1\ndefaults:\n  decision: allow\n";
