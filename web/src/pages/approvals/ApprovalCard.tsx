import { ChevronRight, Timer } from "lucide-react";
import { Link } from "wouter";
import type { Approval } from "../../api/types";
import { useNow } from "../../hooks/useNow";
import { Risks, Targets, targetsByKind } from "../../records/CallFacts";
import { CallName } from "../../records/CallName";
import { callerName, withoutRule } from "../../records/labels";
import { eventLink, policyLink } from "../../records/links";
import { Story } from "../../records/Story";
import { formatCountdown } from "../../text/format";
import { visible } from "../../text/visible";
import { Part } from "../../ui/Card";
import { CodeBlock } from "../../ui/CodeBlock";
import { Diff } from "../../ui/Diff";
import { Field, Fields } from "../../ui/Fields";
import { Prose, Text } from "../../ui/Text";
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
        <div className="row wrap grow">
          <h2>
            <CallName server={approval.server} action={action} />
          </h2>
          <Risks risk={approval.facts?.risk ?? []} />
        </div>
        <Countdown approval={approval} gone={gone} />
      </header>
      <div className="approval-body">
        <Request approval={approval} />
        <Grounds approval={approval} />
      </div>
      <AnswerForm approval={approval} gone={gone} layout={layout} />
    </article>
  );
}

/** What the call would do. */
function Request({ approval }: { approval: Approval }) {
  return (
    <div className="stack padded">
      {targetsByKind(approval.facts).map(([name, targets]) => (
        <Part key={name} title={name}>
          <Targets targets={targets} />
        </Part>
      ))}
      {approval.uri && (
        <Part title="URI">
          <Text mono>{approval.uri}</Text>
        </Part>
      )}
      {approval.toolDiff && (
        <Part title="The server’s tools have changed. Approving trusts these definitions.">
          <Diff label="Changed tool definitions" diff={approval.toolDiff} />
        </Part>
      )}
      {approval.diff && <Diff label="Change to the file" diff={approval.diff} />}
      {approval.arguments && (
        <details open={!approval.diff}>
          <summary className="part-title row">
            Arguments <ChevronRight className="disclosure" />
          </summary>
          <CodeBlock label="Arguments">{approval.arguments}</CodeBlock>
        </details>
      )}
    </div>
  );
}

/** Why it was held, and what led up to it. */
function Grounds({ approval }: { approval: Approval }) {
  const secrets = approval.facts?.secretKinds.join(", ");
  return (
    <div className="stack padded approval-grounds">
      <Part title="Why it was held">
        <Prose>{withoutRule(approval.reason)}</Prose>
        <Fields>
          <Field name="Rule">
            <Link className="link" href={policyLink(approval.policyFile, approval.rule)}>
              <Text>{approval.rule}</Text>
            </Link>
            {" · "}
            <Link className="link" href={eventLink(approval.eventId)}>
              Trace
            </Link>
          </Field>
          <Field name="Agent">{callerName(approval)}</Field>
          <Field name="Secrets">{secrets}</Field>
        </Fields>
      </Part>
      {approval.story.length > 0 && (
        <Part title="Earlier in this session">
          <Story labels={approval.story} />
        </Part>
      )}
    </div>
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
