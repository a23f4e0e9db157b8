import { createSavedStore } from "../hooks/store";

/** "light", "dark", or empty to follow the system. */
export const theme = createSavedStore("theme");

export function followTheme(): void {
  const apply = () => {
    document.documentElement.dataset.theme = theme.get();
  };
  theme.subscribe(apply);
  apply();
}

/** Calls back whenever the colours change, for what is drawn on a canvas. */
export function onThemeChange(listener: () => void): () => void {
  const system = matchMedia("(prefers-color-scheme: dark)");
  system.addEventListener("change", listener);
  const unsubscribe = theme.subscribe(listener);
  return () => {
    system.removeEventListener("change", listener);
    unsubscribe();
  };
}
