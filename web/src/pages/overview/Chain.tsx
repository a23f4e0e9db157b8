import { useMutation as useRpc } from "@connectrpc/connect-query";
import { useMutation } from "@tanstack/react-query";
import { useState } from "react";
import { client, rpc, streaming } from "../../api/client";
import type { LogState } from "../../api/types";
import { formatBytes, formatCount, plural } from "../../text/format";
import { Button } from "../../ui/Button";
import { Card } from "../../ui/Card";
import { Field, Fields } from "../../ui/Fields";
import { Notice } from "../../ui/Notice";
import { Hash, Prose } from "../../ui/Text";

export function Chain({ log }: { log: LogState }) {
  const [percent, setPercent] = useState(0n);
  const acknowledge = useRpc(rpc.acknowledgeDamage);
  const verify = useMutation({
    async mutationFn() {
      setPercent(0n);
      for await (const progress of client.verifyLog({}, streaming())) {
        if (progress.done) return progress;
        setPercent((100n * progress.checked) / (progress.total || 1n));
      }
      throw new Error("the check ended early");
    },
  });
  return (
    <Card
      title="Audit chain"
      actions={
        <Button disabled={verify.isPending} onClick={() => verify.mutate()}>
          {verify.isPending ? `Verifying ${percent}%` : "Verify"}
        </Button>
      }
    >
      <div className="padded stack">
        {log.damage && (
          <Notice tone="bad" actions={<Button onClick={() => acknowledge.mutate({})}>Acknowledge</Button>}>
            <Prose>{log.damage}</Prose>
          </Notice>
        )}
        {verify.data && (
          <Notice tone={verify.data.problem ? "bad" : "good"}>
            <Prose>{verify.data.problem || `Intact: ${plural(verify.data.checked, "record")} checked.`}</Prose>
          </Notice>
        )}
        <Fields>
          <Field name="Records">{`${formatCount(log.records - log.pruned)}, in ${formatBytes(log.bytes)}`}</Field>
          <Field name="Sealed">{log.sealed ? `Up to event ${log.sealed}` : "Nothing yet"}</Field>
          <Field name="Head">{log.head && <Hash>{log.head}</Hash>}</Field>
        </Fields>
      </div>
    </Card>
  );
}
