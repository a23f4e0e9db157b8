import { create, type MessageInitShape } from "@bufbuild/protobuf";
import { expect, test } from "vitest";
import { SessionSchema } from "../../gen/agentgate/v1/approval_pb";
import { GetSummaryResponseSchema } from "../../gen/agentgate/v1/audit_pb";
import { GetStatusResponseSchema } from "../../gen/agentgate/v1/status_pb";
import { assessRisk } from "./risk";

interface Given {
  status?: MessageInitShape<typeof GetStatusResponseSchema>;
  recent?: MessageInitShape<typeof GetSummaryResponseSchema>;
  label?: string;
}

test.each<[string, Given]>([
  ["low", { recent: { total: { allowed: 500n, held: 2n } }, label: "untrusted_content" }],
  ["elevated", { recent: { total: { denied: 1n } } }],
  ["elevated", { status: { mode: "observe" } }],
  ["high", { recent: { highRisk: [{ decision: "deny", facts: { secretKinds: ["aws"] } }] } }],
  ["high", { label: "injection_suspected" }],
  ["high", { status: { log: { damage: "cut short" } } }],
])("%s, case %#", (level, { status, recent, label }) => {
  const sessions = [create(SessionSchema, { labels: [{ label }] })];
  const risk = assessRisk(create(GetStatusResponseSchema, status), create(GetSummaryResponseSchema, recent), sessions);
  expect(risk.level).toBe(level);
  expect(risk.reasons).toHaveLength(level === "low" ? 0 : 1);
});
