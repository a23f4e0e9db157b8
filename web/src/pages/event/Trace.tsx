import { Check, Minus } from "lucide-react";
import { useState } from "react";
import { useStatus } from "../../api/queries";
import type { AuditRecord, TraceStep } from "../../api/types";
import { decisionLabel } from "../../records/labels";
import { Badge } from "../../ui/Badge";
import { Card } from "../../ui/Card";
import { ShowMore } from "../../ui/CodeBlock";
import { Text } from "../../ui/Text";
import { isSameVerdict, useExplanation } from "./explanation";

const stepsInView = 24;

/** The log keeps only the rules that matched. While the same policy is in force, it can say why the others did not. */
export function DecisionTrace({ call }: { call: AuditRecord }) {
  const again = useExplanation(call).data?.call;
  const inForce = useStatus().data?.policies.some(({ digest }) => digest === call.policyDigest);
  const walked = inForce && again && isSameVerdict(again) ? again.trace : [];
  const steps = [
    ...walked,
    ...call.trace.filter(
      ({ rule, decision }) => !walked.some((step) => step.rule === rule && step.decision === decision),
    ),
  ];
  return (
    <Card title="Decision trace">
      <Trace steps={steps} />
    </Card>
  );
}

/** The rules in the order in which they were tried, once for each target. */
export function Trace({ steps }: { steps: TraceStep[] }) {
  const [whole, setWhole] = useState(false);
  const shown = whole || steps.length <= stepsInView ? steps : steps.filter(({ matched }) => matched);
  return (
    <>
      <ol className="trace">
        {shown.map((step, index) => (
          <li key={index}>
            {step.target && step.target !== shown[index - 1]?.target && (
              <div className="trace-target muted">
                <Text mono>{step.target}</Text>
              </div>
            )}
            <Step step={step} />
          </li>
        ))}
      </ol>
      <ShowMore left={steps.length - shown.length} unit="unmatched step" onClick={() => setWhole(true)} />
    </>
  );
}

function Step({ step }: { step: TraceStep }) {
  const label = step.matched && step.decision ? decisionLabel(step.decision) : undefined;
  return (
    <div className="trace-step" data-tone={label?.tone ?? "neutral"} data-matched={step.matched}>
      {step.matched ? <Check role="img" aria-label="Matched" /> : <Minus role="img" aria-label="Did not match" />}
      <Text className="trace-rule">{step.rule}</Text>
      <Text className="muted small trace-detail">{step.detail}</Text>
      {label && <Badge {...label} />}
    </div>
  );
}
