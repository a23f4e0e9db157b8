import { AxeBuilder } from "@axe-core/playwright";
import { pagesOf, playScene } from "./support/scene";
import { allowAll, expect, test } from "./support/test";

for (const [colorScheme, width] of [
  ["light", 1360],
  ["dark", 390],
] as const) {
  test(`every page is accessible and fits, ${colorScheme} at ${width} pixels`, async ({
    world,
    page,
    visit,
    expectedErrors,
  }) => {
    await page.emulateMedia({ colorScheme });
    await page.setViewportSize({ width, height: 860 });
    const check = async (name: string) => {
      const { violations } = await new AxeBuilder({ page }).setLegacyMode().analyze();
      const serious = violations.filter(({ impact }) => impact === "serious" || impact === "critical");
      expect
        .soft(
          serious.flatMap(({ id, nodes }) => nodes.map(({ html }) => `${id}: ${html}`)),
          name,
        )
        .toEqual([]);
      expect.soft(await page.locator("main").evaluate((main) => main.scrollWidth - main.clientWidth), name).toBe(0);
      const clipped = await page
        .locator("main :is(button, input, select)")
        .evaluateAll((all) =>
          all.filter((each) => each.getBoundingClientRect().right > innerWidth).map((each) => each.outerHTML),
        );
      expect.soft(clipped, name).toEqual([]);
    };
    for (const [name, path, ready] of pagesOf(await playScene(world))) {
      await visit(path);
      await expect(page.locator(ready).first()).toBeVisible();
      await check(name);
    }
    expectedErrors.push(/401/); // a request may be on its way out
    await page.getByRole("button", { name: "Sign out" }).click();
    await expect(page.getByText("Sign in to AgentGate")).toBeVisible();
    await check("sign-in");
  });
}

test("markup and hidden characters from agents and servers stay text", async ({ world, page, visit }) => {
  world.write(world.policyFile, "version: 1\ndefaults:\n  decision: require_approval\n");
  const markup = "<img src=x onerror=document.title='ran'>";
  const tool = `${markup}\u202etxt`;
  const { odd } = await world.connect({ odd: { tools: { [tool]: markup } } }, "<b>agent</b>");
  void odd.call(tool, { path: `/${markup}`, note: "<script>document.title='ran'</script>\u001b[2J" });

  await visit("/approvals");
  await expect(page.getByRole("figure", { name: "Arguments" })).toContainText("<script>");
  const inert = async () => {
    await expect(page.locator("main")).toContainText(`${markup}\\u202etxt`);
    await expect(page.locator("main :is(img, script, b)")).toHaveCount(0);
    expect(await page.locator("main").textContent()).not.toContain("\u202e");
    await expect(page).toHaveTitle(/AgentGate$/);
  };
  await inert();
  await page.getByRole("link", { name: "Servers" }).click();
  await inert();
  await page.getByRole("link", { name: "Timeline" }).click();
  await inert();
  await page.getByRole("link", { name: /Held/ }).last().click();
  await expect(page.getByRole("figure", { name: "Arguments" })).toContainText("<script>");
  await inert();
});

test("the overview switches modes, counts calls and verifies the chain", async ({ world, page, visit }) => {
  world.write(world.policyFile, `${allowAll}tools:\n  deny: [getenv]\n`);
  const { files } = await world.connect({ files: {} });
  await visit("/");
  await expect(page.getByText("Low risk")).toBeVisible();

  await page.getByRole("button", { name: "Lockdown" }).click();
  await expect(page.getByText("Every call is refused")).toBeVisible();
  expect((await files.call("echo")).isError).toBe(true);
  await expect(page.getByRole("link", { name: "Denied 1", exact: true })).toBeVisible();
  await expect(page.getByText("Elevated risk")).toBeVisible();

  await page.getByRole("button", { name: "Disabled" }).click();
  await page.getByRole("button", { name: "Disable", exact: true }).click();
  await expect(page.getByText(/Calls are only recorded; ends in 1\dm/)).toBeVisible();
  expect((await files.call("getenv", { name: "X" })).isError).toBe(false);

  await page.getByRole("button", { name: "Enabled" }).click();
  await expect(page.getByText("Your policy is enforced")).toBeVisible();
  expect((await files.call("getenv", { name: "X" })).isError).toBe(true);

  await world.connect({ trial: { flags: ["--mode", "observe"] } });
  await expect(page.getByText("Only recording on 1 server")).toBeVisible();
  await expect(page.getByRole("link", { name: "Mixed" })).toBeVisible();

  await page.getByRole("button", { name: "Verify" }).click();
  await expect(page.getByText(/^Intact: \d+ records checked/)).toBeVisible();
});
