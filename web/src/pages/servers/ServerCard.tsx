import { Link } from "wouter";
import type { Connection, PinnedTool } from "../../api/types";
import { modeLabel } from "../../records/labels";
import { timelineLink } from "../../records/links";
import { Sandbox } from "../../records/Sandbox";
import { plural } from "../../text/format";
import { Badge, Dot } from "../../ui/Badge";
import { Card } from "../../ui/Card";
import { Field, Fields } from "../../ui/Fields";
import { Text } from "../../ui/Text";
import { needsReview } from "./pins";
import { ReviewButtons } from "./ReviewButtons";
import { ToolRow } from "./ToolRow";

// More trusted tools than this are folded away.
const toolsInView = 8;

interface Props {
  id: string;
  name: string;
  identity: string;
  tools: PinnedTool[];
  connections: Connection[];
}

export function ServerCard({ id, name, identity, tools, connections }: Props) {
  const unreviewed = tools.filter(needsReview);
  const reviewed = tools.filter((tool) => !needsReview(tool));
  const rows = (some: PinnedTool[]) => some.map((tool) => <ToolRow key={tool.name} serverId={id} tool={tool} />);
  return (
    <Card
      title={
        <span className="row server-name">
          <Dot tone={connections.length > 0 ? "good" : "neutral"} />
          <Text>{name}</Text>
        </span>
      }
      actions={
        <>
          <Link className="link" href={timelineLink({ server: name })}>
            Activity
          </Link>
          {unreviewed.length > 1 && <ReviewButtons serverId={id} tools={unreviewed} />}
        </>
      }
    >
      <div className="rows">
        <div className="padded">
          <Fields>
            <Field name="Identity" mono>
              {identity}
            </Field>
            <Field name="Connected">{connections.length > 0 ? <InUse connections={connections} /> : "Not now"}</Field>
          </Fields>
        </div>
        {rows(unreviewed)}
        {reviewed.length <= toolsInView ? (
          rows(reviewed)
        ) : (
          <details className="rows">
            <summary className="server-fold muted">{plural(reviewed.length, "reviewed tool")}</summary>
            {rows(reviewed)}
          </details>
        )}
      </div>
    </Card>
  );
}

function InUse({ connections }: { connections: Connection[] }) {
  return (
    <ul className="stack tight">
      {connections.map(({ id, agent, client, transport, mode, containment }) => (
        <li key={id} className="row wrap">
          <Text>{`${agent || (client ? `${client} (unverified)` : "A client")}, over ${transport}`}</Text>
          <Badge {...modeLabel(mode)} />
          <Sandbox containment={containment} />
        </li>
      ))}
    </ul>
  );
}
