export interface DiffLine {
  kind: "same" | "added" | "removed" | "note";
  text: string;
  /** Line numbers in the old and the new text. */
  before?: number;
  after?: number;
}

/** Reads a unified diff. Hunk lengths tell a file's header from a removed line that starts with "--". */
export function parseDiff(diff: string): DiffLine[] {
  const lines: DiffLine[] = [];
  let [before, after, beforeEnd, afterEnd] = [0, 0, 0, 0];
  for (const line of diff ? diff.replace(/\n$/, "").split("\n") : []) {
    const inHunk = before < beforeEnd || after < afterEnd;
    const text = line.slice(1);
    if (inHunk && line[0] === "+") lines.push({ kind: "added", text, after: after++ });
    else if (inHunk && line[0] === "-") lines.push({ kind: "removed", text, before: before++ });
    else if (inHunk && line[0] === " ") lines.push({ kind: "same", text, before: before++, after: after++ });
    else {
      const hunk = /^@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@/.exec(line);
      if (hunk) {
        [before, after] = [Number(hunk[1]), Number(hunk[3])];
        [beforeEnd, afterEnd] = [before + Number(hunk[2] ?? 1), after + Number(hunk[4] ?? 1)];
      }
      lines.push({ kind: "note", text: line });
    }
  }
  return withoutLoneHeader(lines);
}

// Where there is one file, the page has already named it.
function withoutLoneHeader(lines: DiffLine[]): DiffLine[] {
  const isHeader = (line: DiffLine) => line.kind === "note" && /^(---|\+\+\+) /.test(line.text);
  return lines.filter(isHeader).length === 2 ? lines.filter((line) => !isHeader(line)) : lines;
}

export function countChanges(lines: DiffLine[]): { added: number; removed: number } {
  const count = (kind: DiffLine["kind"]) => lines.filter((line) => line.kind === kind).length;
  return { added: count("added"), removed: count("removed") };
}

export type DiffPair = [before: DiffLine | undefined, after: DiffLine | undefined];

/** Sets each run of added lines beside the removed lines that it replaces. */
export function sideBySide(lines: DiffLine[]): DiffPair[] {
  const pairs: DiffPair[] = [];
  let unpaired = 0;
  for (const line of lines) {
    const waiting = pairs[unpaired];
    if (line.kind === "removed") pairs.push([line, undefined]);
    else if (line.kind === "added" && waiting) pairs[unpaired++] = [waiting[0], line];
    else unpaired = pairs.push([line.kind === "added" ? undefined : line, line]);
  }
  return pairs;
}

/** The one replacement that turns a text into another. */
export function changeBetween(before: string, after: string): { from: number; to: number; insert: string } | undefined {
  if (before === after) return undefined;
  const shorter = Math.min(before.length, after.length);
  let head = 0;
  while (head < shorter && before[head] === after[head]) head++;
  let tail = 0;
  while (tail < shorter - head && before.at(-1 - tail) === after.at(-1 - tail)) tail++;
  return { from: head, to: before.length - tail, insert: after.slice(head, after.length - tail) };
}

/** Cuts a line around the words that its counterpart lacks. Undefined if the two have too little in common. */
export function changedWords(text: string, other: string): [head: string, changed: string, tail: string] | undefined {
  let { from, to } = changeBetween(text, other) ?? { from: 0, to: 0 };
  const inWord = (at: number) => /^[^\s!-/:-@]{2}$/.test(text.slice(at - 1, at + 1));
  while (inWord(from)) from--;
  while (inWord(to)) to++;
  const [head, tail] = [text.slice(0, from), text.slice(to)];
  return (head + tail).trim() ? [head, text.slice(from, to), tail] : undefined;
}
