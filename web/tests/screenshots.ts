// Pictures of every page, in both themes and at both widths, in test-results/screenshots.
import type { Page } from "@playwright/test";
import { pagesOf, playScene } from "./support/scene";
import { expect, test } from "./support/test";

const widths = { wide: { width: 1360, height: 860 }, phone: { width: 390, height: 844 } };

async function capture(page: Page, name: string): Promise<void> {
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
  for (const [name, path, ready] of pagesOf(await playScene(world))) {
    await visit(path);
    await expect(page.locator(ready).first()).toBeVisible();
    await expect(page.locator(".loading")).toHaveCount(0);
    await capture(page, name);
  }

  await visit("/policy?panel=replay");
  await page.getByRole("textbox", { name: "Policy source" }).press("ControlOrMeta+End");
  await page.keyboard.insertText("tools:\n  deny: [fetch, get_*]\n");
  await page.getByRole("button", { name: "Run replay" }).click();
  await expect(page.getByText("would change")).toBeVisible();
  await capture(page, "policy-replay");
  await page.getByRole("button", { name: "Review and save" }).click();
  await page.getByRole("button", { name: "Side by side" }).click();
  await capture(page, "policy-save");
});

test("with none", async ({ page, visit }) => {
  for (const path of ["", "timeline?q=none", "approvals", "servers", "sessions"]) {
    await visit(`/${path}`);
    await expect(page.locator(".empty").first()).toBeVisible();
    await capture(page, `empty-${path.replace(/\?.*/, "") || "overview"}`);
  }
  await page.getByRole("button", { name: "Sign out" }).click();
  await capture(page, "sign-in");
});
