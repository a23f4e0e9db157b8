import { useMutation } from "@connectrpc/connect-query";
import { useState } from "react";
import { Link } from "wouter";
import { rpc } from "../../api/client";
import type { Grant, Session } from "../../api/types";
import { timelineLink } from "../../records/links";
import { Story } from "../../records/Story";
import { Button } from "../../ui/Button";
import { Card } from "../../ui/Card";
import { Dialog } from "../../ui/Dialog";
import { Field, Fields } from "../../ui/Fields";
import { Prose, Text } from "../../ui/Text";
import { Relative } from "../../ui/Time";

const none = <span className="muted">None</span>;

export function SessionCard({ session }: { session: Session }) {
  const { id, agent, program, pid, servers, labels, grants } = session;
  const [resetting, setResetting] = useState(false);
  return (
    <Card
      title={<Text>{agent || program || id}</Text>}
      actions={
        <>
          <Link className="button" href={timelineLink({ session: id })}>
            Activity
          </Link>
          <Button disabled={labels.length + grants.length === 0} onClick={() => setResetting(true)}>
            Reset
          </Button>
        </>
      }
    >
      <div className="padded">
        <Fields>
          <Field name="Program">{pid > 0 && `${program}, process ${pid}`}</Field>
          <Field name="Servers">{servers.join(", ")}</Field>
          <Field name="Labels">{labels.length > 0 ? <Story labels={labels} /> : none}</Field>
          <Field name="Grants">{grants.length > 0 ? <Grants grants={grants} /> : none}</Field>
        </Fields>
      </div>
      {resetting && <ResetDialog id={id} onClose={() => setResetting(false)} />}
    </Card>
  );
}

function Grants({ grants }: { grants: Grant[] }) {
  const revoke = useMutation(rpc.revokeGrant);
  return (
    <ul className="stack tight">
      {grants.map(({ id, description, created }) => (
        <li key={id} className="row">
          <span className="grow">
            <Prose>{description}</Prose>
          </span>
          <span className="muted small wide-only">
            <Relative time={created} />
          </span>
          <Button onClick={() => revoke.mutate({ id })}>Revoke</Button>
        </li>
      ))}
    </ul>
  );
}

function ResetDialog({ id, onClose }: { id: string; onClose(): void }) {
  const reset = useMutation(rpc.resetSession, { onSettled: onClose });
  return (
    <Dialog
      title="Reset this session"
      onClose={onClose}
      actions={
        <>
          <Button onClick={onClose}>Cancel</Button>
          <Button variant="primary" onClick={() => reset.mutate({ id })}>
            Reset
          </Button>
        </>
      }
    >
      <p>
        Its labels and grants are cleared, and the guards that rest on those labels stop asking. The agent still
        remembers what it has read, so do this after starting a new conversation.
      </p>
    </Dialog>
  );
}
