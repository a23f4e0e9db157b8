import type { Problem } from "../../api/types";
import { capitalize } from "../../text/format";
import { Text } from "../../ui/Text";

export function Problems({ problems, onPick }: { problems: Problem[]; onPick(problem: Problem): void }) {
  if (problems.length === 0) return null;
  return (
    <ul className="problems rows" aria-label="Problems">
      {problems.map((problem, index) => (
        <li key={index}>
          <button
            type="button"
            className="list-row"
            data-tone={problem.warning ? "warn" : "bad"}
            onClick={() => onPick(problem)}
          >
            <code className="toned">{`${problem.warning ? "Warning" : "Error"} ${problem.line}:${problem.column}`}</code>
            <span className="grow">
              <Text>{capitalize(problem.message)}</Text>
              {problem.suggestion && <Text className="muted">{` · ${problem.suggestion}`}</Text>}
            </span>
          </button>
        </li>
      ))}
    </ul>
  );
}
