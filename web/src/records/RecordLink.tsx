import { Link } from "wouter";
import type { AuditRecord } from "../api/types";
import { Badge } from "../ui/Badge";
import { Text } from "../ui/Text";
import { Relative } from "../ui/Time";
import { CallName } from "./CallName";
import { eventLink } from "./links";
import { toRow } from "./row";
import "./RecordLink.css";

/** A record in a short list. */
export function RecordLink({ record }: { record: AuditRecord }) {
  const { id, time, label, server, action, detail, rule } = toRow(record);
  return (
    <Link href={eventLink(id)} className="list-row record-link">
      <span className="record-label">
        <Badge {...label} />
      </span>
      <span className="grow record-summary">
        <span className="truncate">
          <CallName server={server} action={action} />
        </span>
        <Text className="truncate muted small">{detail}</Text>
      </span>
      <Text className="truncate muted small record-rule">{rule}</Text>
      <span className="muted small record-time">
        <Relative time={time} />
      </span>
    </Link>
  );
}
