import { visible } from "../text/visible";
import "./Badge.css";

export type Tone = "neutral" | "calm" | "accent" | "good" | "warn" | "bad" | "flag";

export interface Label {
  text: string;
  tone: Tone;
}

export function Badge({ text, tone = "neutral" }: { text: string; tone?: Tone }) {
  return (
    <span className="badge" data-tone={tone}>
      {visible(text)}
    </span>
  );
}

export function Dot({ tone }: { tone: Tone }) {
  return <span className="dot" data-tone={tone} />;
}

/** A badge for a long list, where all that is well recedes and the rest stands out. */
export function State({ text, tone }: Label) {
  if (tone !== "good") return <Badge text={text} tone={tone} />;
  return (
    <span className="state">
      <Dot tone={tone} />
      {text}
    </span>
  );
}
