import { ChevronRight } from "lucide-react";
import type { PinnedTool } from "../../api/types";
import { Risks } from "../../records/CallFacts";
import { Findings } from "../../records/Findings";
import { pinLabel } from "../../records/labels";
import { visible } from "../../text/visible";
import { State } from "../../ui/Badge";
import { Diff } from "../../ui/Diff";
import { Text } from "../../ui/Text";
import { needsReview } from "./pins";
import { ReviewButtons } from "./ReviewButtons";

const previewLength = 200;

export function ToolRow({ serverId, tool }: { serverId: string; tool: PinnedTool }) {
  return (
    <details className="tool" open={needsReview(tool)} aria-label={visible(tool.name)}>
      <summary className="list-row">
        <ChevronRight className="muted disclosure" />
        <Text mono className="tool-name">
          {tool.name}
        </Text>
        <Text className="grow truncate muted wide-only">
          {tool.description.slice(0, previewLength).replace(/\n.*/s, "")}
        </Text>
        <Risks risk={tool.risk} />
        <span className="tool-state">
          <State {...pinLabel(tool.state)} />
        </span>
      </summary>
      <div className="stack tight tool-body">
        {tool.diff ? <Diff label="Change to the definition" diff={tool.diff} /> : <Text block>{tool.description}</Text>}
        {tool.findings.length > 0 && <Findings findings={tool.findings} />}
        <div className="row wrap">
          <ReviewButtons serverId={serverId} tools={[tool]} />
          <code className="muted" title="The definition’s digest">
            {tool.digest.slice(0, 12)}
          </code>
        </div>
      </div>
    </details>
  );
}
