import { useQuery } from "@connectrpc/connect-query";
import { keepPreviousData } from "@tanstack/react-query";
import { type ReactNode, useRef } from "react";
import { rpc } from "../../api/client";
import { describeError } from "../../api/errors";
import type { Problem } from "../../api/types";
import { useParam } from "../../hooks/useParam";
import { useSettled } from "../../hooks/useSettled";
import { plural } from "../../text/format";
import { Badge, type Label } from "../../ui/Badge";
import { DiffCount } from "../../ui/Diff";
import { Editor, type EditorHandle } from "./editor/Editor";
import { toEditorText, toFileText } from "./fileText";
import { Problems } from "./Problems";

const typingPauseMs = 200;

interface Props {
  path: string;
  source: string;
  edited: boolean;
  onEdit(source: string): void;
  onSave(): void;
  /** Buttons for the header. */
  children: ReactNode;
}

export function EditorPane({ path, source, edited, onEdit, onSave, children }: Props) {
  const editor = useRef<EditorHandle>(null);
  const [rule] = useParam("rule");
  const settled = useSettled(source, typingPauseMs);
  const check = useQuery(rpc.checkPolicy, { path, source: settled }, { placeholderData: keepPreviousData, gcTime: 0 });
  const problems = check.data?.problems;
  return (
    <section className="card pane" aria-label="Editor">
      <header className="card-header">
        <div className="row" role="status">
          {problems && <Badge {...verdict(problems)} />}
          {check.error && <span className="muted">{describeError(check.error)}</span>}
          {edited && check.data && <DiffCount diff={check.data.diff} />}
        </div>
        <div className="row">{children}</div>
      </header>
      <Editor
        ref={editor}
        text={toEditorText(source)}
        rule={rule}
        problems={problems}
        onChange={(text) => onEdit(toFileText(text, source))}
        onSave={onSave}
      />
      {problems && <Problems problems={problems} onPick={(problem) => editor.current?.reveal(problem)} />}
    </section>
  );
}

function verdict(problems: Problem[]): Label {
  const errors = problems.filter(({ warning }) => !warning).length;
  if (errors > 0) return { text: plural(errors, "error"), tone: "bad" };
  return problems.length > 0
    ? { text: plural(problems.length, "warning"), tone: "warn" }
    : { text: "Valid", tone: "good" };
}
