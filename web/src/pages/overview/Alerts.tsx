import { Link } from "wouter";
import type { Alert } from "../../api/types";
import { Notice } from "../../ui/Notice";
import { Prose, Text } from "../../ui/Text";

const pages: Record<string, string> = { policy: "/policy", tools: "/servers" };

export function Alerts({ alerts }: { alerts: Alert[] }) {
  if (alerts.length === 0) return null;
  return (
    <section className="stack tight" aria-label="Alerts">
      {alerts.map((alert) => (
        <Notice key={alert.id} tone="warn" actions={<Remedy alert={alert} />}>
          <Prose>{alert.message}</Prose>
        </Notice>
      ))}
    </section>
  );
}

function Remedy({ alert }: { alert: Alert }) {
  const page = pages[alert.kind];
  if (!page) return <Text mono>{alert.fix}</Text>;
  return (
    <Link className="link" href={page}>
      Review
    </Link>
  );
}
