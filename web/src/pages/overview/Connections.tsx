import { Link } from "wouter";
import type { Connection } from "../../api/types";
import { modeLabel } from "../../records/labels";
import { timelineLink } from "../../records/links";
import { Badge } from "../../ui/Badge";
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
      <div className="rows">
        {connections.map(({ id, server, agent, client, transport, mode, since }) => (
          <Link key={id} className="list-row connection" href={timelineLink({ server })}>
            <Text className="truncate">{server}</Text>
            <Text className="truncate muted">{agent || (client && `${client} (unverified)`)}</Text>
            <span className="muted small wide-only">
              {transport}, <Relative time={since} />
            </span>
            <Badge {...modeLabel(mode)} />
          </Link>
        ))}
      </div>
    </Card>
  );
}
