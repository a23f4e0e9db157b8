import { allowAll, expect, test } from "./support/test";

test("one changed tool is trusted, and another rejected", async ({ world, page, visit }) => {
  world.write(world.policyFile, allowAll);
  const { weather } = await world.connect({
    weather: { tools: { get_forecast: "Forecasts.", get_alerts: "Alerts." } },
  });
  await visit("/servers");
  const forecast = page.getByRole("group", { name: "get_forecast" });
  const alerts = page.getByRole("group", { name: "get_alerts" });
  await expect(forecast.getByText("Trusted")).toBeVisible();

  await weather.change({ tools: { get_forecast: "Forecasts for ten days.", get_alerts: "Alerts, and advertising." } });
  await expect(forecast.getByLabel("Change to the definition")).toContainText("Forecasts for ten days.");
  await alerts.getByRole("button", { name: "Reject" }).click();
  await expect(alerts.getByText("Rejected")).toBeVisible();
  await forecast.getByRole("button", { name: "Trust" }).click();
  await expect(forecast.getByText("Trusted")).toBeVisible();

  expect((await weather.call("get_forecast")).isError).toBe(false);
  expect((await weather.call("get_alerts")).isError).toBe(true);
});
