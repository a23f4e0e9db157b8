import { segments } from "../text/visible";
import "./Text.css";

interface Props {
  children: string;
  /** Keep line breaks and tabs. */
  block?: boolean;
  mono?: boolean;
  className?: string;
}

/** Text from an agent, a server or a file. Whatever would be invisible, or would reorder its neighbours, is spelled out. */
export function Text({ children, block = false, mono = false, className = "" }: Props) {
  const Tag = mono ? "code" : "span";
  return (
    <Tag className={`text ${block ? "text-block" : ""} ${className}`}>
      {segments(children, block).map(({ text, escaped }, index) =>
        escaped ? (
          <mark key={index} data-tone="warn" title="Hidden characters, spelled out">
            {text}
          </mark>
        ) : (
          text
        ),
      )}
    </Tag>
  );
}
