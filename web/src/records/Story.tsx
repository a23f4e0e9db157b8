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
        <li key={label} className="row">
          <Badge {...sessionLabel(label)} />
          <Link href={eventLink(eventId)} className="grow truncate">
            <CallName server={server} action={tool} />{" "}
            <Text mono className="muted">
              {target}
            </Text>
          </Link>
          <span className="muted small wide-only story-time">
            <Relative time={time} />
            {fades && (
              <>
                , fades <Relative time={fades} />
              </>
            )}
          </span>
        </li>
      ))}
    </ul>
  );
}
