import { Download } from "lucide-react";
import { useState } from "react";
import { Link } from "wouter";
import type { Summary } from "../../api/types";
import { timelineLink } from "../../records/links";
import { downloadCsv, toCsv } from "../../text/csv";
import { formatCount, humanize } from "../../text/format";
import { Button } from "../../ui/Button";
import { Card } from "../../ui/Card";
import { Empty } from "../../ui/Empty";
import { Segmented } from "../../ui/Segmented";
import { Text } from "../../ui/Text";

const shown = 8;
const groupings = (["rule", "tool", "server", "method"] as const).map((value) => ({ value, label: humanize(value) }));

export function MostBlocked({ summary, period }: { summary: Summary; period: string }) {
  const rankings = {
    rule: summary.blockedRules,
    tool: summary.blockedTools,
    server: summary.blockedServers,
    method: summary.blockedMethods,
  };
  const [by, setBy] = useState<keyof typeof rankings>("rule");
  const [top] = rankings[by];
  const exportAll = () => {
    const rows = Object.entries(rankings).flatMap(([group, ranked]) =>
      ranked.map(({ name, count }) => [group, name, count]),
    );
    downloadCsv("most-blocked", [toCsv([["by", "name", "denied"], ...rows])]);
  };
  return (
    <Card
      title="Most blocked"
      actions={
        <>
          <Segmented label="Group by" options={groupings} value={by} onChange={setBy} />
          <Button variant="quiet" icon={Download} aria-label="Export as CSV" disabled={!top} onClick={exportAll} />
        </>
      }
    >
      {top ? (
        <div className="ranking" data-tone="bad">
          {rankings[by].slice(0, shown).map(({ name, count }) => (
            <Link
              key={name}
              className="row"
              href={timelineLink({ kind: "call", decision: "deny", [by]: name, period })}
            >
              <span className="ranking-bar" style={{ width: `${(100 * Number(count)) / Number(top.count)}%` }} />
              <Text className="grow truncate">{name}</Text>
              <span>{formatCount(count)}</span>
            </Link>
          ))}
        </div>
      ) : (
        <Empty title="Nothing blocked">No call was denied in this period.</Empty>
      )}
    </Card>
  );
}
