import type { ReactNode } from "react";
import { Text } from "./Text";
import "./Fields.css";

export function Fields({ children }: { children: ReactNode }) {
  return <dl className="fields">{children}</dl>;
}

/** One named value. It is left out when there is no value. */
export function Field({ name, mono, children }: { name: string; mono?: boolean; children: ReactNode }) {
  if (!children) return null;
  return (
    <>
      <dt>{name}</dt>
      <dd>{typeof children === "string" ? <Text mono={mono}>{children}</Text> : children}</dd>
    </>
  );
}
