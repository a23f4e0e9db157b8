import { useMutation } from "@connectrpc/connect-query";
import { ArrowRight } from "lucide-react";
import { useState } from "react";
import { Link } from "wouter";
import { rpc } from "../../api/client";
import type { Rejudged } from "../../api/types";
import { CallName } from "../../records/CallName";
import { decisionLabel } from "../../records/labels";
import { eventLink } from "../../records/links";
import { formatCount, plural } from "../../text/format";
import { Badge } from "../../ui/Badge";
import { Button } from "../../ui/Button";
import { Empty } from "../../ui/Empty";
import { ErrorNotice } from "../../ui/Notice";
import { Select } from "../../ui/Select";
import { Text } from "../../ui/Text";
import { Relative } from "../../ui/Time";

const limits = [1000, 10_000, 100_000].map((limit) => ({
  value: String(limit),
  label: `Last ${plural(limit, "call")}`,
}));

export function Replay({ path, source }: { path: string; source: string }) {
  const [limit, setLimit] = useState("1000");
  const replay = useMutation(rpc.replayRecords, { meta: { showsOwnError: true } });
  const result = replay.data;
  return (
    <div className="rows">
      <div className="padded stack tight">
        <div className="row">
          <Select label="How many calls" options={limits} value={limit} onChange={setLimit} />
          <Button disabled={replay.isPending} onClick={() => replay.mutate({ path, source, limit: Number(limit) })}>
            {replay.isPending ? "Replaying…" : "Run replay"}
          </Button>
        </div>
        <ErrorNotice error={replay.error} />
        {result && (
          <p role="status">
            <strong>{`${formatCount(result.changed)} of ${plural(result.replayed, "call")} would change.`}</strong>
            {result.unknown > 0n &&
              ` ${formatCount(result.unknown)} cannot be judged, as text that a rule needs was not recorded.`}
            {replay.variables.source !== source && (
              <span className="muted"> The draft has changed since this run.</span>
            )}
          </p>
        )}
      </div>
      {replay.isIdle && (
        <Empty title="Try the draft on real calls">
          Recorded calls are judged again by the text in the editor. Nothing is run, and nothing is saved.
        </Empty>
      )}
      {result?.calls.map((call) => (
        <Change key={call.id} call={call} />
      ))}
    </div>
  );
}

function Change({ call }: { call: Rejudged }) {
  return (
    <Link href={eventLink(call.id)} className="list-row">
      <span className="grow record-summary">
        <span className="truncate">
          <CallName server={call.server} action={call.tool} />
        </span>
        <span className="truncate muted small">
          <Relative time={call.time} />
          {call.target && <Text>{` · ${call.target}`}</Text>}
        </span>
      </span>
      <span className="replay-change">
        <span className="row">
          <Badge {...decisionLabel(call.oldDecision)} />
          <ArrowRight className="muted" role="img" aria-label="becomes" />
          <Badge {...decisionLabel(call.newDecision)} />
        </span>
        <Text className="truncate muted small">{call.newRule}</Text>
      </span>
    </Link>
  );
}
