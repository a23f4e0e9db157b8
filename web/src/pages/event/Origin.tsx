import { Link } from "wouter";
import type { AuditRecord } from "../../api/types";
import { policyLink, timelineLink } from "../../records/links";
import { Card } from "../../ui/Card";
import { Field, Fields } from "../../ui/Fields";
import { Text } from "../../ui/Text";

export function Origin({ record }: { record: AuditRecord }) {
  const { agent, client, server, session, method, fromServer, projectRoot, policyFile, actor, via } = record;
  if (!(server || session || policyFile || actor || via)) return null;
  const link = (text: string, href: string) =>
    text && (
      <Link className="link" href={href}>
        <Text>{text}</Text>
      </Link>
    );
  return (
    <Card title="Context">
      <div className="padded">
        <Fields>
          <Field name="Agent">{link(agent, timelineLink({ agent }))}</Field>
          <Field name="Client">{client && `${client} (unverified)`}</Field>
          <Field name="Server">{link(server, timelineLink({ server }))}</Field>
          <Field name="Session">{link(session, timelineLink({ session }))}</Field>
          <Field name="Method">{fromServer ? `${method}, sent by the server` : method}</Field>
          <Field name="Project">{projectRoot}</Field>
          <Field name="Policy">{link(policyFile, policyLink(policyFile))}</Field>
          <Field name="By">{actor}</Field>
          <Field name="Through">{via}</Field>
        </Fields>
      </div>
    </Card>
  );
}
