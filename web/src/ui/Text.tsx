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

const quoted = /(?<=^|\s)`([^`]+)`(?=[\s.,:;]|$)/;

/** A sentence from the daemon, which sets paths, patterns and commands in backticks. */
export function Prose({ children }: { children: string }) {
  return (
    <span className="prose">
      {children.split(quoted).map((part, index) => (
        <Text key={index} block mono={index % 2 === 1}>
          {part}
        </Text>
      ))}
    </span>
  );
}

/** A digest, cut to the room that it has. One click selects it all. */
export function Hash({ children }: { children: string }) {
  return (
    <code className="hash truncate" title={children}>
      {children}
    </code>
  );
}
