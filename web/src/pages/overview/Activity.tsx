import { Link } from "wouter";
import type { Summary } from "../../api/types";
import { timelineLink } from "../../records/links";
import { formatCount } from "../../text/format";
import { Dot, type Tone } from "../../ui/Badge";
import { Empty } from "../../ui/Empty";
import { ActivityChart } from "./ActivityChart";
import { series } from "./series";

export function Activity({ summary, pending, period }: { summary: Summary; pending: number; period: string }) {
  const { allowed = 0n, denied = 0n, held = 0n, flagged = 0n } = summary.total ?? {};
  const link = (filter: Record<string, string>) => timelineLink(period ? { ...filter, period } : filter);
  return (
    <section className="card" aria-label="Activity">
      <div className="stats">
        <Stat name="Allowed" tone="calm" count={allowed} href={link({ kind: "call", decision: "allow" })} />
        <Stat name="Denied" tone="bad" count={denied} href={link({ kind: "call", decision: "deny" })} />
        <Stat
          name="Pending"
          tone="warn"
          count={pending}
          href="/approvals"
          note={held ? `of ${formatCount(held)} held` : ""}
        />
        <Stat name="Flagged" tone="flag" count={flagged} href={link({ kind: "finding" })} />
      </div>
      {series.some(({ key }) => summary.total?.[key]) ? (
        <ActivityChart activity={summary.activity} />
      ) : (
        <Empty title="No calls in this period">
          <code>agentctl install</code> puts AgentGate in front of your MCP servers. Each call to them is then counted
          here.
        </Empty>
      )}
    </section>
  );
}

function Stat({
  name,
  tone,
  count,
  href,
  note,
}: {
  name: string;
  tone: Tone;
  count: bigint | number;
  href: string;
  note?: string;
}) {
  return (
    <Link href={href} className="stat">
      <span className="row muted">
        <Dot tone={tone} />
        {name}
      </span>
      <strong>{formatCount(count)}</strong> <span className="muted small">{note}</span>
    </Link>
  );
}
