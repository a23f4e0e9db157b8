import type { AuditRecord, Target } from "../api/types";
import { formatMicroseconds, humanize } from "../text/format";
import type { Label } from "../ui/Badge";
import { callerName, describeFinding, describeSandbox, recordLabel } from "./labels";

/** What a list shows of a record. Thousands are kept, so it holds no more than that. */
export interface Row {
  id: bigint;
  time: string;
  label: Label;
  agent: string;
  server: string;
  /** The tool or method; empty for a record that is not about a call. */
  action: string;
  detail: string;
  detailIsTarget: boolean;
  rule: string;
}

const detailLength = 240;

/** An operand only repeats a word of a command that is itself a target. */
export const isShown = (target: Target) => !target.operand;

/** A path in the project loses the start that it shares with all the others. */
function shortTarget({ kind, value }: Target, projectRoot: string): string {
  const inProject = kind === "path" && projectRoot && value.startsWith(`${projectRoot}/`);
  return inProject ? `.${value.slice(projectRoot.length)}` : value;
}

function detailOf(record: AuditRecord): string {
  if (record.kind === "call") {
    const targets = record.facts?.targets.filter(isShown).map((target) => shortTarget(target, record.projectRoot));
    return targets?.join("  ·  ") || record.uri || (record.arguments === "{}" ? "" : record.arguments);
  }
  if (record.findings.length > 0) return record.findings.map(describeFinding).join("; ");
  if (record.containment && !record.reason) return describeSandbox(record.containment);
  if (record.kind === "outcome") return record.reason || `Took ${formatMicroseconds(record.durationUs)}`;
  return record.reason || record.changes.join(", ") || (record.actor ? `By ${record.actor}` : humanize(record.status));
}

export function toRow(record: AuditRecord): Row {
  const { id, time, server, rule } = record;
  const detail = detailOf(record).slice(0, detailLength);
  return {
    id,
    time,
    agent: record.agent || (record.client && callerName(record)),
    server,
    rule,
    detail,
    detailIsTarget: record.kind === "call",
    label: recordLabel(record),
    action: record.tool || record.method,
  };
}
