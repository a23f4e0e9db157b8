import type { Session, Status, Summary } from "../../api/types";
import { plural } from "../../text/format";

/** How far back calls count towards the risk. */
export const riskPeriodSeconds = 15 * 60;

export type RiskLevel = "low" | "elevated" | "high";

export interface Risk {
  level: RiskLevel;
  /** The gravest first. */
  reasons: string[];
}

/** `recent` is the summary of the last riskPeriodSeconds. */
export function assessRisk(status: Status, recent: Summary, sessions: Session[]): Risk {
  const suspected = sessions.filter(({ labels }) => labels.some(({ label }) => label === "injection_suspected")).length;
  const leaks = recent.highRisk.filter(
    ({ decision, facts }) => decision === "deny" && facts?.secretKinds.length,
  ).length;
  const { denied = 0n, flagged = 0n } = recent.total ?? {};
  const high = present(
    status.log?.failure && "The audit log cannot be written",
    status.log?.damage && "The audit log was found damaged",
    suspected && `Injection suspected in ${plural(suspected, "session")}`,
    leaks && "An agent tried to send a secret",
  );
  const elevated = present(
    status.mode === "observe" && "Protection is disabled",
    denied && `${plural(denied, "denial")} in 15 minutes`,
    flagged && `${plural(flagged, "finding")} in 15 minutes`,
    status.alerts.length && plural(status.alerts.length, "alert"),
  );
  const level = high.length > 0 ? "high" : elevated.length > 0 ? "elevated" : "low";
  return { level, reasons: [...high, ...elevated] };
}

function present(...reasons: (string | false | 0 | 0n | undefined)[]): string[] {
  return reasons.filter((reason): reason is string => Boolean(reason));
}
