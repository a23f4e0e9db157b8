import type { AuditRecord, Finding } from "../api/types";
import { humanize } from "../text/format";
import type { Label, Tone } from "../ui/Badge";

/** A newer daemon may use words that are not in these tables. They are shown plainly. */
function labelFrom(table: Record<string, [text: string, tone: Tone]>): (word: string) => Label {
  const known = new Map(Object.entries(table));
  return (word) => {
    const [text, tone] = known.get(word) ?? [humanize(word), "neutral"];
    return { text, tone };
  };
}

export const modeLabel = labelFrom({
  enforce: ["Enforcing", "good"],
  contain: ["Contained", "good"],
  observe: ["Observing", "warn"],
  lockdown: ["Lockdown", "bad"],
});

export const decisionLabel = labelFrom({
  allow: ["Allowed", "good"],
  allow_with_transform: ["Rewritten", "accent"],
  require_approval: ["Held", "warn"],
  deny: ["Denied", "bad"],
});

export const wouldLabel = labelFrom({
  allow: ["Would allow", "good"],
  allow_with_transform: ["Would rewrite", "accent"],
  require_approval: ["Would hold", "warn"],
  deny: ["Would deny", "bad"],
});

export const statusLabel = labelFrom({
  ok: ["Succeeded", "neutral"],
  approved: ["Approved", "good"],
  denied: ["Refused", "bad"],
  withheld: ["Withheld", "bad"],
  lost: ["Lost", "warn"],
});

export const sessionLabel = labelFrom({
  untrusted_content: ["Untrusted content", "warn"],
  private_data: ["Private data", "accent"],
  injection_suspected: ["Injection suspected", "bad"],
});

export const riskLabel = labelFrom({
  write: ["Write", "accent"],
  network: ["Network", "accent"],
  execute: ["Execute", "warn"],
  destructive: ["Destructive", "bad"],
  secret: ["Secret", "flag"],
});

export const findingLabel = labelFrom({
  secret: ["Secret", "flag"],
  injection: ["Injection", "flag"],
  classifier_failure: ["Unchecked", "warn"],
});

/** The one word that says what a record is. */
export function recordLabel(record: AuditRecord): Label {
  const [finding] = record.findings;
  if (record.kind === "call") {
    return (record.observed && record.decision !== "allow" ? wouldLabel : decisionLabel)(record.decision);
  }
  if (record.kind === "finding" && finding) return findingLabel(finding.kind);
  if (record.kind === "outcome" || record.kind === "approval") return statusLabel(record.status);
  return { text: humanize(record.kind), tone: "neutral" };
}

const handlings: Record<string, string> = { flag: "flagged", redact: "redacted", block: "blocked" };

export function describeFinding({ kind, rule, action, score }: Finding): string {
  const handled = handlings[action] ?? action;
  if (kind === "secret") return `${rule}, ${handled}`;
  if (kind === "injection") return `Scored ${score}, ${handled}`;
  return `The classifier gave no answer, ${handled}`;
}
