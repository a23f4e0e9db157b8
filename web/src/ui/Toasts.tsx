import { createStore, useStore } from "../hooks/store";
import { Dot, type Label, type Tone } from "./Badge";
import { Text } from "./Text";
import "./Toasts.css";

const toasts = createStore<(Label & { id: string })[]>([]);

/** Says briefly how an action ended. */
export function toast(text: string, tone: Tone = "good"): void {
  const id = crypto.randomUUID();
  toasts.set([...toasts.get().slice(-2), { id, text, tone }]);
  setTimeout(() => toasts.set(toasts.get().filter((other) => other.id !== id)), tone === "bad" ? 10_000 : 4000);
}

export function Toasts() {
  return (
    <div className="toasts" aria-live="polite">
      {useStore(toasts).map(({ id, text, tone }) => (
        <div key={id} className="toast row">
          <Dot tone={tone} />
          <Text block>{text}</Text>
        </div>
      ))}
    </div>
  );
}
