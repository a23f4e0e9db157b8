import { memo } from "react";
import { Link } from "wouter";
import { CallName } from "../../records/CallName";
import { eventLink } from "../../records/links";
import type { Row } from "../../records/row";
import { formatRecent } from "../../text/format";
import { State } from "../../ui/Badge";
import { Text } from "../../ui/Text";

export const TimelineRow = memo(function TimelineRow({ row }: { row: Row }) {
  return (
    <Link href={eventLink(row.id)} className="timeline-row">
      <time className="muted small" dateTime={row.time} data-column="Time">
        {formatRecent(row.time)}
      </time>
      <span data-column="Result">
        <State {...row.label} />
      </span>
      <span className="truncate" data-column="Call">
        <CallName server={row.server} action={row.action} />
      </span>
      <span className={row.detailIsTarget ? "truncate" : "truncate muted"} data-column="Target">
        <Text mono={row.detailIsTarget}>{row.detail}</Text>
      </span>
      <span className="truncate muted" data-column="Rule">
        <Text>{row.rule}</Text>
      </span>
      <span className="truncate muted" data-column="Agent">
        <Text>{row.agent}</Text>
      </span>
    </Link>
  );
});
