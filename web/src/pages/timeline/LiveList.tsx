import { useVirtualizer } from "@tanstack/react-virtual";
import { Activity, SearchX } from "lucide-react";
import { useEffect, useRef } from "react";
import { useStore } from "../../hooks/store";
import { useKeys } from "../../hooks/useKeys";
import { formatCount } from "../../text/format";
import { Empty } from "../../ui/Empty";
import { Loading } from "../../ui/Loaded";
import { ErrorNotice } from "../../ui/Notice";
import type { Feed } from "./feed";
import { TimelineRow } from "./TimelineRow";
import { useFeed } from "./useFeed";

const rowsBeforeTheEnd = 60;

export function LiveList({ feed, filtered }: { feed: Feed; filtered: boolean }) {
  const scroller = useRef<HTMLDivElement>(null);
  const { paused, scrolled } = useStore(feed.view);
  const held = paused || scrolled;
  const { rows, olderThan, loaded, error } = useFeed(feed, held);
  const list = useVirtualizer({
    count: rows.length,
    getScrollElement: () => scroller.current,
    estimateSize: () => 35,
    initialOffset: feed.scrollTop,
    overscan: 8,
    useFlushSync: false,
  });
  const items = list.getVirtualItems();
  const nearTheEnd = (items.at(-1)?.index ?? 0) + rowsBeforeTheEnd > rows.length;
  useEffect(() => {
    if (nearTheEnd && olderThan && !error) void feed.loadOlder();
  }, [feed, nearTheEnd, olderThan, error]);

  useEffect(() => {
    if (!held) scroller.current?.scrollTo({ top: 0 });
  }, [held]);
  useKeys((key) => {
    if (key !== "j" && key !== "k") return false;
    feed.view.set({ paused: true, scrolled });
    moveFocus(scroller.current, key === "j");
    return true;
  });

  return (
    <section className="card timeline" aria-label="Events">
      <div className="timeline-row timeline-head small muted wide-only">
        {["Time", "Result", "Call", "Target", "Rule", "Agent"].map((name) => (
          <span key={name} data-column={name}>
            {name}
          </span>
        ))}
      </div>
      <div
        ref={scroller}
        className="timeline-scroll"
        onScroll={({ currentTarget: { scrollTop } }) => {
          feed.scrollTop = scrollTop;
          if (scrolled !== scrollTop > 0) feed.view.set({ paused, scrolled: !scrolled });
        }}
      >
        {!loaded && (error ? <ErrorNotice error={error} /> : <Loading />)}
        {loaded && rows.length === 0 && !olderThan && <NoEvents filtered={filtered} />}
        <ol style={{ height: list.getTotalSize(), paddingTop: items[0]?.start }}>
          {items.map(({ index, key }) => (
            <li key={key} ref={list.measureElement} data-index={index} aria-posinset={index + 1} aria-setsize={-1}>
              {rows[index] && <TimelineRow row={rows[index]} />}
            </li>
          ))}
        </ol>
        {olderThan > 0n && (
          <p className="padded muted timeline-more">{`Looking through events before ${formatCount(olderThan)}…`}</p>
        )}
      </div>
    </section>
  );
}

function moveFocus(scroller: HTMLElement | null, forward: boolean): void {
  if (!scroller) return;
  const links = [...scroller.querySelectorAll("a")];
  const current = links.indexOf(document.activeElement as HTMLAnchorElement);
  const firstInView = links.find((link) => link.getBoundingClientRect().top >= scroller.getBoundingClientRect().top);
  const next = current < 0 ? firstInView : links[current + (forward ? 1 : -1)];
  next?.focus({ preventScroll: true });
  next?.scrollIntoView({ block: "nearest" });
}

function NoEvents({ filtered }: { filtered: boolean }) {
  return filtered ? (
    <Empty icon={SearchX} title="No events match">
      Try fewer filters. New events that match appear as they happen.
    </Empty>
  ) : (
    <Empty icon={Activity} title="No events yet">
      Run <code>agentctl install</code> and restart your MCP client. Its calls appear here as they happen.
    </Empty>
  );
}
