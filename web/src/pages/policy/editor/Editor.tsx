import { type Diagnostic, setDiagnostics } from "@codemirror/lint";
import { EditorView, keymap } from "@codemirror/view";
import { type Ref, useEffect, useEffectEvent, useImperativeHandle, useLayoutEffect, useRef } from "react";
import type { Problem } from "../../../api/types";
import { changeBetween } from "../../../text/diff";
import { visible } from "../../../text/visible";
import { extensions } from "./extensions";
import { offsetOfRule, rangeOf } from "./positions";

export interface EditorHandle {
  reveal(problem: Problem): void;
}

interface Props {
  ref: Ref<EditorHandle>;
  text: string;
  /** The id of a rule to open at. */
  rule: string;
  problems: Problem[] | undefined;
  onChange(text: string): void;
  onSave(): void;
}

export function Editor({ ref, text, rule, problems, onChange, onSave }: Props) {
  const host = useRef<HTMLDivElement>(null);
  const view = useRef<EditorView>(null);
  const save = useEffectEvent(onSave);
  const changed = useEffectEvent((edited: string) => edited !== text && onChange(edited));
  const create = useEffectEvent((root: ShadowRoot) => {
    const anchor = offsetOfRule(text, rule);
    return new EditorView({
      selection: { anchor },
      scrollTo: anchor ? EditorView.scrollIntoView(anchor, { y: "start", yMargin: 60 }) : undefined,
      root,
      parent: root,
      doc: text,
      extensions: [
        extensions,
        keymap.of([{ key: "Mod-s", preventDefault: true, run: () => Boolean(save()) }]),
        EditorView.updateListener.of(({ docChanged, state }) => docChanged && changed(state.doc.toString())),
      ],
    });
  });

  useLayoutEffect(() => {
    // In a shadow root CodeMirror adopts a style sheet. Elsewhere it adds a
    // <style> element, which the content security policy refuses.
    const element = host.current as HTMLDivElement;
    const created = create(element.shadowRoot ?? element.attachShadow({ mode: "open" }));
    view.current = created;
    return () => created.destroy();
  }, []);

  useLayoutEffect(() => {
    // Replacing only what differs leaves the cursor alone.
    const changes = changeBetween(view.current?.state.doc.toString() ?? text, text);
    if (changes) view.current?.dispatch({ changes, effects: EditorView.scrollIntoView(changes.from, { y: "center" }) });
  }, [text]);

  useEffect(() => {
    const state = view.current?.state;
    if (!state || !problems) return;
    const diagnostics = problems.map(
      (problem): Diagnostic => ({
        ...rangeOf(state.doc, problem),
        severity: problem.warning ? "warning" : "error",
        message: visible(`${problem.message} ${problem.suggestion}`),
      }),
    );
    view.current?.dispatch(setDiagnostics(state, diagnostics));
  }, [problems]);

  useImperativeHandle(ref, () => ({
    reveal(problem) {
      const editor = view.current;
      editor?.dispatch({ selection: { anchor: rangeOf(editor.state.doc, problem).from }, scrollIntoView: true });
      editor?.focus();
    },
  }));

  return <div ref={host} className="editor" />;
}
