import { type ReactNode, useState } from "react";
import { plural } from "../text/format";
import { Text } from "./Text";
import "./CodeBlock.css";

const charactersAtFirst = 20_000;

export function CodeBlock({ label, children }: { label: string; children: string }) {
  const [shown, setShown] = useState(charactersAtFirst);
  return (
    <div className="code-frame">
      <Scrolling className="code-block" label={label}>
        <Text block mono>
          {children.slice(0, shown)}
        </Text>
      </Scrolling>
      <ShowMore left={children.length - shown} unit="more character" onClick={() => setShown(shown * 4)} />
    </div>
  );
}

export function Scrolling({ label, className, children }: { label: string; className: string; children: ReactNode }) {
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: the keyboard must be able to scroll it
    <figure className={`code-scroll ${className}`} aria-label={label} tabIndex={0}>
      {children}
    </figure>
  );
}

/** Says, outside the scrolling area, that part of the text is not yet shown. */
export function ShowMore({ left, unit, onClick }: { left: number; unit: string; onClick(): void }) {
  if (left <= 0) return null;
  return (
    <button type="button" className="code-more link" onClick={onClick}>
      {plural(left, unit)}. Show more
    </button>
  );
}
