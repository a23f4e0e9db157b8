import { useQuery } from "@connectrpc/connect-query";
import { ShieldAlert, ShieldCheck } from "lucide-react";
import { rpc } from "../../api/client";
import type { Status } from "../../api/types";
import { assessRisk, riskPeriodSeconds } from "./risk";
import { useSummary } from "./useSummary";

const looks = {
  low: { text: "Low risk", tone: "good", Icon: ShieldCheck },
  elevated: { text: "Elevated risk", tone: "warn", Icon: ShieldAlert },
  high: { text: "High risk", tone: "bad", Icon: ShieldAlert },
};

export function RiskIndicator({ status }: { status: Status }) {
  const recent = useSummary(riskPeriodSeconds).data;
  const sessions = useQuery(rpc.listSessions, {}).data?.sessions;
  if (!recent || !sessions) return <div className="risk" />;
  const { level, reasons } = assessRisk(status, recent, sessions);
  const { text, tone, Icon } = looks[level];
  return (
    <div className="risk" data-tone={tone}>
      <Icon />
      <div className="grow">
        <h2 aria-live="polite">{text}</h2>
        <p className="muted">{reasons.slice(0, 3).join(" · ") || "Nothing denied or flagged in the last 15 minutes"}</p>
      </div>
    </div>
  );
}
