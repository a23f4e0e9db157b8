// Pictures of every page, in both themes and at both widths, in test-results/screenshots.
import type { Page } from "@playwright/test";
import { pagesOf, playScene } from "./support/scene";
import { expect, test } from "./support/test";

const widths = { wide: { width: 1360, height: 860 }, phone: { width: 390, height: 844 } };

async function capture(page: Page, name: string): Promise<void> {
  await expect(page.locator(".loading")).toHaveCount(0);
  for (const [width, viewport] of Object.entries(widths)) {
    await page.setViewportSize(viewport);
    // The page scrolls inside <main>, so the window grows to show it all.
    const overflow = await page.locator("main").evaluate((main) => main.scrollHeight - main.clientHeight);
    await page.setViewportSize({ ...viewport, height: viewport.height + overflow });
    for (const colorScheme of ["light", "dark"] as const) {
      await page.emulateMedia({ colorScheme });
      await page.screenshot({ path: `test-results/screenshots/${name}-${width}-${colorScheme}.png` });
    }
  }
  await page.setViewportSize(widths.wide);
}

test("with a day's data", async ({ world, page, visit }) => {
  await world.run("fillaudit", "-n", "6000", "-period", "24h", world.gateHome);
  const eventId = await playScene(world);
  for (const [name, path, ready] of pagesOf(eventId)) {
    await visit(path);
    await expect(page.locator(ready).first()).toBeVisible();
    await capture(page, name);
  }
  const press = (name: string | RegExp) => page.getByRole("button", { name }).first().click();

  await visit("/approvals");
  await press("Deny");
  await page.getByRole("button", { name: "This session" }).last().click();
  await capture(page, "approvals-answered");

  await visit("/timeline?kind=finding");
  await page.locator("a.timeline-row").first().click();
  await capture(page, "event-finding");
  await visit("/timeline?kind=call&tool=write_file&decision=allow");
  await page.locator("a.timeline-row").first().click();
  await press("Make a rule");
  await capture(page, "event-rule");

  await visit("/policy?panel=replay");
  await page.getByRole("textbox", { name: "Policy source" }).press("ControlOrMeta+End");
  await page.keyboard.insertText("tools:\n  deny: [fetch, get_*]\n");
  await press("Run replay");
  await expect(page.getByText("would change")).toBeVisible();
  await capture(page, "policy-replay");
  await press("Review and save");
  await capture(page, "policy-save");
  await press(/^Save$/);
  await press("History");
  await page.getByRole("textbox", { name: "Policy source" }).press("ControlOrMeta+End");
  await page.keyboard.insertText("rulez: []\n");
  await expect(page.getByRole("list", { name: "Problems" })).toBeVisible();
  await capture(page, "policy-history");
});

test("with none", async ({ world, page, visit, expectedErrors }) => {
  for (const path of ["", "timeline?q=none", "approvals", "servers", "sessions"]) {
    await visit(`/${path}`);
    await expect(page.locator(".empty").first()).toBeVisible();
    await capture(page, `empty-${path.replace(/\?.*/, "") || "overview"}`);
  }
  expectedErrors.push(/net::ERR_/);
  await world.run("agentctl", "daemon", "stop");
  await expect(page.getByText("The daemon is unreachable")).toBeVisible();
  await capture(page, "unreachable");
  await page.getByRole("button", { name: "Sign out" }).click();
  await capture(page, "sign-in");
});
