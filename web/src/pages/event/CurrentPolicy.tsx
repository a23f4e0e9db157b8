import type { AuditRecord } from "../../api/types";
import { wouldLabel } from "../../records/labels";
import { Badge } from "../../ui/Badge";
import { Card } from "../../ui/Card";
import { Loaded } from "../../ui/Loaded";
import { Prose } from "../../ui/Text";
import { isSameVerdict, useExplanation } from "./explanation";
import { Trace } from "./Trace";

export function CurrentPolicy({ call }: { call: AuditRecord }) {
  const query = useExplanation(call);
  const now = query.data?.call;
  return (
    <Card title="What the current policy would do" actions={now && <Badge {...wouldLabel(now.newDecision)} />}>
      <Loaded query={query}>
        {({ call: now }) => {
          if (!now) return null;
          if (isSameVerdict(now)) {
            return <p className="padded muted">The same as then, by the same rule.</p>;
          }
          return (
            <div className="rows">
              <p className="padded">
                <Prose>{now.reason}</Prose>
              </p>
              {now.trace.length > 0 && <Trace steps={now.trace.filter(({ matched }) => matched)} />}
            </div>
          );
        }}
      </Loaded>
    </Card>
  );
}
