import { Decoration, type DecorationSet, EditorView, ViewPlugin, type ViewUpdate } from "@codemirror/view";

const deepest = 16;

function indentsOf({ state, viewport }: EditorView): DecorationSet {
  const lines = [];
  for (let at = viewport.from; at <= viewport.to;) {
    const line = state.doc.lineAt(at);
    const depth = Math.min(line.text.search(/[^ ]|$/), deepest);
    lines.push(Decoration.line({ attributes: { style: `--hang: ${depth + 2}ch` } }).range(line.from));
    at = line.to + 1;
  }
  return Decoration.set(lines);
}

/** Wraps long lines under their own start, since in YAML text at the margin reads as a new key. */
export const hangingIndent = [
  EditorView.lineWrapping,
  EditorView.theme({ ".cm-line": { paddingLeft: "calc(6px + var(--hang))", textIndent: "calc(-1 * var(--hang))" } }),
  ViewPlugin.define(
    (view) => ({
      indents: indentsOf(view),
      update(update: ViewUpdate) {
        if (update.docChanged || update.viewportChanged) this.indents = indentsOf(update.view);
      },
    }),
    { decorations: ({ indents }) => indents },
  ),
];
