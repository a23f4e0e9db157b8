import { useMutation } from "@connectrpc/connect-query";
import { useState } from "react";
import { rpc } from "../../api/client";
import type { Approval } from "../../api/types";
import { useArmed } from "../../hooks/useArmed";
import { Badge, type Label } from "../../ui/Badge";
import { Button } from "../../ui/Button";
import { Part } from "../../ui/Card";
import { CodeBlock } from "../../ui/CodeBlock";
import { Segmented } from "../../ui/Segmented";
import { Prose, Text } from "../../ui/Text";

export function AnswerForm({ approval, gone, layout }: { approval: Approval; gone: boolean; layout: number }) {
  const [scope, setScope] = useState("once");
  const [reason, setReason] = useState("");
  const [falseAlarm, setFalseAlarm] = useState(false);
  const answer = useMutation(rpc.answerApproval);
  const armed = useArmed(`${layout} ${approval.toolDiff}`);
  const { id } = approval;
  const ending = answer.isSuccess ? answered(answer.variables.approve) : gone && departed(approval);
  const scopes = [
    { value: "once", label: "Once" },
    { value: "session", label: "This session", disabled: !approval.sessionScope },
    { value: "always", label: "Always", disabled: !approval.alwaysRule },
  ];
  return (
    <form
      className="answer"
      onSubmit={(event) => {
        event.preventDefault();
        answer.mutate({ id, approve: false, reason });
      }}
    >
      {/* Hidden, not removed, at the end: the card keeps its height. */}
      <fieldset className="stack tight" disabled={answer.isPending} data-ended={Boolean(ending)}>
        <div className="answer-controls">
          <div className="row answer-deny">
            <Button type="submit" variant="primary">
              Deny
            </Button>
            <input
              className="grow"
              aria-label="Reason for denying"
              placeholder="Tell the agent why (optional)"
              value={reason}
              onChange={(event) => setReason(event.target.value)}
            />
          </div>
          <div className="row answer-approve">
            <Segmented label="Scope" options={scopes} value={scope} onChange={setScope} />
            <Button disabled={!armed} onClick={() => answer.mutate({ id, approve: true, scope, falseAlarm })}>
              Approve
            </Button>
          </div>
        </div>
        {approval.offersFalseAlarm && (
          <label className="row answer-option">
            <input type="checkbox" checked={falseAlarm} onChange={(event) => setFalseAlarm(event.target.checked)} />
            The suspected injection was a false alarm
          </label>
        )}
        {scope === "session" && (
          <Part title="Approving also allows">
            <Prose>{approval.sessionScope}</Prose>
          </Part>
        )}
        {scope === "always" && (
          <Part title={<Text>{`Approving adds this rule to ${approval.policyFile}`}</Text>}>
            <CodeBlock label="The new rule">{approval.alwaysRule}</CodeBlock>
          </Part>
        )}
      </fieldset>
      <div className="answer-ending" role="status">
        {ending && <Badge {...ending} />}
      </div>
    </form>
  );
}

function answered(approved: boolean | undefined): Label {
  return approved ? { text: "You approved this call", tone: "good" } : { text: "You denied this call", tone: "bad" };
}

function departed({ expires }: Approval): Label {
  return { text: Date.parse(expires) <= Date.now() ? "Expired" : "No longer waiting", tone: "neutral" };
}
