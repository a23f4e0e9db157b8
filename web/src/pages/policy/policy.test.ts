import { Text } from "@codemirror/state";
import { expect, test } from "vitest";
import { offsetOfRule, rangeOf } from "./editor/positions";
import { toEditorText, toFileText } from "./fileText";
import { listFields } from "./schema";

test("an edit keeps the byte order mark and line ends", () => {
  const file = "\ufeffversion: 1\r\nrules: []\r\n";
  expect(toFileText(`${toEditorText(file)}# more\n`, file)).toBe(`${file}# more\r\n`);
  expect(toFileText("b\n", "a\n")).toBe("b\n");
});

test("a problem marks the word at its column, and stays inside the text", () => {
  const doc = Text.of(["a: 1", "🙂: [pth, b]"]);
  const { from, to } = rangeOf(doc, { line: 2, column: 5 });
  expect(doc.sliceString(from, to)).toBe("pth");
  expect(rangeOf(doc, { line: 9, column: 99 })).toEqual({ from: doc.length, to: doc.length });
});

test("a rule is found by its whole id", () => {
  const text = 'rules:\n  - id: reads-too\n  - id: "reads"\n';
  expect(text.slice(offsetOfRule(text, "reads"))).toBe('  - id: "reads"\n');
  expect(offsetOfRule(text, "pins")).toBe(0);
});

test("the reference follows references, lists and choices", () => {
  const fields = listFields({
    properties: { rules: { description: "In order.", items: { $ref: "#/$defs/rule" } } },
    $defs: {
      rule: {
        properties: { risk: { description: "Kinds.", anyOf: [{ enum: ["read"] }, { items: { enum: ["read"] } }] } },
      },
    },
  });
  expect(fields).toEqual([
    { path: "rules", description: "In order.", values: [] },
    { path: "rules[].risk", description: "Kinds.", values: ["read"] },
  ]);
});
