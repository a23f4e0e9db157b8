import { Pause, Play } from "lucide-react";
import { useSyncExternalStore } from "react";
import { useStore } from "../../hooks/store";
import { useKeys } from "../../hooks/useKeys";
import { formatCount } from "../../text/format";
import { Dot } from "../../ui/Badge";
import { Button } from "../../ui/Button";
import type { Feed } from "./feed";

export function LiveSwitch({ feed }: { feed: Feed }) {
  const { paused, scrolled } = useStore(feed.view);
  const unseen = useSyncExternalStore(feed.subscribeByFrame, () => feed.state.get().unseen);
  const offline = useSyncExternalStore(feed.subscribeByFrame, () => Boolean(feed.state.get().error));
  const held = paused || scrolled;
  const toggle = () => feed.view.set({ paused: !held, scrolled: false });
  useKeys((key) => {
    if (key === ".") toggle();
    return key === ".";
  });
  return (
    <>
      <span className="row muted timeline-live">
        <Dot tone={offline ? "neutral" : held ? "warn" : "good"} />
        {offline ? "Offline" : !held ? "Live" : unseen ? `Paused, ${formatCount(unseen)} new` : "Paused"}
      </span>
      <Button icon={held ? Play : Pause} aria-label={held ? "Resume" : "Pause"} onClick={toggle} />
    </>
  );
}
