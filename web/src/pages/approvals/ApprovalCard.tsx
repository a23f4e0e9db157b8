import { Timer } from "lucide-react";
import { Link } from "wouter";
import type { Approval } from "../../api/types";
import { useNow } from "../../hooks/useNow";
import { CallFacts } from "../../records/CallFacts";
import { CallName } from "../../records/CallName";
import { eventLink } from "../../records/links";
import { Story } from "../../records/Story";
import { formatCountdown } from "../../text/format";
import { visible } from "../../text/visible";
import { Part } from "../../ui/Card";
import { CodeBlock } from "../../ui/CodeBlock";
import { Diff } from "../../ui/Diff";
import { Field, Fields } from "../../ui/Fields";
import { Text } from "../../ui/Text";
import { AnswerForm } from "./AnswerForm";

const urgentMs = 30_000;

interface Props {
  approval: Approval;
  gone: boolean;
  /** Changes whenever the cards have moved. */
  layout: number;
}

export function ApprovalCard({ approval, gone, layout }: Props) {
  const action = approval.tool || approval.method;
  return (
    <article className="card approval" data-gone={gone} aria-label={visible(`${approval.server} ${action}`)}>
      <header className="card-header">
        <h2 className="grow">
          <CallName server={approval.server} action={action} />
        </h2>
        <Countdown approval={approval} gone={gone} />
      </header>
      <div className="stack padded">
        <Fields>
          <Field name="Why">{approval.reason}</Field>
          <Field name="Rule">
            <Link className="link" href={eventLink(approval.eventId)}>
              <Text mono>{approval.rule || `Event ${approval.eventId}`}</Text>
            </Link>
          </Field>
          <Field name="Agent">{approval.agent || (approval.client && `${approval.client} (unverified)`)}</Field>
          <Field name="URI" mono>
            {approval.uri}
          </Field>
          <CallFacts facts={approval.facts} />
          <Field name="Session">{approval.story.length > 0 && <Story labels={approval.story} />}</Field>
        </Fields>
        {approval.toolDiff && (
          <Part title="The server’s tools have changed. Approving trusts these definitions.">
            <Diff label="Changed tool definitions" diff={approval.toolDiff} />
          </Part>
        )}
        {approval.diff && <Diff label="Change to the file" diff={approval.diff} />}
        {approval.arguments && (
          <details open={!approval.diff}>
            <summary className="part-title">Arguments</summary>
            <CodeBlock label="Arguments">{approval.arguments}</CodeBlock>
          </details>
        )}
      </div>
      <AnswerForm approval={approval} gone={gone} layout={layout} />
    </article>
  );
}

function Countdown({ approval, gone }: { approval: Approval; gone: boolean }) {
  const left = Date.parse(approval.expires) - useNow();
  return (
    <div className="countdown row muted">
      {!gone && (
        <>
          <span className="wide-only">{approval.waiting ? "The agent is waiting" : "The agent must retry"}</span>
          <span className="row toned" role="timer" aria-label="Time left" data-tone={left < urgentMs ? "bad" : "warn"}>
            <Timer />
            <time>{formatCountdown(left)}</time>
          </span>
        </>
      )}
    </div>
  );
}
