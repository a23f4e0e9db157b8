import { useMemo, useState } from "react";
import { countChanges, type DiffLine, parseDiff, sideBySide } from "../text/diff";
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
  const lines = useMemo(() => parseDiff(diff), [diff]);
  const [shown, setShown] = useState(linesAtFirst);
  const some = lines.slice(0, shown);
  return (
    <div className="code-frame">
      <Scrolling className={split ? "diff diff-split" : "diff"} label={label}>
        {split
          ? sideBySide(some).flatMap(([before, after], index) => [
              <Line key={`before${index}`} line={before} number={before?.before} />,
              after?.kind !== "note" && <Line key={`after${index}`} line={after} number={after?.after} />,
            ])
          : some.map((line, index) => <Line key={index} line={line} number={line.after ?? line.before} />)}
      </Scrolling>
      <ShowMore left={lines.length - shown} unit="more line" onClick={() => setShown(shown * 4)} />
    </div>
  );
}

function Line({ line, number }: { line: DiffLine | undefined; number: number | undefined }) {
  if (!line) return <div />;
  const { sign, tone } = looks[line.kind];
  return (
    <div className="diff-line" data-kind={line.kind} data-tone={tone}>
      <span className="diff-number">{number}</span>
      <span className="toned">{sign}</span>
      <Text block>{line.text}</Text>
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
