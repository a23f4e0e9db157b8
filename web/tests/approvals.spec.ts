import { expect, readsOnly, test } from "./support/test";

test.beforeEach(({ world }) => {
  world.write(world.policyFile, readsOnly);
});

test("a live call is approved, and another denied with a reason", async ({ world, page, visit }) => {
  const { files } = await world.connect({ files: {} });
  const path = world.write("notes.txt", "old line\n");
  await visit("/approvals");
  await expect(page.getByText("Nothing is waiting for you")).toBeVisible();

  const approved = files.call("write_file", { path, content: "new line\n" });
  const first = page.getByRole("article").filter({ hasText: "old line" });
  await expect(first.getByLabel("Change to the file")).toContainText("new line");
  await expect(first.getByRole("timer")).toHaveText(/^\d+:\d\d$/);
  await expect(page).toHaveTitle("(1) Approvals · AgentGate");
  await first.getByRole("button", { name: "Approve" }).click();
  expect(await approved).toEqual({ isError: false, text: "written" });
  await expect(page).toHaveTitle("Approvals · AgentGate");

  const denied = files.call("write_file", { path, content: "unwanted\n" });
  const reason = page.getByRole("article").filter({ hasText: "unwanted" }).getByLabel("Reason for denying");
  await reason.fill("Leave the notes alone");
  await reason.press("Enter");
  expect(await denied).toEqual({ isError: true, text: expect.stringContaining("Leave the notes alone") });
  expect(world.read(path)).toBe("new line\n");
});

test("cards that arrive and leave move no Approve button", async ({ world, page, visit }) => {
  const { files } = await world.connect({ files: {} });
  const write = (name: string) => files.call("write_file", { path: `${world.project}/${name}`, content: name });
  const card = (name: string) => page.getByRole("article").filter({ hasText: name });
  await visit("/approvals");
  const first = write("first.txt");
  await expect(card("first.txt")).toBeVisible();
  const firstId: string = JSON.parse(await world.run("agentctl", "approvals", "list", "--json")).id;
  void write("second.txt");
  const approve = card("second.txt").getByRole("button", { name: "Approve" });
  await approve.hover();
  const place = await approve.boundingBox();

  await world.run("agentctl", "approvals", "deny", firstId);
  await first;
  void write("third.txt");
  await expect(card("first.txt")).toContainText("No longer waiting");
  await expect(card("third.txt")).toBeAttached();
  expect(await approve.boundingBox()).toEqual(place);

  await page.getByRole("button", { name: "Clear finished" }).click();
  await expect(card("first.txt")).toHaveCount(0);
});

test("a session grant is shown first, then listed, and can be revoked", async ({ world, page, visit }) => {
  const { files } = await world.connect({ files: {} });
  const write = (name: string) => files.call("write_file", { path: `${world.project}/${name}`, content: name });
  await visit("/approvals");
  const asked = write("a.txt");
  await page.getByRole("button", { name: "This session" }).click();
  await expect(page.getByText(/^write_file on files.*until the client exits/)).toBeVisible();
  await page.getByRole("button", { name: "Approve" }).click();
  expect((await asked).isError).toBe(false);
  expect((await write("b.txt")).isError).toBe(false);

  await page.getByRole("link", { name: "Sessions" }).click();
  await page.getByRole("button", { name: "Revoke" }).click();
  await expect(page.getByRole("button", { name: "Revoke" })).toHaveCount(0);
  void write("c.txt");
  await expect(page).toHaveTitle("(1) Sessions · AgentGate");
});

test("always shows its rule first, then writes it", async ({ world, page, visit }) => {
  const { files } = await world.connect({ files: {} });
  const write = () => files.call("write_file", { path: `${world.project}/a.txt`, content: "a" });
  await visit("/approvals");
  const asked = write();
  await page.getByRole("button", { name: "Always" }).click();
  const id = /id: \S+/.exec(await page.getByLabel("The new rule").innerText())?.[0] ?? "no id was shown";
  await page.getByRole("button", { name: "Approve" }).click();
  expect((await asked).isError).toBe(false);
  expect(world.read(world.policyFile)).toContain(id);
  expect((await write()).isError).toBe(false);
});
