import { Link } from "wouter";
import type { Connection } from "../../api/types";
import { callerName, modeLabel } from "../../records/labels";
import { timelineLink } from "../../records/links";
import { Dot } from "../../ui/Badge";
import { Card } from "../../ui/Card";
import { Empty } from "../../ui/Empty";
import { Text } from "../../ui/Text";
import { Relative } from "../../ui/Time";

export function Connections({ connections }: { connections: Connection[] }) {
  return (
    <Card title="Connected clients and servers">
      {connections.length === 0 && (
        <Empty title="Nothing is connected">
          Run <code>agentctl install</code>, then restart your MCP client.
        </Empty>
      )}
      <ul className="rows">
        {Array.from(
          Map.groupBy(connections, ({ session }) => session),
          ([session, group]) => (
            <Client key={session} connections={group} />
          ),
        )}
      </ul>
    </Card>
  );
}

/** One running client, with its servers. */
function Client({ connections }: { connections: Connection[] }) {
  const [first] = connections;
  if (!first) return null;
  return (
    <li className="list-row client">
      <Link className="record-summary" href={timelineLink({ session: first.session })}>
        <Text className="truncate">{callerName(first)}</Text>
        <span className="muted small">
          Connected <Relative time={first.since} />
        </span>
      </Link>
      <span className="row wrap grow">
        {connections
          .toSorted((a, b) => a.server.localeCompare(b.server))
          .map(({ id, server, transport, mode }) => {
            const { text, tone } = modeLabel(mode);
            return (
              <Link key={id} className="chip" href={timelineLink({ server })} title={`${text}, over ${transport}`}>
                <Dot tone={tone} />
                <Text className="truncate">{server}</Text>
                {mode !== "enforce" && <span className="muted small">{text}</span>}
              </Link>
            );
          })}
      </span>
    </li>
  );
}
