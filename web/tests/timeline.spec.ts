import { readFileSync } from "node:fs";
import type { Page } from "@playwright/test";
import { expect, readsOnly, test } from "./support/test";

const rowsOf = (page: Page) => page.getByRole("region", { name: "Events" }).getByRole("link");

async function download(page: Page, button: string): Promise<string> {
  const started = page.waitForEvent("download");
  await page.getByRole("button", { name: button }).click();
  return readFileSync(await (await started).path(), "utf8");
}

test.beforeEach(({ world }) => {
  world.write(world.policyFile, readsOnly);
});

test("it is live, pauses, and keeps filters in the URL and in presets", async ({ world, page, visit }) => {
  const { files } = await world.connect({ files: {} });
  const rows = rowsOf(page);
  await visit("/timeline?kind=call");
  await files.call("get_one");
  await expect(rows).toHaveText([/get_one/]);

  await page.getByRole("button", { name: "Pause" }).click();
  await expect(page.getByText("Paused")).toBeVisible();
  await files.call("=1+1");
  await expect(page.getByText("Paused, 1 new")).toBeVisible();
  await expect(rows).toHaveCount(1);
  await page.getByRole("button", { name: "Resume" }).click();
  await expect(rows).toHaveText([/Denied.*=1\+1/, /Allowed.*get_one/]);
  expect(await download(page, "Export CSV")).toContain("'=1+1");

  await page.keyboard.press("/");
  await page.keyboard.type("GET_ONE");
  await expect(page).toHaveURL(/q=GET_ONE/);
  await page.getByRole("button", { name: "Save preset" }).click();
  await page.getByLabel("Name").fill("Mine");
  await page.keyboard.press("Enter");
  await visit("/timeline");
  await page.getByRole("link", { name: "Mine" }).click();
  await expect(rows).toHaveText([/get_one/]);

  await page.keyboard.press("j");
  await page.keyboard.press("Enter");
  await expect(page.getByRole("heading", { level: 1 })).toContainText("files / get_one");
  await page.keyboard.type("go");
  expect(await download(page, "Export as CSV")).toContain(`"tool","'=1+1",1`);
});

test("a long log scrolls to its start, a few rows at a time", async ({ world, page, visit }) => {
  await world.run("fillaudit", "-n", "700", world.gateHome);
  await visit("/timeline?kind=all");
  await expect(async () => {
    await rowsOf(page).last().scrollIntoViewIfNeeded({ timeout: 1000 });
    await page.locator(".timeline-scroll").evaluate((list) => list.scrollTo({ top: list.scrollHeight }));
    await expect(rowsOf(page).last()).toHaveAttribute("href", "/events/1", { timeout: 100 });
  }).toPass({ intervals: [50] });
  expect(await rowsOf(page).count()).toBeLessThan(60);
});

test("a search goes on to the start of a long log", async ({ world, page, visit }) => {
  await (await world.connect({ files: {} })).files.call("get_needle");
  await world.disconnect();
  await world.run("agentctl", "daemon", "stop");
  await world.run("fillaudit", "-n", "34000", world.gateHome);
  await visit("/timeline?kind=call&q=needle");
  await expect(rowsOf(page)).toHaveText([/get_needle/]);
  await page.keyboard.type("/s");
  await expect(page.getByText("No events match")).toBeVisible();
});

test("it says when the daemon is unreachable, then catches up with no gap", async ({
  world,
  page,
  visit,
  context,
  expectedErrors,
}) => {
  expectedErrors.push(/net::ERR_/);
  world.env.AGENTGATE_UI_TOKEN = "outlasts-the-daemon";
  const { origin, host } = await world.signInLink();
  world.env.AGENTGATE_UI_LISTEN = host;
  await page.goto(`${origin}/timeline?kind=call#code=${world.env.AGENTGATE_UI_TOKEN}`);
  await (await world.connect({ files: {} })).files.call("get_before");
  await expect(rowsOf(page)).toHaveCount(1);

  await world.disconnect();
  await world.run("agentctl", "daemon", "stop");
  const banner = page.getByText("The daemon is unreachable");
  await expect(banner).toBeVisible();

  // The page is kept from reconnecting until a call has been missed.
  await context.route("**/agentgate.v1.*/*", (route) => route.abort());
  const { files } = await world.connect({ files: {} });
  await files.call("get_missed");
  await context.unrouteAll();
  await expect(banner).toBeHidden();
  await files.call("get_after");
  await expect(rowsOf(page)).toHaveText([/get_after/, /get_missed/, /get_before/]);

  // A sign-in that is not the fixed token ends with the daemon.
  expectedErrors.push(/401/);
  await visit("/");
  await world.disconnect();
  await world.run("agentctl", "daemon", "stop");
  await world.run("agentctl", "daemon", "start");
  await expect(page.getByText("Your sign-in has ended")).toBeVisible();
});

test("more tabs than the browser has connections all stay live", async ({ world, page, visit, context }) => {
  const { files } = await world.connect({ files: {} });
  await visit("/timeline?kind=call");
  const others: Page[] = [];
  for (let i = 0; i < 6; i++) {
    const tab = await context.newPage();
    await tab.goto(page.url());
    await expect(tab.getByText("No events match")).toBeVisible();
    others.push(tab);
  }
  await page.close(); // it was the one that watched the state for all
  void files.call("write_file", { path: `${world.project}/a.txt`, content: "a" });
  for (const tab of others) {
    await expect(rowsOf(tab)).toHaveText([/Held.*write_file/]);
    await expect(tab).toHaveTitle(/^\(1\)/);
  }
});

test("a long server name leaves room for the tool's", async ({ world, page, visit }) => {
  const servers = await world.connect({ "mcp-server-filesystem-for-the-shop": {} });
  await servers["mcp-server-filesystem-for-the-shop"].call("echo");
  await visit("/timeline");
  await expect(page.locator("a.timeline-row").getByText("echo", { exact: true })).toBeInViewport({ ratio: 0.95 });
});
