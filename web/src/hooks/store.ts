import { useSyncExternalStore } from "react";

/** A value that lives outside React, and that components can follow. */
export interface Store<T> {
  get(): T;
  set(value: T): void;
  subscribe(listener: () => void): () => void;
}

export function createStore<T>(initial: T): Store<T> {
  let current = initial;
  const listeners = new Set<() => void>();
  return {
    get: () => current,
    set(value) {
      current = value;
      for (const listener of listeners) listener();
    },
    subscribe(listener) {
      listeners.add(listener);
      return () => listeners.delete(listener);
    },
  };
}

/** Text that this browser keeps, and that all its tabs share. Empty means unset. */
export function createSavedStore(name: string): Store<string> {
  const key = `agentgate.${name}`;
  const store = createStore(localStorage.getItem(key) ?? "");
  addEventListener("storage", () => store.set(localStorage.getItem(key) ?? ""));
  return {
    ...store,
    set(value) {
      if (value) localStorage.setItem(key, value);
      else localStorage.removeItem(key);
      store.set(value);
    },
  };
}

export function useStore<T>(store: Store<T>): T {
  return useSyncExternalStore(store.subscribe, store.get);
}
