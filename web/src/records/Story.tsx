import { Link } from "wouter";
import type { SessionLabel } from "../api/types";
import { Badge } from "../ui/Badge";
import { Text } from "../ui/Text";
import { Relative } from "../ui/Time";
import { CallName } from "./CallName";
import { sessionLabel } from "./labels";
import { eventLink } from "./links";
import "./Story.css";

/** What a session has been exposed to, and by which calls. */
export function Story({ labels }: { labels: SessionLabel[] }) {
  return (
    <ul className="story">
      {labels.map(({ label, eventId, server, tool, target, time, fades }) => (
        <li key={label}>
          <span>
            <Badge {...sessionLabel(label)} />
          </span>
          <Link href={eventLink(eventId)} className="truncate">
            <CallName server={server} action={tool} />{" "}
            <Text mono className="muted">
              {target}
            </Text>
          </Link>
          <span className="muted small story-time">
            <Relative time={time} />
            {fades && (
              <span className="wide-only">
                , fades <Relative time={fades} />
              </span>
            )}
          </span>
        </li>
      ))}
    </ul>
  );
}
