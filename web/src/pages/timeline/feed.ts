import { client, streaming } from "../../api/client";
import { sleep } from "../../api/sleep";
import { createStore } from "../../hooks/store";
import { toRow } from "../../records/row";
import type { Filter } from "./filter";
import { type Stretch, withLatestPage, withNewer } from "./rows";

const pageSize = 200;
const retryMs = 1000;
// A browser allows six connections to a host. Tabs beyond these poll instead of streaming.
const streamSlots = 3;

export interface FeedState extends Stretch {
  loaded: boolean;
  /** Records that arrived while the rows were held. */
  unseen: number;
  error?: unknown;
}

/** The records that match one filter, kept current. */
export class Feed {
  readonly state = createStore<FeedState>({ rows: [], olderThan: 0n, loaded: false, unseen: 0 });
  /** Where the list was left, for coming back from an event. */
  scrollTop = 0;
  /** The rows stay put while a person has paused them, or is reading further down. */
  readonly view = createStore({ paused: false, scrolled: false });

  #filter: Filter;
  #held = false;
  #seenId = 0n;
  /** It falls behind #seenId while the rows are held. */
  #shownId = 0n;
  #logId = "";
  #loadingOlder = false;

  constructor(filter: Filter) {
    this.#filter = filter;
  }

  /** Tells the listener of changes at most once a frame, however fast records come. */
  readonly subscribeByFrame = (listener: () => void) => {
    let frame = 0;
    return this.state.subscribe(() => {
      if (frame) return;
      frame = requestAnimationFrame(() => {
        frame = 0;
        listener();
      });
    });
  };

  /** Follows the log until the signal aborts. While held, new records are counted and the rows stay put. */
  async follow(held: boolean, signal: AbortSignal): Promise<void> {
    this.#held = held;
    while (!signal.aborted) {
      try {
        await this.#catchUp(signal);
        await inStreamSlot(() => this.#watch(signal));
      } catch (error) {
        if (!signal.aborted) this.#update({ error });
      }
      await sleep(retryMs, signal);
    }
  }

  async loadOlder(): Promise<void> {
    const beforeId = this.state.get().olderThan;
    if (!beforeId || this.#loadingOlder) return;
    this.#loadingOlder = true;
    try {
      const page = await this.#list(beforeId);
      const { rows, olderThan } = this.state.get();
      if (olderThan === beforeId)
        this.#update({ rows: [...rows, ...page.rows], olderThan: page.olderThan, error: undefined });
    } catch (error) {
      this.#update({ error });
    } finally {
      this.#loadingOlder = false;
    }
  }

  async #list(beforeId: bigint, signal?: AbortSignal) {
    const page = await client.listRecords({ filter: this.#filter, beforeId, limit: pageSize, brief: true }, { signal });
    return { rows: page.records.map(toRow), olderThan: page.nextBeforeId, headId: page.headId, logId: page.logId };
  }

  async #catchUp(signal: AbortSignal): Promise<void> {
    const { headId, logId, ...page } = await this.#list(0n, signal);
    signal.throwIfAborted();
    const state = this.state.get();
    const sameLog = logId === this.#logId;
    const held = this.#held && sameLog;
    const change = held
      ? { unseen: state.unseen + page.rows.filter(({ id }) => id > this.#seenId).length }
      : { ...(sameLog ? withLatestPage(state, this.#shownId, page) : page), unseen: 0 };
    this.#seenId = headId;
    if (!held) this.#shownId = headId;
    this.#logId = logId;
    this.#update({ ...change, loaded: true, error: undefined });
  }

  async #watch(signal: AbortSignal): Promise<void> {
    const request = { filter: this.#filter, afterId: this.#seenId, logId: this.#logId, brief: true };
    for await (const { records } of client.watchRecords(request, streaming(signal))) {
      signal.throwIfAborted();
      const newest = records.at(-1);
      if (!newest) continue;
      this.#seenId = newest.id;
      if (!this.#held) this.#shownId = newest.id;
      const state = this.state.get();
      this.#update(
        this.#held ? { unseen: state.unseen + records.length } : withNewer(state, records.map(toRow).reverse()),
      );
    }
  }

  #update(change: Partial<FeedState>): void {
    this.state.set({ ...this.state.get(), ...change });
  }
}

/** Runs the stream if one of the slots that all tabs share is free. */
async function inStreamSlot(stream: () => Promise<void>): Promise<void> {
  for (let slot = 0; slot < streamSlots; slot++) {
    const ran = await navigator.locks.request(`agentgate.records.${slot}`, { ifAvailable: true }, async (lock) => {
      if (lock) await stream();
      return lock !== null;
    });
    if (ran) return;
  }
}
