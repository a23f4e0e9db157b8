import type { Text } from "@codemirror/state";

/** The word at a line and column. The text may have changed since they were worked out. */
export function rangeOf(doc: Text, at: { line: number; column: number }): { from: number; to: number } {
  const line = doc.line(Math.min(Math.max(at.line, 1), doc.lines));
  // Columns count characters, and offsets count UTF-16 units.
  const offset = [...line.text].slice(0, Math.max(at.column - 1, 0)).join("").length;
  const word = /^[^\s:,\]}]*/.exec(line.text.slice(offset))?.[0] ?? "";
  return { from: line.from + offset, to: line.from + offset + word.length };
}

/** Where the line that names a rule starts, or zero. */
export function offsetOfRule(text: string, id: string): number {
  const names = text.matchAll(/^[ -]*(?:id: *["']?([^\s"']+)|(defaults):)/gm);
  return [...names].find(([, rule, section]) => (rule ?? section) === id)?.index ?? 0;
}
