import type { Facts, Target } from "../api/types";
import { humanize } from "../text/format";
import { Badge } from "../ui/Badge";
import { Field } from "../ui/Fields";
import { Text } from "../ui/Text";
import { riskLabel } from "./labels";
import { isShown } from "./row";

/** Fields for what a call touches: its paths, parsed commands and hosts, and its risk. */
export function CallFacts({ facts }: { facts: Facts | undefined }) {
  if (!facts) return null;
  const kinds = [...Map.groupBy(facts.targets.filter(isShown), (target) => target.kind)];
  return (
    <>
      {kinds.map(([kind, targets]) => (
        <Field key={kind} name={humanize(kind) + (targets.length > 1 ? "s" : "")}>
          <ul>
            {targets.map((target, index) => (
              <TargetItem key={index} target={target} />
            ))}
          </ul>
        </Field>
      ))}
      <Field name="Risk">{facts.risk.length > 0 && <Risks risk={facts.risk} />}</Field>
      <Field name="Secrets">{facts.secretKinds.join(", ")}</Field>
    </>
  );
}

function TargetItem({ target }: { target: Target }) {
  return (
    <li>
      <Text block mono>
        {target.value}
      </Text>{" "}
      {target.opaque && <Badge text="Cannot be read in full" tone="warn" />}
      {target.resolved
        .filter((path) => path !== target.value)
        .map((path) => (
          <div key={path}>
            <span className="muted">leads to</span> <Text mono>{path}</Text>
          </div>
        ))}
    </li>
  );
}

export function Risks({ risk }: { risk: string[] }) {
  return (
    <span className="row wrap">
      {risk.map((word) => (
        <Badge key={word} {...riskLabel(word)} />
      ))}
    </span>
  );
}
