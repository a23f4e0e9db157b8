/** A stretch of text. If `escaped`, it spells out characters that would have been invisible or obeyed. */
export interface Segment {
  text: string;
  escaped: boolean;
}

// One variation selector after an emoji is part of the picture. Any other can carry hidden data.
const hidden = /(?:(?!(?<=\p{Extended_Pictographic})\ufe0f)[\p{Cc}\p{Cf}\p{Cs}\p{Zl}\p{Zp}\p{DI}])+/gu;
const hiddenInBlock = new RegExp(hidden.source.replace("(?:", "(?:(?![\\n\\t])"), "gu");

const shortEscapes: Record<string, string> = { "\n": "\\n", "\r": "\\r", "\t": "\\t" };

function spell(character: string): string {
  const hex = (character.codePointAt(0) ?? 0).toString(16);
  return shortEscapes[character] ?? (hex.length > 4 ? `\\u{${hex}}` : `\\u${hex.padStart(4, "0")}`);
}

/** Splits text around control characters, direction overrides and the like. A block keeps its line breaks and tabs. */
export function segments(text: string, block = false): Segment[] {
  const parts: Segment[] = [];
  let end = 0;
  for (const match of text.matchAll(block ? hiddenInBlock : hidden)) {
    if (match.index > end) parts.push({ text: text.slice(end, match.index), escaped: false });
    parts.push({ text: Array.from(match[0], spell).join(""), escaped: true });
    end = match.index + match[0].length;
  }
  if (end < text.length) parts.push({ text: text.slice(end), escaped: false });
  return parts;
}

/** The same for places that take only a string. */
export function visible(text: string): string {
  return text.replace(hidden, (run) => Array.from(run, spell).join(""));
}
