import { createStore, useStore } from "./store";

const clock = createStore(Date.now());
setInterval(() => clock.set(Date.now()), 1000);

/** The time in milliseconds, with a new render each second. */
export function useNow(): number {
  useStore(clock);
  return Date.now();
}
