import { useQuery } from "@connectrpc/connect-query";
import { Plus } from "lucide-react";
import { useState } from "react";
import { Link, useLocation } from "wouter";
import { rpc } from "../../api/client";
import type { AuditRecord } from "../../api/types";
import { useStore } from "../../hooks/store";
import { policyLink } from "../../records/links";
import { Button } from "../../ui/Button";
import { CodeBlock } from "../../ui/CodeBlock";
import { Dialog } from "../../ui/Dialog";
import { Loaded } from "../../ui/Loaded";
import { Notice } from "../../ui/Notice";
import { Segmented } from "../../ui/Segmented";
import { drafts, setDraft } from "../policy/drafts";
import { useExplanation } from "./explanation";

const decisions = [
  { value: "allow", label: "Allow" },
  { value: "deny", label: "Deny" },
];

export function MakeRule({ call }: { call: AuditRecord }) {
  const [open, setOpen] = useState(false);
  const now = useExplanation(call).data?.call;
  // A drafted rule never overrides a denial, so the way forward is the rule that denies.
  if (now?.newDecision === "deny" && now.newRule !== "defaults") {
    return (
      <Link className="button" href={policyLink(call.policyFile, now.newRule)}>
        Edit the policy
      </Link>
    );
  }
  return (
    <>
      <Button icon={Plus} onClick={() => setOpen(true)}>
        Make a rule from this
      </Button>
      {open && <RuleDialog call={call} onClose={() => setOpen(false)} />}
    </>
  );
}

function RuleDialog({ call, onClose }: { call: AuditRecord; onClose(): void }) {
  const [, navigate] = useLocation();
  const [decision, setDecision] = useState(call.decision.startsWith("allow") ? "deny" : "allow");
  const query = useQuery(rpc.draftRule, { recordId: call.id, decision }, { gcTime: 0 });
  const drafted = query.data;
  const replacesEdits = useStore(drafts).has(drafted?.path ?? "");
  const openInEditor = () => {
    if (!drafted) return;
    setDraft(drafted.path, { source: drafted.source, baseDigest: drafted.baseDigest });
    navigate(policyLink(drafted.path));
  };
  return (
    <Dialog
      wide
      title="Make a rule from this call"
      onClose={onClose}
      actions={
        <>
          <Button onClick={onClose}>Cancel</Button>
          <Button variant="primary" disabled={!drafted} onClick={openInEditor}>
            Add to a draft
          </Button>
        </>
      }
    >
      <div className="row wrap">
        <Segmented label="Decision" options={decisions} value={decision} onChange={setDecision} />
        <span className="muted">calls like this one. Nothing changes until you save the draft.</span>
      </div>
      <Loaded query={query}>{({ rule }) => <CodeBlock label="The new rule">{rule}</CodeBlock>}</Loaded>
      {replacesEdits && <Notice tone="warn">This replaces your unsaved edits to the policy.</Notice>}
    </Dialog>
  );
}
