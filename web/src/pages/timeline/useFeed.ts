import { useEffect, useSyncExternalStore } from "react";
import { Feed, type FeedState } from "./feed";
import { toFilter } from "./filter";

let latest: { query: string; feed: Feed } | undefined;

/** The latest feed outlives the page, so coming back from an event finds the list as it was. */
export function feedFor(query: string): Feed {
  if (latest?.query !== query) latest = { query, feed: new Feed(toFilter(query)) };
  return latest.feed;
}

function onVisibilityChange(listener: () => void): () => void {
  document.addEventListener("visibilitychange", listener);
  return () => document.removeEventListener("visibilitychange", listener);
}

/** Follows a feed while the tab is in view, with at most one render a frame. */
export function useFeed(feed: Feed, held: boolean): FeedState {
  const hidden = useSyncExternalStore(onVisibilityChange, () => document.hidden);
  useEffect(() => {
    if (hidden) return;
    const stop = new AbortController();
    void feed.follow(held, stop.signal);
    return () => stop.abort();
  }, [feed, held, hidden]);
  return useSyncExternalStore(feed.subscribeByFrame, feed.state.get);
}
