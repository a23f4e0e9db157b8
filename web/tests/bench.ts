// Measures the Control Center against a large log, and asserts no timing. RECORDS sets the log's size.
import { setTimeout as sleep } from "node:timers/promises";
import type { CDPSession, Page } from "@playwright/test";
import { loadedFiles } from "./support/loadedFiles";
import { pagesOf, playScene } from "./support/scene";
import type { Server } from "./support/server";
import { expect, test } from "./support/test";

const records = process.env.RECORDS ?? "1000000";
const loadsPerPage = 5;
const callsPerSecond = 1000;
const floodSeconds = 10;

test("speed", async ({ world, page, visit, context }) => {
  await world.run("fillaudit", "-n", records, "-period", "720h", world.gateHome);
  const pages = pagesOf(await playScene(world));
  pages.push(
    ["all time", "/?period=", ".chart canvas"],
    ["a rare tool", "/timeline?tool=drop_table", "a.timeline-row"],
    ["a rare text", "/timeline?q=drop_table", "a.timeline-row"],
  );
  const { load } = await world.connect({ load: { tools: { get_page: "Gets a page." } } }, "bench");
  console.log(`${records} records; times in ms`);

  await visit("/sessions");
  console.log(`first load: ${(await loadedFiles(page)).bytes} bytes, compressed`);
  const { origin } = new URL(page.url());
  const debugging = await context.newCDPSession(page);
  await debugging.send("Performance.enable", { timeDomain: "threadTicks" });
  for (const [name, path, ready] of pages) {
    const times: number[] = [];
    const work: number[] = [];
    for (let i = 0; i < loadsPerPage; i++) {
      await page.goto(origin + path, { waitUntil: "commit" });
      times.push(await sinceLoad(page, ready));
      work.push(await processorTime(debugging));
    }
    report(`load ${name} until usable`, times);
    report("  of which the page's own work", work);
  }

  await page.goto(`${origin}/timeline?q=in-no-record`, { waitUntil: "commit" });
  report("search the whole log in vain", [await sinceLoad(page, ".empty")]);

  await visit("/timeline");
  const delays: number[] = [];
  for (let i = 0; i < 30; i++) {
    await sleep(100);
    const painted = paintedAt(page, "a.timeline-row", `page-${i}.example`);
    await page.evaluate(() => {}); // the watcher is in place once a later command has run
    const sent = Date.now();
    await load.call("get_page", { url: `https://page-${i}.example/` });
    delays.push((await painted) - sent);
  }
  report("call sent until on screen", delays);

  for (const name of ["Overview", "Timeline"]) {
    await page.getByRole("link", { name, exact: true }).click();
    const before = await processorTime(debugging);
    const frames = frameTimes(page, floodSeconds);
    report(`call at ${callsPerSecond}/s, ${name} live`, await flood(load));
    report("  frame", await frames);
    report("  the page's own work a second", [((await processorTime(debugging)) - before) / floodSeconds]);
  }

  await debugging.send("Debugger.enable");
  await debugging.send("Debugger.pause");
  report(`call at ${callsPerSecond}/s, tab stalled`, await flood(load));
  await debugging.detach();
  await load.call("get_page", { url: "https://last.example/" });
  await expect(page.locator("a.timeline-row").first()).toContainText("last.example");

  await page.close();
  report(`call at ${callsPerSecond}/s, no tab`, await flood(load));
});

function report(name: string, times: number[]): void {
  const sorted = times.toSorted((a, b) => a - b);
  const at = (share: number) => sorted[Math.ceil(share * sorted.length) - 1]?.toFixed(1).padStart(7);
  console.log(`${name.padEnd(34)} median ${at(0.5)}  p95 ${at(0.95)}  max ${at(1)}  (${times.length})`);
}

/** The wall-clock time of the first frame that shows such an element. */
function paintedAt(page: Page, selector: string, text = ""): Promise<number> {
  return page.evaluate(
    async ({ selector, text }) => {
      const find = (root: ParentNode | null | undefined) => root?.querySelector(selector)?.textContent?.includes(text);
      while (!find(document) && !find(document.querySelector(".editor")?.shadowRoot))
        await new Promise(requestAnimationFrame);
      return Date.now();
    },
    { selector, text },
  );
}

/** How long after its navigation began the page shows such an element. */
async function sinceLoad(page: Page, selector: string): Promise<number> {
  return (await paintedAt(page, selector)) - (await page.evaluate(() => performance.timeOrigin));
}

/** How long the page's main thread has run since it loaded, which a busy machine hardly changes. */
async function processorTime(debugging: CDPSession): Promise<number> {
  const { metrics } = await debugging.send("Performance.getMetrics");
  return (metrics.find(({ name }) => name === "TaskDuration")?.value ?? Number.NaN) * 1000;
}

function frameTimes(page: Page, seconds: number): Promise<number[]> {
  return page.evaluate(async (seconds) => {
    const times: number[] = [];
    const start = await new Promise(requestAnimationFrame);
    for (let last = start; last < start + seconds * 1000;) {
      const now = await new Promise(requestAnimationFrame);
      times.push(now - last);
      last = now;
    }
    return times;
  }, seconds);
}

/** Makes calls at a steady rate, whether or not earlier ones have been answered, and times each. */
async function flood(server: Server): Promise<number[]> {
  const timed = async (index: number) => {
    const sent = performance.now();
    const { isError, text } = await server.call("get_page", { url: `https://docs.example.com/${index}` });
    if (isError) throw new Error(text);
    return performance.now() - sent;
  };
  const calls: Promise<number>[] = [];
  const start = performance.now();
  while (calls.length < callsPerSecond * floodSeconds) {
    while (calls.length < ((performance.now() - start) * callsPerSecond) / 1000) calls.push(timed(calls.length));
    await sleep(1);
  }
  return Promise.all(calls);
}
