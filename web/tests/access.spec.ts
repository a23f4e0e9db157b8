import { loadedFiles } from "./support/loadedFiles";
import { expect, test } from "./support/test";

const getStatus = "/agentgate.v1.ControlService/GetStatus";

test("a link signs in once, and leaves nothing in the URL or in cookies", async ({
  world,
  page,
  context,
  expectedErrors,
}) => {
  expectedErrors.push(/401/);
  const link = await world.signInLink();
  await page.goto(link.href);
  await expect(page.getByRole("heading", { name: "Overview" })).toBeVisible();
  expect(page.url()).toBe(`${link.origin}/`);
  expect(await context.cookies()).toEqual([]);

  await page.getByRole("button", { name: "Sign out" }).click();
  const field = page.getByLabel("Or paste a link, code or token");
  await field.fill(link.href);
  await field.press("Enter");
  await expect(page.getByText("wrong, used or expired")).toBeVisible();

  await field.fill((await world.signInLink()).hash.replace("#code=", ""));
  await field.press("Enter");
  await expect(page.getByRole("heading", { name: "Overview" })).toBeVisible();
});

test("a missing token, a foreign Origin and a foreign Host are refused", async ({ world, request }) => {
  world.env.AGENTGATE_UI_TOKEN = "a-fixed-token-for-scripts";
  const { origin } = await world.signInLink();
  const token = { "x-agentgate-token": world.env.AGENTGATE_UI_TOKEN };
  const statusWith = async (headers: Record<string, string>) =>
    (await request.post(origin + getStatus, { data: {}, headers })).status();

  expect(await statusWith(token)).toBe(200);
  expect(await statusWith({})).toBe(401);
  expect(await statusWith({ ...token, origin: "https://site.example" })).toBe(403);
  expect(await statusWith({ ...token, host: "site.example" })).toBe(403);
});

test("the first load is under 200 KB, and leaves the editor for later", async ({ page, visit }) => {
  await visit("/");
  await expect(page.getByText("Low risk")).toBeVisible();
  const { names, bytes } = await loadedFiles(page);
  expect(bytes).toBeGreaterThan(0);
  expect(bytes).toBeLessThan(200_000);
  expect(names.filter((name) => name.includes("PolicyPage"))).toEqual([]);
});
