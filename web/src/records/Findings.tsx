import type { Finding } from "../api/types";
import { plural } from "../text/format";
import { Badge } from "../ui/Badge";
import { CodeBlock } from "../ui/CodeBlock";
import { Text } from "../ui/Text";
import { describeFinding, findingLabel } from "./labels";

export function Findings({ findings }: { findings: Finding[] }) {
  return (
    <ul className="stack">
      {findings.map((finding, index) => (
        <li key={index} className="stack tight">
          <div className="row wrap">
            <Badge {...findingLabel(finding.kind)} />
            <Text>{describeFinding(finding)}</Text>
            {finding.count > 1 && <span className="muted">{plural(finding.count, "value")}</span>}
            {finding.location && <Text mono className="muted">{`in ${finding.location}`}</Text>}
          </div>
          {finding.excerpt && <CodeBlock label="Excerpt">{finding.excerpt}</CodeBlock>}
          {finding.flags.length > 0 && <Text className="muted small">{`Signals: ${finding.flags.join(", ")}`}</Text>}
          {finding.classifier && (
            <Text className="muted small">{`${finding.classifier} scored it ${finding.classifierScore.toFixed(2)}`}</Text>
          )}
        </li>
      ))}
    </ul>
  );
}
