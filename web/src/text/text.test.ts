import { describe, expect, test } from "vitest";
import { toCsv } from "./csv";
import { changeBetween, changedWords, countChanges, parseDiff, sideBySide } from "./diff";
import { formatBytes, formatCountdown, formatMicroseconds, formatSpan } from "./format";
import { indentJson } from "./json";
import { segments, visible } from "./visible";

describe("hidden characters", () => {
  test.each([
    ["report\u202efdp.exe", "report\\u202efdp.exe"],
    ["\x1b[2Jcleared\r\n", "\\u001b[2Jcleared\\r\\n"],
    ["zero\u200bwidth\u3164", "zero\\u200bwidth\\u3164"],
    ["tags\u{e0041}", "tags\\u{e0041}"],
    ["half\ud800", "half\\ud800"],
    ["⚠\ufe0f\ufe0f", "⚠\ufe0f\\ufe0f"],
    ["naïve 日本語 שלום", "naïve 日本語 שלום"],
  ])("%j", (text, shown) => {
    expect(visible(text)).toBe(shown);
    expect(
      segments(text)
        .map((segment) => segment.text)
        .join(""),
    ).toBe(shown);
  });

  test("a block keeps only line breaks and tabs", () => {
    expect(segments("a\n\tb\r\n", true)).toEqual([
      { text: "a\n\tb", escaped: false },
      { text: "\\r", escaped: true },
      { text: "\n", escaped: false },
    ]);
  });
});

test("CSV cells are never formulas, and never span lines", () => {
  expect(toCsv([["=1+1", " @x", "-2", 'say "a,b"', "a\n=b", 3n]])).toBe(
    `"'=1+1","' @x","'-2","say ""a,b""","a\\n=b",3\r\n`,
  );
});

describe("indentJson", () => {
  test("keeps numbers, order and strings as they were", () => {
    expect(indentJson('{"2":12345678901234567890,"1":["a, {b}\\"",{}]}')).toBe(
      '{\n  "2": 12345678901234567890,\n  "1": [\n    "a, {b}\\"",\n    {}\n  ]\n}',
    );
  });

  test("shows text that was cut", () => {
    expect(indentJson('{"a":"cut, here')).toBe('{\n  "a": "cut, here');
  });
});

describe("diffs", () => {
  const lines = parseDiff("--- a\n+++ b\n@@ -7,3 +7,4 @@\n keep\n--- comment\n+++ counter\n+more\n end\n");

  test("changed lines that look like headers are kept", () => {
    expect(lines.slice(1)).toEqual([
      { kind: "same", text: "keep", before: 7, after: 7 },
      { kind: "removed", text: "-- comment", before: 8 },
      { kind: "added", text: "++ counter", after: 8 },
      { kind: "added", text: "more", after: 9 },
      { kind: "same", text: "end", before: 9, after: 10 },
    ]);
    expect(countChanges(lines)).toEqual({ added: 2, removed: 1 });
  });

  test("several files keep their names", () => {
    const file = (name: string) => `--- ${name}\n+++ ${name}\n@@ -1 +1 @@\n-a\n+b\n`;
    expect(parseDiff(file("one") + file("two")).map(({ text }) => text)).toContain("+++ two");
  });

  test("side by side", () => {
    expect(sideBySide(lines.slice(1)).map((pair) => pair.map((line) => line?.text))).toEqual([
      ["keep", "keep"],
      ["-- comment", "++ counter"],
      [undefined, "more"],
      ["end", "end"],
    ]);
  });
});

test("quantities", () => {
  expect([-5, 59_001, 3_600_000].map(formatCountdown)).toEqual(["0:00", "1:00", "1:00:00"]);
  expect([59_999, 60_000, 172_800_000].map(formatSpan)).toEqual(["59s", "1m", "2d"]);
  expect([0n, 999n, 1_500_000n].map(formatBytes)).toEqual(["0 B", "999 B", "1.5 MB"]);
  expect([850n, 12_340n, 4_000_000_000n].map(formatMicroseconds)).toEqual(["850 µs", "12.3 ms", "4000 s"]);
});

test("only what differs is replaced", () => {
  expect(changeBetween("a\nc\n", "a\nb\nc\n")).toEqual({ from: 2, to: 2, insert: "b\n" });
  expect(changeBetween("aaa", "aa")).toEqual({ from: 2, to: 3, insert: "" });
  expect(changeBetween("same", "same")).toBeUndefined();
});

test("a changed line is cut around whole words, and never inside a character", () => {
  expect(changedWords("run: npm test", "run: npm toast")).toEqual(["run: npm ", "test", ""]);
  expect(changedWords("is 🙂 now", "is 🙃 now")).toEqual(["is ", "🙂", " now"]);
  expect(changedWords("  one", "  two")).toBeUndefined();
});
