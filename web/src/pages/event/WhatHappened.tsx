import { Link } from "wouter";
import type { AuditRecord } from "../../api/types";
import { CallFacts } from "../../records/CallFacts";
import { describeChange, sessionLabel, statusLabel, withoutRule } from "../../records/labels";
import { policyLink } from "../../records/links";
import { Sandbox } from "../../records/Sandbox";
import { formatBytes, formatMicroseconds, humanize } from "../../text/format";
import { Card } from "../../ui/Card";
import { Field, Fields } from "../../ui/Fields";
import { Notice } from "../../ui/Notice";
import { Prose, Text } from "../../ui/Text";

export function WhatHappened({ record, related }: { record: AuditRecord; related: AuditRecord[] }) {
  const all = [record, ...related];
  const outcome = all.findLast(({ kind }) => kind === "outcome");
  const answer = all.toSorted((a, b) => Number(a.id - b.id)).find(({ kind }) => kind === "approval");
  const waiting = record.decision === "require_approval" && !record.observed && !answer;
  return (
    <Card title="What happened">
      <div className="padded stack">
        {record.reason && <Prose>{record.rule ? withoutRule(record.reason) : record.reason}</Prose>}
        {record.observed && <Notice tone="warn">In observe mode, this decision was recorded and not applied.</Notice>}
        <Fields>
          <Field name="Rule">
            {record.rule && record.policyFile ? (
              <Link className="link" href={policyLink(record.policyFile, record.rule)}>
                <Text>{record.rule}</Text>
              </Link>
            ) : (
              record.rule
            )}
          </Field>
          <Field name="URI" mono>
            {record.uri}
          </Field>
          <CallFacts facts={all.find(({ kind }) => kind === "call")?.facts} />
          <Field name="Labels">{record.facts?.labels.map((label) => sessionLabel(label).text).join(", ")}</Field>
          <Field name="Changes">{record.changes.map(describeChange).join("; ")}</Field>
          <Field name="Sandbox">{record.containment && <Sandbox containment={record.containment} />}</Field>
          <Field name="Approval">
            {waiting ? (
              <Link href="/approvals" className="link">
                Not answered
              </Link>
            ) : (
              answer && describeAnswer(answer)
            )}
          </Field>
          <Field name="Outcome">{outcome && describeOutcome(outcome)}</Field>
          <Field name="Status">
            {record.kind !== "outcome" && record.kind !== "approval" && humanize(record.status)}
          </Field>
        </Fields>
      </div>
    </Card>
  );
}

function describeAnswer({ status, actor, via, scope }: AuditRecord): string {
  const parts = [statusLabel(status).text, actor && `by ${actor}`, via && `through ${via}`, scope && `(${scope})`];
  return parts.filter(Boolean).join(" ");
}

function describeOutcome({ status, durationUs, resultBytes }: AuditRecord): string {
  const size = resultBytes ? `, with ${formatBytes(resultBytes)}` : "";
  return `${statusLabel(status).text} after ${formatMicroseconds(durationUs)}${size}`;
}
