import { Check, Minus } from "lucide-react";
import type { TraceStep } from "../../api/types";
import { decisionLabel } from "../../records/labels";
import { Badge } from "../../ui/Badge";
import { Text } from "../../ui/Text";

/** The rules in the order in which they were tried, once for each target. */
export function Trace({ steps }: { steps: TraceStep[] }) {
  return (
    <ol className="rows">
      {steps.map((step, index) => (
        <li key={index}>
          {step.target && step.target !== steps[index - 1]?.target && (
            <div className="trace-target muted">
              <Text mono>{step.target}</Text>
            </div>
          )}
          <Step step={step} />
        </li>
      ))}
    </ol>
  );
}

function Step({ step }: { step: TraceStep }) {
  const label = step.matched && step.decision ? decisionLabel(step.decision) : undefined;
  return (
    <div className="trace-step" data-tone={label?.tone ?? "neutral"} data-matched={step.matched}>
      {step.matched ? <Check role="img" aria-label="Matched" /> : <Minus role="img" aria-label="Did not match" />}
      <Text mono>{step.rule}</Text>
      <Text className="muted small trace-detail">{step.detail}</Text>
      {label && <Badge {...label} />}
    </div>
  );
}
