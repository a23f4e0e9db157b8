import { useStatus } from "../../api/queries";
import { useParam } from "../../hooks/useParam";
import { Loaded } from "../../ui/Loaded";
import { Page } from "../../ui/Page";
import { Segmented } from "../../ui/Segmented";
import { Activity } from "./Activity";
import { Alerts } from "./Alerts";
import { Chain } from "./Chain";
import { Connections } from "./Connections";
import { HighRisk } from "./HighRisk";
import { ModeSwitch } from "./ModeSwitch";
import { MostBlocked } from "./MostBlocked";
import { RiskIndicator } from "./RiskIndicator";
import { useSummary } from "./useSummary";
import "./Overview.css";

const day = { value: "24h", label: "24h", seconds: 86_400 };
const periods = [
  { value: "1h", label: "1h", seconds: 3600 },
  day,
  { value: "7d", label: "7d", seconds: 7 * day.seconds },
  { value: "30d", label: "30d", seconds: 30 * day.seconds },
  { value: "", label: "All", seconds: 0 },
];

export function OverviewPage() {
  const [chosen, choose] = useParam("period", day.value);
  const period = periods.find(({ value }) => value === chosen) ?? day;
  const status = useStatus();
  const summary = useSummary(period.seconds);
  return (
    <Page
      title="Overview"
      actions={<Segmented label="Period" options={periods} value={period.value} onChange={choose} />}
    >
      <Loaded query={status}>
        {(status) => (
          <>
            <section className="card posture" aria-label="Risk and mode">
              <RiskIndicator status={status} />
              <ModeSwitch status={status} />
            </section>
            <Alerts alerts={status.alerts} />
            <Loaded query={summary}>
              {(summary) => (
                <>
                  <Activity summary={summary} pending={status.pendingApprovals} period={period.value} />
                  <div className="columns">
                    <HighRisk records={summary.highRisk} />
                    <MostBlocked summary={summary} period={period.value} />
                  </div>
                </>
              )}
            </Loaded>
            <div className="columns">
              <Connections connections={status.connections} />
              {status.log && <Chain log={status.log} />}
            </div>
          </>
        )}
      </Loaded>
    </Page>
  );
}
