import { useQuery } from "@connectrpc/connect-query";
import { Inbox } from "lucide-react";
import { useEffect, useState } from "react";
import { Link } from "wouter";
import { rpc } from "../../api/client";
import type { Approval } from "../../api/types";
import { timelineLink } from "../../records/links";
import { Button } from "../../ui/Button";
import { Empty } from "../../ui/Empty";
import { Loaded } from "../../ui/Loaded";
import { Page } from "../../ui/Page";
import { ApprovalCard } from "./ApprovalCard";
import { reconcile, type Slot } from "./slots";
import "./Approvals.css";

const lingerMs = 2500;

export function ApprovalsPage() {
  // With no cache, a later visit does not start with cards that have long gone.
  const query = useQuery(rpc.listApprovals, {}, { gcTime: 0 });
  return <Loaded query={query}>{({ approvals }) => <Queue pending={approvals} />}</Loaded>;
}

function Queue({ pending }: { pending: Approval[] }) {
  const [queue, setQueue] = useState(() => ({ pending, slots: reconcile([], pending), sweeps: 0 }));
  if (queue.pending !== pending) setQueue({ ...queue, pending, slots: reconcile(queue.slots, pending) });
  const anyGone = queue.slots.some(({ gone }) => gone);

  // Cards that have gone keep their room until no pointer can be aiming at another.
  const [mouseAway, setMouseAway] = useState(false);
  const safeToSweep = anyGone && (mouseAway || pending.length === 0);
  useEffect(() => {
    if (!safeToSweep) return;
    const timer = setTimeout(() => setQueue(swept), lingerMs);
    return () => clearTimeout(timer);
  }, [safeToSweep]);

  return (
    <Page
      title="Approvals"
      actions={
        <>
          <Link className="button" href={timelineLink({ kind: "approval" })}>
            Past answers
          </Link>
          <Button disabled={!anyGone} onClick={() => setQueue(swept)}>
            Clear finished
          </Button>
        </>
      }
    >
      <div
        className="stack"
        onPointerEnter={() => setMouseAway(false)}
        onPointerLeave={({ pointerType }) => setMouseAway(pointerType === "mouse")}
      >
        {queue.slots.map(({ approval, gone }) => (
          <ApprovalCard key={approval.id} approval={approval} gone={gone} layout={queue.sweeps} />
        ))}
        {queue.slots.length === 0 && (
          <div className="card">
            <Empty icon={Inbox} title="Nothing is waiting for you">
              When your policy holds a call, it appears here, and the tab’s title shows the count.
            </Empty>
          </div>
        )}
      </div>
    </Page>
  );
}

function swept<Queue extends { slots: Slot[]; sweeps: number }>(queue: Queue): Queue {
  return { ...queue, slots: queue.slots.filter(({ gone }) => !gone), sweeps: queue.sweeps + 1 };
}
