import { Link } from "wouter";
import type { AuditRecord } from "../../api/types";
import { eventLink } from "../../records/links";
import { Badge } from "../../ui/Badge";
import { Card } from "../../ui/Card";
import { Field, Fields } from "../../ui/Fields";
import { Hash } from "../../ui/Text";

export function ChainPlace({ record, sealed }: { record: AuditRecord; sealed: boolean }) {
  return (
    <Card
      title="Place in the chain"
      actions={sealed ? <Badge text="Sealed" tone="good" /> : <Badge text="Not sealed yet" />}
    >
      <div className="padded">
        <Fields>
          <Field name="Position">{String(record.id)}</Field>
          <Field name="Hash">
            <Hash>{record.hash}</Hash>
          </Field>
          <Field name="Follows">
            {record.id > 1n && (
              <Link href={eventLink(record.id - 1n)} className="link">
                <Hash>{record.previousHash}</Hash>
              </Link>
            )}
          </Field>
        </Fields>
      </div>
    </Card>
  );
}
