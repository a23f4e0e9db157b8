import type { AuditRecord } from "../../api/types";
import { RecordLink } from "../../records/RecordLink";
import { Card } from "../../ui/Card";
import { Empty } from "../../ui/Empty";

const shown = 6;

export function HighRisk({ records }: { records: AuditRecord[] }) {
  return (
    <Card title="Recent high-risk events">
      {records.length === 0 && (
        <Empty title="Nothing to worry about">Denied calls and flagged results appear here.</Empty>
      )}
      <div className="rows">
        {records.slice(0, shown).map((record) => (
          <RecordLink key={record.id} record={record} />
        ))}
      </div>
    </Card>
  );
}
