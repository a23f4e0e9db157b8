import { useQuery } from "@connectrpc/connect-query";
import { ChevronRight } from "lucide-react";
import { Link } from "wouter";
import { rpc } from "../../api/client";
import type { AuditRecord } from "../../api/types";
import { CallName } from "../../records/CallName";
import { Findings } from "../../records/Findings";
import { recordLabel } from "../../records/labels";
import { RecordLink } from "../../records/RecordLink";
import { formatBytes, formatMoment } from "../../text/format";
import { indentJson } from "../../text/json";
import { Badge } from "../../ui/Badge";
import { Card } from "../../ui/Card";
import { CodeBlock } from "../../ui/CodeBlock";
import { Loaded } from "../../ui/Loaded";
import { Page } from "../../ui/Page";
import { Text } from "../../ui/Text";
import { ChainPlace } from "./ChainPlace";
import { CurrentPolicy } from "./CurrentPolicy";
import { MakeRule } from "./MakeRule";
import { Origin } from "./Origin";
import { DecisionTrace } from "./Trace";
import { WhatHappened } from "./WhatHappened";
import "./Event.css";

// A call's outcome, its findings and its seal all come after it.
const refreshMs = 2000;

export function EventPage({ id }: { id: bigint }) {
  const query = useQuery(rpc.getRecord, { id }, { refetchInterval: ({ state }) => (state.data ? refreshMs : false) });
  const record = query.data?.record;
  return (
    <Page
      title={record ? <Title record={record} /> : `Event ${id}`}
      summary={
        <div className="row wrap event-place">
          <Link href="/timeline" className="link">
            Timeline
          </Link>
          <ChevronRight />
          <div>{`Event ${id}${record ? ` · ${formatMoment(record.time)}` : ""}`}</div>
        </div>
      }
      actions={record?.kind === "call" && <MakeRule call={record} />}
    >
      <Loaded query={query}>
        {({ record, related, sealed }) => record && <Details {...{ record, related, sealed }} />}
      </Loaded>
    </Page>
  );
}

function Title({ record }: { record: AuditRecord }) {
  const action = record.tool || record.method;
  return (
    <span className="row wrap event-title">
      <span>
        {action || record.server ? <CallName server={record.server} action={action} /> : `Event ${record.id}`}
      </span>
      <Badge {...recordLabel(record)} />
    </span>
  );
}

function Details({ record, related, sealed }: { record: AuditRecord; related: AuditRecord[]; sealed: boolean }) {
  const findings = [record, ...related].flatMap((each) => each.findings);
  return (
    <div className="columns">
      <div className="stack">
        <WhatHappened record={record} related={related} />
        {findings.length > 0 && (
          <Card title="Findings">
            <div className="padded">
              <Findings findings={findings} />
            </div>
          </Card>
        )}
        {record.arguments && <Arguments record={record} />}
        {record.trace.length > 0 && <DecisionTrace call={record} />}
      </div>
      <div className="stack">
        {record.kind === "call" && <CurrentPolicy call={record} />}
        <Origin record={record} />
        {related.length > 0 && (
          <Card title="Other records of this call">
            <div className="rows">
              {related.map((each) => (
                <RecordLink key={each.id} record={each} />
              ))}
            </div>
          </Card>
        )}
        <ChainPlace record={record} sealed={sealed} />
      </div>
    </div>
  );
}

function Arguments({ record }: { record: AuditRecord }) {
  const redacted = Boolean(record.facts?.secretKinds.length);
  return (
    <Card title="Arguments" actions={redacted && <Badge text="Secrets redacted" tone="flag" />}>
      <div className="padded stack tight">
        <CodeBlock label="Arguments as JSON">{indentJson(record.arguments)}</CodeBlock>
        {record.argumentsCut > 0n && (
          <Text className="muted">{`The last ${formatBytes(record.argumentsCut)} were not recorded.`}</Text>
        )}
      </div>
    </Card>
  );
}
