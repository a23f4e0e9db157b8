import { useMemo, useState } from "react";
import { changedWords, countChanges, type DiffLine, parseDiff, sideBySide } from "../text/diff";
import { Scrolling, ShowMore } from "./CodeBlock";
import { Text } from "./Text";
import "./Diff.css";

const linesAtFirst = 500;

const looks = {
  added: { sign: "+", tone: "good" },
  removed: { sign: "−", tone: "bad" },
  same: { sign: "", tone: undefined },
  note: { sign: "", tone: undefined },
};

export function Diff({ diff, label, split = false }: { diff: string; label: string; split?: boolean }) {
  // The line numbers already say where the first hunk starts.
  const lines = useMemo(
    () => parseDiff(diff).filter(({ kind, text }, index) => index > 0 || kind !== "note" || !text.startsWith("@@")),
    [diff],
  );
  const [shown, setShown] = useState(linesAtFirst);
  const some = lines.slice(0, shown);
  const pairs = sideBySide(some);
  const counterparts = new Map(
    pairs.flatMap(([before, after]) => (before === after ? [] : [[before, after] as const, [after, before] as const])),
  );
  const show = (key: string, line: DiffLine | undefined, number: number | undefined) =>
    line ? <Line key={key} line={line} number={number} counterpart={counterparts.get(line)} /> : <div key={key} />;
  return (
    <div className="code-frame">
      <Scrolling className={split ? "diff diff-split" : "diff"} label={label}>
        {split
          ? pairs.flatMap(([before, after], index) => [
              show(`before${index}`, before, before?.before),
              after?.kind !== "note" && show(`after${index}`, after, after?.after),
            ])
          : some.map((line, index) => show(String(index), line, line.after ?? line.before))}
      </Scrolling>
      <ShowMore left={lines.length - shown} unit="more line" onClick={() => setShown(shown * 4)} />
    </div>
  );
}

function Line({ line, number, counterpart }: { line: DiffLine; number?: number; counterpart?: DiffLine }) {
  const { sign, tone } = looks[line.kind];
  const [head, changed, tail] = (counterpart && changedWords(line.text, counterpart.text)) ?? [line.text, "", ""];
  return (
    <div className="diff-line" data-kind={line.kind} data-tone={tone}>
      <span className="diff-number">{number}</span>
      <span className="toned">{sign}</span>
      <span>
        <Text block>{head}</Text>
        {changed && (
          <Text block className="diff-changed">
            {changed}
          </Text>
        )}
        {tail && <Text block>{tail}</Text>}
      </span>
    </div>
  );
}

export function DiffCount({ diff }: { diff: string }) {
  const { added, removed } = useMemo(() => countChanges(parseDiff(diff)), [diff]);
  return (
    <code className="diff-count">
      <span className="toned" data-tone="good">
        +{added}
      </span>{" "}
      <span className="toned" data-tone="bad">
        −{removed}
      </span>
    </code>
  );
}
