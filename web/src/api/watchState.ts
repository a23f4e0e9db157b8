import { client, streaming } from "./client";
import { refreshState } from "./queries";
import { sleep } from "./sleep";

const retryMs = 1000;
const refreshGapMs = 100;
const channelName = "agentgate.state";

/**
 * Keeps this tab's queries current until the signal aborts. A browser allows
 * six connections to a host in all, so only the tab that holds a lock keeps the
 * stream open, and it tells the others.
 */
export function watchState(signal: AbortSignal): void {
  const refresh = coalesced(signal);
  const channel = new BroadcastChannel(channelName);
  channel.onmessage = refresh;
  signal.addEventListener("abort", () => channel.close());
  const announce = () => {
    if (signal.aborted) return;
    channel.postMessage("changed");
    void refresh();
  };
  // The request rejects only when the signal aborts while it waits.
  navigator.locks.request(channelName, { signal }, () => lead(announce, signal)).catch(() => {});
}

async function lead(announce: () => void, signal: AbortSignal): Promise<void> {
  while (!signal.aborted) {
    try {
      for await (const _ of client.watchState({ showsApprovals: true }, streaming(signal))) announce();
    } catch {
      // The refresh below fails in the same way, and each tab then says so.
    }
    announce();
    await sleep(retryMs, signal);
  }
}

/** Turns any number of changes during a refresh into one more refresh. */
function coalesced(signal: AbortSignal): () => Promise<void> {
  let wanted = false;
  let running = false;
  return async () => {
    wanted = true;
    if (running) return;
    running = true;
    while (wanted && !signal.aborted) {
      wanted = false;
      await refreshState();
      // A hidden tab's timers can be a minute late, and its title must not be.
      if (!document.hidden) await sleep(refreshGapMs, signal);
    }
    running = false;
  };
}
