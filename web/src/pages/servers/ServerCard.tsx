import { ChevronRight } from "lucide-react";
import { Link } from "wouter";
import type { Connection, PinnedTool } from "../../api/types";
import { callerName, modeLabel } from "../../records/labels";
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
          <span className="muted server-count">{plural(tools.length, "tool")}</span>
        </span>
      }
      actions={
        <>
          <Link className="button" href={timelineLink({ server: name })}>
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
            <summary className="list-row muted">
              <ChevronRight className="disclosure" />
              {plural(reviewed.length, unreviewed.length > 0 ? "other tool" : "tool")}
            </summary>
            {rows(reviewed)}
          </details>
        )}
      </div>
    </Card>
  );
}

/** Connections that would read the same share a line. */
function InUse({ connections }: { connections: Connection[] }) {
  const alike = Map.groupBy(connections, (each) =>
    JSON.stringify([callerName(each), each.transport, each.mode, each.containment?.layers, each.containment?.missing]),
  );
  return (
    <ul className="stack tight">
      {Array.from(
        alike,
        ([key, [first, ...others]]) =>
          first && (
            <li key={key} className="row wrap">
              <Text>{`${callerName(first)}, over ${first.transport}`}</Text>
              {others.length > 0 && <span className="muted">×{others.length + 1}</span>}
              <Badge {...modeLabel(first.mode)} />
              <Sandbox containment={first.containment} />
            </li>
          ),
      )}
    </ul>
  );
}
