import type { Page } from "@playwright/test";
import { eventIdOf } from "./support/scene";
import { allowAll, expect, readsOnly, test } from "./support/test";

const denyEcho = "rules:\n  - id: no-echo\n    tools: [echo]\n    decision: deny\n";

async function append(page: Page, text: string): Promise<void> {
  await page.getByRole("textbox", { name: "Policy source" }).press("ControlOrMeta+End");
  await page.keyboard.insertText(text);
}

async function save(page: Page): Promise<void> {
  await page.getByRole("button", { name: "Save", exact: true }).click();
  await expect(page.getByText("Policy saved")).toBeVisible();
}

test("a policy is edited, replayed, saved and rolled back", async ({ world, page, visit }) => {
  const asWindowsSavesIt = (text: string) => `\ufeff${text.replaceAll("\n", "\r\n")}`;
  world.write(world.policyFile, asWindowsSavesIt(allowAll));
  const { files } = await world.connect({ files: {} });
  await files.call("echo");
  await files.call("read_file", { path: world.write("a.txt", "a") });
  await visit("/policy");

  await append(page, "rulez: []\n");
  await expect(page.getByRole("list", { name: "Problems" })).toContainText(/Error 4:1.*rulez/);
  await page.getByRole("button", { name: "Discard" }).click();
  await append(page, denyEcho);

  await page.getByRole("button", { name: "Replay" }).click();
  await page.getByRole("button", { name: "Run replay" }).click();
  await expect(page.getByText("1 of 2 calls would change.")).toBeVisible();
  await expect(page.getByRole("link", { name: /echo.*Allowed.*Denied/ })).toBeVisible();

  await page.getByRole("textbox", { name: "Policy source" }).press("ControlOrMeta+s");
  await expect(page.getByLabel("Changes to the policy")).toContainText("id: no-echo");
  await save(page);
  expect(world.read(world.policyFile)).toBe(asWindowsSavesIt(allowAll + denyEcho));
  expect((await files.call("echo")).text).toContain('Denied by rule "no-echo"');

  await page.getByRole("button", { name: "History" }).click();
  const versions = page.getByRole("list", { name: "Versions" }).getByRole("button");
  await expect(versions).toHaveCount(2);
  await versions.last().click();
  await expect(page.getByLabel("Changes on rolling back")).toContainText("id: no-echo");
  await page.getByRole("button", { name: "Roll back" }).click();
  await expect(page.getByText("Rolled back")).toBeVisible();
  await expect(page.getByRole("textbox", { name: "Policy source" })).not.toContainText("no-echo");
  expect(world.read(world.policyFile)).toBe(asWindowsSavesIt(allowAll));
  expect((await files.call("echo")).isError).toBe(false);
});

test("a long line wraps under its own start", async ({ world, page, visit }) => {
  world.write(world.policyFile, `${allowAll}${denyEcho}    description: ${"Never echo. ".repeat(20)}\n`);
  await visit("/policy");
  const { first, wrapped } = await page.locator(".cm-line", { hasText: "Never echo" }).evaluate((line) => {
    const range = document.createRange();
    range.selectNodeContents(line);
    return {
      first: line.firstElementChild?.getBoundingClientRect().left,
      wrapped: [...range.getClientRects()].at(-1)?.left,
    };
  });
  expect(wrapped).toBeGreaterThan(first ?? Infinity);
});

test("saving over a file that changed on disk is a conflict", async ({ world, page, visit }) => {
  world.write(world.policyFile, allowAll);
  await visit("/policy");
  await append(page, denyEcho);
  await expect(page.getByRole("button", { name: "Discard" })).toBeEnabled();
  const theirs = `${allowAll}# from another editor\n`;
  world.write(world.policyFile, theirs);

  await page.getByRole("button", { name: "Review and save" }).click();
  await expect(page.getByText("The file changed on disk")).toBeVisible();
  await expect(page.getByLabel("Changes to the policy")).toContainText("from another editor");
  await expect(page.getByRole("button", { name: "Save", exact: true })).toBeDisabled();
  expect(world.read(world.policyFile)).toBe(theirs);

  await page.getByRole("button", { name: "Keep my draft" }).click();
  await save(page);
  expect(world.read(world.policyFile)).toBe(allowAll + denyEcho);
});

test("a read-only policy takes a template as a draft, and cannot be saved", async ({ world, page, visit }) => {
  world.env.AGENTGATE_UI_READ_ONLY_POLICY = "true";
  world.write(world.policyFile, allowAll);
  await visit("/policy");
  await page.getByLabel("Find a field").fill("approval_ttl");
  await expect(page.getByText("rules[].approval_ttl_seconds")).toBeVisible();
  await page.getByRole("button", { name: "Templates" }).click();
  await page.getByRole("button", { name: /^balanced/ }).click();
  await page.getByRole("button", { name: "Against your policy" }).click();
  await expect(page.getByLabel("Changes on using the template")).toContainText("block-secret-exfiltration");
  await page.getByRole("button", { name: "Load into the editor" }).click();
  await expect(page.getByRole("button", { name: "Discard" })).toBeEnabled();
  await expect(page.getByRole("button", { name: "Review and save" })).toBeDisabled();
});

test("a broken file raises an alert, which leads to the error", async ({ world, page, visit }) => {
  world.write(world.policyFile, allowAll);
  await world.connect({ files: {} });
  await visit("/");
  world.write(world.policyFile, `${allowAll}rulez: []\n`);
  const alerts = page.getByRole("region", { name: "Alerts" });
  await expect(alerts).toContainText("The last good version stays in force");
  await alerts.getByRole("link", { name: "Review" }).click();
  await expect(page.getByText("The file on disk is not in force")).toBeVisible();
  await expect(page.getByRole("list", { name: "Problems" })).toContainText("rulez");
});

test("a call that a rule denies leads to that rule", async ({ world, page, visit }) => {
  world.write(world.policyFile, allowAll + denyEcho);
  const { files } = await world.connect({ files: {} });
  await visit(`/events/${eventIdOf(await files.call("echo"))}`);
  await page.getByRole("link", { name: "Edit the policy" }).click();
  await expect(page.locator(".cm-activeLine")).toContainText("id: no-echo");
});

test("a denied call becomes a rule", async ({ world, page, visit }) => {
  world.write(world.policyFile, readsOnly);
  const { files } = await world.connect({ files: {} });
  await visit(`/events/${eventIdOf(await files.call("echo"))}`);
  const current = page.getByRole("region", { name: "What the current policy would do" });
  await expect(current).toContainText("Would deny");
  await expect(page.getByRole("region", { name: "Decision trace" })).toContainText(/allow-reads.*ask-writes.*defaults/);

  await page.getByRole("button", { name: "Make a rule from this" }).click();
  await expect(page.getByLabel("The new rule")).toContainText("echo");
  await page.getByRole("button", { name: "Add to a draft" }).click();
  await page.getByRole("button", { name: "Review and save" }).click();
  await save(page);
  expect((await files.call("echo")).isError).toBe(false);
  await page.goBack();
  await expect(current).toContainText("Would allow");
});
