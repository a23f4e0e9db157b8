import type { AuditRecord, Containment, Finding, Status } from "../api/types";
import { capitalize, humanize } from "../text/format";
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

/** The mode of the whole, which must not claim more than holds for its servers. */
export function overallModeLabel({ mode, connections }: Status): Label {
  const observed = connections.filter((connection) => connection.mode === "observe").length;
  if (mode !== "enforce" || observed === 0) return modeLabel(mode);
  return observed === connections.length ? modeLabel("observe") : { text: "Mixed", tone: "warn" };
}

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
  injection_suspected: ["Injection suspected", "flag"],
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

export const pinLabel = labelFrom({
  trusted: ["Trusted", "good"],
  changed: ["Changed", "warn"],
  new: ["New", "warn"],
  flagged: ["Flagged", "flag"],
  rejected: ["Rejected", "bad"],
});

/** The one word that says what a record is. */
export function recordLabel(record: AuditRecord): Label {
  const [finding] = record.findings;
  if (record.kind === "call") {
    return (record.observed && record.decision !== "allow" ? wouldLabel : decisionLabel)(record.decision);
  }
  if (record.kind === "finding" && finding) return findingLabel(finding.kind);
  if (record.kind === "outcome" || record.kind === "approval") return statusLabel(record.status);
  if (record.kind === "trust") return pinLabel(record.status);
  if (record.kind === "mode") return modeLabel(record.status);
  const failed = ["refused", "rejected", "damaged"].includes(record.status);
  return { text: humanize(record.kind), tone: failed ? "bad" : "neutral" };
}

const handlings: Record<string, string> = { flag: "flagged", redact: "redacted", block: "blocked" };

export function describeFinding({ kind, rule, action, score }: Finding): string {
  const handled = handlings[action] ?? action;
  if (kind === "secret") return `${rule}, ${handled}`;
  if (kind === "injection") return `Reads like a prompt injection (score ${score}), ${handled}`;
  return `The classifier gave no answer, ${handled}`;
}

/** A layer is written as what it limits, a colon, and the means. */
export const describeLayer = (layer: string) =>
  capitalize(
    layer.replace(/^([\w-]+):(\w+)/, (_, what: string, how: string) => `${what.replaceAll("-", " ")} (${how})`),
  );

export function describeSandbox({ layers, missing }: Containment): string {
  return [...missing.map((layer) => `Missing: ${describeLayer(layer)}`), ...layers.map(describeLayer)].join(", ");
}

export const describeChange = (change: string) =>
  change === "redact_secrets" ? "Redacted secrets" : capitalize(change.replace(/^redact:/, "redacted "));

/** Who made a call. The name that a client gives itself proves nothing. */
export function callerName({ agent, client }: { agent: string; client: string }): string {
  return agent || (client ? `${client} (unverified)` : "Unnamed client");
}

/** A reason, less its opening words, for where the decision and the rule are shown beside it. */
export function withoutRule(reason: string): string {
  return capitalize(reason.replace(/^[A-Za-z ]+ by rule "[^"]*": /, ""));
}
