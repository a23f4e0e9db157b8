import { useEffect, useEffectEvent } from "react";

/** Calls onKey for plain keys pressed outside fields and dialogs. It returns true for a key that it used. */
export function useKeys(onKey: (key: string) => boolean): void {
  const listener = useEffectEvent((event: KeyboardEvent) => {
    const [target] = event.composedPath();
    const busy = target instanceof Element && target.closest("input, textarea, select, dialog, [contenteditable]");
    if (busy || event.defaultPrevented || event.ctrlKey || event.metaKey || event.altKey) return;
    if (onKey(event.key)) event.preventDefault();
  });
  useEffect(() => {
    addEventListener("keydown", listener);
    return () => removeEventListener("keydown", listener);
  }, []);
}
