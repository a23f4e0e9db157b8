import type { MessageInitShape } from "@bufbuild/protobuf";
import type { RecordFilterSchema } from "../../gen/agentgate/v1/audit_pb";

export type Filter = MessageInitShape<typeof RecordFilterSchema>;

const changes = ["policy", "mode", "trust", "session", "sandbox", "control", "log"];

export const kindOptions = [
  // An outcome follows almost every call, and would double the list.
  { value: "", label: "All activity", kinds: ["call", "finding", "restore", "approval", ...changes] },
  { value: "call", label: "Calls", kinds: ["call"] },
  { value: "finding", label: "Findings", kinds: ["finding"] },
  { value: "approval", label: "Approvals", kinds: ["approval"] },
  { value: "outcome", label: "Outcomes", kinds: ["outcome"] },
  { value: "change", label: "Changes", kinds: changes },
  { value: "all", label: "Every record", kinds: [] },
];

export const decisionOptions = [
  { value: "", label: "Any decision" },
  { value: "allow", label: "Allowed" },
  { value: "deny", label: "Denied" },
  { value: "require_approval", label: "Held" },
  { value: "allow_with_transform", label: "Rewritten" },
];

export const periodOptions = [
  { value: "", label: "Any time", minutes: 0 },
  { value: "15m", label: "Last 15 minutes", minutes: 15 },
  { value: "1h", label: "Last hour", minutes: 60 },
  { value: "24h", label: "Last 24 hours", minutes: 24 * 60 },
  { value: "7d", label: "Last 7 days", minutes: 7 * 24 * 60 },
  { value: "30d", label: "Last 30 days", minutes: 30 * 24 * 60 },
];

/** Parameters that a record's field of the same name must equal. */
export const exactFields = ["server", "tool", "method", "agent", "rule", "session"] as const;

/** Turns the URL's query into what the daemon is asked for. */
export function toFilter(query: string, now = Date.now()): Filter {
  const params = new URLSearchParams(query);
  const get = (name: string) => params.get(name) ?? "";
  const minutes = periodOptions.find(({ value }) => value === get("period"))?.minutes;
  return {
    ...Object.fromEntries(exactFields.map((name) => [name, get(name)])),
    kinds: kindOptions.find(({ value }) => value === get("kind"))?.kinds ?? [get("kind")],
    decision: get("decision"),
    text: get("q"),
    since: minutes ? new Date(now - minutes * 60_000).toISOString() : "",
  };
}

/** One spelling for each filter, so that two can be compared. */
export function canonical(params: URLSearchParams): string {
  const kept = new URLSearchParams([...params].filter(([, value]) => value));
  kept.sort();
  return kept.toString();
}
