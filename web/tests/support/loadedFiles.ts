import type { Page } from "@playwright/test";

/** The files that the page has loaded, itself included, and their size in bytes as sent. */
export async function loadedFiles(page: Page): Promise<{ names: string[]; bytes: number }> {
  const files = await page.evaluate(() =>
    performance
      .getEntries()
      .filter((entry) => entry instanceof PerformanceResourceTiming)
      .filter(({ initiatorType }) => initiatorType !== "fetch")
      .map(({ name, encodedBodySize }) => ({ name, encodedBodySize })),
  );
  return { names: files.map(({ name }) => name), bytes: files.reduce((sum, file) => sum + file.encodedBodySize, 0) };
}
