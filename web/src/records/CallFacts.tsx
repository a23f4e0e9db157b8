import type { Facts, Target } from "../api/types";
import { humanize } from "../text/format";
import { Badge } from "../ui/Badge";
import { Field } from "../ui/Fields";
import { Text } from "../ui/Text";
import { riskLabel } from "./labels";
import { isShown } from "./row";

/** A call's paths, parsed commands and hosts, each kind under its name. */
export function targetsByKind(facts: Facts | undefined): [name: string, targets: Target[]][] {
  const groups = Map.groupBy(facts?.targets.filter(isShown) ?? [], (target) => target.kind);
  return Array.from(groups, ([kind, targets]) => [humanize(kind) + (targets.length > 1 ? "s" : ""), targets]);
}

/** Fields for what a call touches: its paths, parsed commands and hosts, and its risk. */
export function CallFacts({ facts }: { facts: Facts | undefined }) {
  if (!facts) return null;
  return (
    <>
      {targetsByKind(facts).map(([name, targets]) => (
        <Field key={name} name={name}>
          <Targets targets={targets} />
        </Field>
      ))}
      <Field name="Risk">{facts.risk.length > 0 && <Risks risk={facts.risk} />}</Field>
      <Field name="Secrets">{facts.secretKinds.join(", ")}</Field>
    </>
  );
}

export function Targets({ targets }: { targets: Target[] }) {
  return (
    <ul className="targets">
      {targets.map((target, index) => (
        <TargetItem key={index} target={target} />
      ))}
    </ul>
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
