import { defaultKeymap, history, historyKeymap, indentWithTab } from "@codemirror/commands";
import { yaml } from "@codemirror/lang-yaml";
import { bracketMatching, HighlightStyle, indentOnInput, syntaxHighlighting } from "@codemirror/language";
import { searchKeymap } from "@codemirror/search";
import { EditorView, highlightActiveLine, highlightSpecialChars, keymap, lineNumbers } from "@codemirror/view";
import { tags } from "@lezer/highlight";
import { hangingIndent } from "./hangingIndent";

const roomBelow = 80;

const underline = (colour: string) => ({
  backgroundImage: "none",
  textDecoration: `underline wavy ${colour}`,
  textUnderlineOffset: "3px",
});

const theme = EditorView.theme({
  "&": { height: "100%", fontSize: "var(--small)" },
  "&.cm-focused": { outline: "none" },
  ".cm-scroller": {
    fontFamily: "var(--mono)",
    fontVariantLigatures: "none",
    lineHeight: "20px",
    scrollbarWidth: "thin",
  },
  ".cm-content": { padding: `10px 0 ${roomBelow}px`, caretColor: "var(--text)" },
  ".cm-gutters": { border: "none", background: "var(--surface)", color: "var(--muted)" },
  ".cm-lineNumbers .cm-gutterElement": { padding: "0 8px 0 14px" },
  ".cm-activeLine": { background: "color-mix(in srgb, var(--text) 4%, transparent)" },
  ".cm-specialChar": { color: "var(--warn)" },
  ".cm-lintRange-error": underline("var(--bad-fill)"),
  ".cm-lintRange-warning": underline("var(--warn-fill)"),
  ".cm-tooltip, .cm-panels": {
    border: "1px solid var(--line-strong)",
    background: "var(--surface)",
    color: "var(--text)",
  },
  ".cm-button, .cm-textfield": {
    border: "1px solid var(--line-strong)",
    background: "var(--surface)",
    borderRadius: "4px",
  },
});

const highlighting = HighlightStyle.define([
  { tag: tags.propertyName, color: "var(--accent)" },
  { tag: tags.string, color: "var(--good)" },
  { tag: [tags.comment, tags.punctuation], color: "var(--muted)" },
]);

export const extensions = [
  lineNumbers(),
  hangingIndent,
  // The list of problems appears over the last lines, and must not hide the one being typed.
  EditorView.scrollMargins.of(() => ({ bottom: roomBelow })),
  highlightActiveLine(),
  highlightSpecialChars({ addSpecialChars: /[\p{Cf}]/u }),
  history(),
  indentOnInput(),
  bracketMatching(),
  yaml(),
  syntaxHighlighting(highlighting),
  keymap.of([...defaultKeymap, ...historyKeymap, ...searchKeymap, indentWithTab]),
  EditorView.contentAttributes.of({ "aria-label": "Policy source", tabindex: "0" }),
  theme,
];
